// The PMUs that sysfs lists, with their format terms and their aliases.
#pragma once

#include "format/attr.h"
#include "tools/live/host/cpus.h"
#include "tools/live/host/files.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum {
	PMU_CONFIGS = 5, // config to config4.
};

struct pmu {
	const char *name;
	uint32_t type;
	bool is_core;  // The counters of one kind of core, which sysfs gives its CPUs.
	bool has_cpus; // It works only on `cpus`.
	struct cpus cpus;
};

// Zeroed, it is empty.
struct pmus {
	VECTOR(struct pmu) all; // By type, which puts a hybrid's larger cores first.
	size_t core_count;	// Above 1 on a hybrid processor.
	struct host_names names;
};

MUST_USE struct pdata_error *pmus_load(struct pmus *pmus);
void pmus_deinit(struct pmus *pmus);

// After a CPU has come online: which kind of core it is may be known only now.
void pmus_update_cores(struct pmus *pmus);

const struct pmu *pmus_find(const struct pmus *pmus, struct span name);

// Where a term's value goes: into these bits of one of the attr's configs, lowest first.
struct pmu_format {
	unsigned config; // 0 for config, 1 for config1, and so on.
	uint64_t bits;
};

// Both give false if the PMU has no such term or alias.
bool pmu_find_format(const struct pmu *pmu, struct span term, struct pmu_format *ret);
bool pmu_find_alias(const struct pmu *pmu, struct span name, struct host_text *terms);

// Steps through an alias's terms. Set `rest` to its text, or to NULL for none.
struct alias_walk {
	const char *rest;
	struct span name, value; // The value is empty if the term has none.
};

bool pmu_alias_next(struct alias_walk *walk);

// The format of a whole config, from its name: "config", "config1" and so on.
bool pmu_format_of_config(struct span name, struct pmu_format *ret);

uint64_t pmu_format_max(const struct pmu_format *format);
void pmu_format_set(const struct pmu_format *format, uint64_t value, struct attr *attr);

// The bits of a term, or 0 if the PMU lacks it.
uint64_t pmu_term_bits(const struct pmu *pmu, const char *term);
// Set a term, if the PMU has it.
bool pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value, struct attr *attr);
