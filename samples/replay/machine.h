// The recorded machine as its side records tell it: tasks, the kernel's maps, generated code, and
// what was lost. Once they are all applied, any thread may read it.
#pragma once

#include "format/base/interner.h"
#include "samples/bpf/generated_code.h"
#include "samples/replay/tasks.h"

// The types of record that machine_apply() heeds.
#define MACHINE_RECORD_TYPES \
	(BIT(RECORD_MMAP) | BIT(RECORD_MMAP2) | BIT(RECORD_COMM) | BIT(RECORD_FORK) | \
	 BIT(RECORD_EXIT) | BIT(RECORD_LOST) | BIT(RECORD_LOST_SAMPLES) | BIT(RECORD_THROTTLE) | \
	 BIT(RECORD_AUX) | BIT(RECORD_KSYMBOL) | BIT(RECORD_BPF_EVENT) | BIT(RECORD_TEXT_POKE) | \
	 BIT(RECORD_CALLCHAIN_DEFERRED) | BIT(RECORD_CGROUP))

struct machine {
	const struct recording *recording;
	struct objects *objects;
	struct generated_code *generated;
	struct tasks tasks;
	struct address_space *modules;
	struct region kernel; // Lies under the modules, which some recorders make it cover.
	struct losses losses;
	struct table cgroups; // Their paths, by id.
	struct interner cgroup_paths;

	// The user call chains that came after their samples.
	struct interner deferred_chains;
	struct table deferred_by_cookie;
};

MUST_USE struct pdata_error *machine_init(struct machine *machine,
					  const struct recording *recording,
					  const struct object_options *options);
void machine_deinit(struct machine *machine);

// Records must come in order. One that is damaged is an ERROR_FORMAT, and changes nothing.
MUST_USE struct pdata_error *machine_apply(struct machine *machine, const struct record *record,
					   uint64_t moment);

// If no map has told where the kernel is, let it be at every kernel address.
MUST_USE struct pdata_error *machine_assume_kernel(struct machine *machine);

// The part of a module or of the kernel at an address, given the modules of that moment.
struct region machine_kernel_region(const struct machine *machine, struct snapshot modules,
				    uint64_t address);

// Empty if the record never came.
struct list machine_deferred_chain(const struct machine *machine, int32_t tid, uint64_t cookie);
