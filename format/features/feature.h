// Feature sections: what a recording says about its host and its events.
// To add one, write its field list in host.h or events.h and add a line to FEATURE_TYPES.
#pragma once

#include "format/features/bpf.h"
#include "format/features/events.h"
#include "format/features/host.h"

// F(bit, name, layout)
#define FEATURE_TYPES(F) \
	F(1, TRACING_DATA, tracing_data_feature) \
	F(2, BUILD_ID, build_ids_feature) \
	F(3, HOSTNAME, item_text) \
	F(4, OSRELEASE, item_text) \
	F(5, VERSION, item_text) \
	F(6, ARCH, item_text) \
	F(7, NRCPUS, cpu_count_feature) \
	F(8, CPUDESC, item_text) \
	F(9, CPUID, item_text) \
	F(10, TOTAL_MEM, memory_feature) \
	F(11, CMDLINE, command_line_feature) \
	F(12, EVENT_DESC, event_names_feature) \
	F(13, CPU_TOPOLOGY, cpu_topology_feature) \
	F(14, NUMA_TOPOLOGY, numa_feature) \
	F(15, BRANCH_STACK, nothing) \
	F(16, PMU_MAPPINGS, pmu_mappings_feature) \
	F(17, GROUP_DESC, groups_feature) \
	F(18, AUXTRACE, auxtrace_index_feature) \
	F(19, STAT, nothing) \
	F(20, CACHE, caches_feature) \
	F(21, SAMPLE_TIME, sample_time_feature) \
	F(22, MEM_TOPOLOGY, memory_topology_feature) \
	F(23, CLOCKID, clock_resolution_feature) \
	F(24, DIR_FORMAT, directory_feature) \
	F(25, BPF_PROG_INFO, bpf_programs_feature) \
	F(26, BPF_BTF, btf_feature) \
	F(27, COMPRESSED, compression_feature) \
	F(28, CPU_PMU_CAPS, cpu_capabilities_feature) \
	F(29, CLOCK_DATA, clock_data_feature) \
	F(30, HYBRID_TOPOLOGY, hybrid_feature) \
	F(31, PMU_CAPS, pmu_capabilities_feature) \
	F(32, CPU_DOMAIN_INFO, cpu_domains_feature) \
	F(33, E_MACHINE, elf_machine_feature) \
	F(34, CLN_SIZE, cache_line_feature) \
	F(35, MEMORY_RANGES, memory_ranges_feature) \
	F(36, BOOT_ID, item_text)

#define AS_FEATURE_BIT(bit, name, layout) FEATURE_##name = bit,
enum feature_bit {
	FEATURE_TYPES(AS_FEATURE_BIT)
};

enum {
	FEATURE_FIRST_UNPORTABLE = 32, // `perf inject` 6.1 to 6.12 may crash on this bit and above.
	FEATURE_SIMPLEPERF_FILE = 128,
	FEATURE_SIMPLEPERF_META_INFO = 129,
	FEATURE_SIMPLEPERF_FILE2 = 132,
	FEATURE_FIRST_HIPERF = 192,
	FEATURE_BITS = 256,
};

struct recording;

// Both give NULL for an unknown bit. A layout can depend on who wrote the recording.
const char *feature_name(unsigned bit);
layout_fn *feature_layout(const struct recording *recording, unsigned bit);

struct scope feature_scope(const struct recording *recording);

// Decode into the struct of the feature's layout. False if it is absent or damaged.
bool feature_decode(const struct recording *recording, unsigned bit, void *value);

// The text of a feature that is one string; empty if it is absent.
struct span feature_text(const struct recording *recording, unsigned bit);

// Append CMDLINE's words, with a space between them.
void feature_put_command_line(const struct recording *recording, struct buffer *out);

// Encode the struct of the feature's layout, and set the feature to it.
MUST_USE struct pdata_error *feature_encode(struct recording *recording, unsigned bit,
					    const void *value);
MUST_USE struct pdata_error *feature_set_text(struct recording *recording, unsigned bit,
					      struct span text);

// Set EVENT_DESC from the recording's events.
MUST_USE struct pdata_error *feature_describe_events(struct recording *recording);
