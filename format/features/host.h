// The features that describe the recording host.
#pragma once

#include "format/layout.h"

#define CPU_COUNT_FIELDS(F) \
	F(u32, available, COUNT) \
	F(u32, online, COUNT)
DECLARE_LAYOUT(cpu_count_feature, CPU_COUNT_FIELDS);

#define MEMORY_FIELDS(F) F(u64, kilobytes, COUNT)
DECLARE_LAYOUT(memory_feature, MEMORY_FIELDS);

#define COMMAND_LINE_FIELDS(F) F(list, arguments, ITEMS, .prefix = 4, .of = item_text_layout)
DECLARE_LAYOUT(command_line_feature, COMMAND_LINE_FIELDS);

// hiperf writes one string and no count.
#define HIPERF_COMMAND_LINE_FIELDS(F) F(list, arguments, ITEMS, .count = 1, .of = item_text_layout)
DECLARE_LAYOUT(hiperf_command_line_feature, HIPERF_COMMAND_LINE_FIELDS);

#define CPU_PLACE_FIELDS(F) \
	F(s32, core, COUNT) \
	F(s32, socket, COUNT)
DECLARE_LAYOUT(cpu_place, CPU_PLACE_FIELDS);

#define CPU_TOPOLOGY_FIELDS(F) \
	F(list, core_siblings, ITEMS, .prefix = 4, .of = item_text_layout) \
	F(list, thread_siblings, ITEMS, .prefix = 4, .of = item_text_layout) \
	F(list, cpus, ITEMS, .optional = true, .count_of = cpus_available, .of = cpu_place_layout) \
	F(list, die_siblings, ITEMS, .optional = true, .prefix = 4, .of = item_text_layout) \
	F(list, dies, ITEMS, .optional = true, .count_of = die_count, .of = item_u32_layout)
DECLARE_LAYOUT(cpu_topology_feature, CPU_TOPOLOGY_FIELDS);

#define NUMA_NODE_FIELDS(F) \
	F(u32, node, COUNT) \
	F(u64, total_kilobytes, COUNT) \
	F(u64, free_kilobytes, COUNT) \
	F(hstr, cpus, TEXT)
DECLARE_LAYOUT(numa_node, NUMA_NODE_FIELDS);

#define NUMA_FIELDS(F) F(list, nodes, ITEMS, .prefix = 4, .of = numa_node_layout)
DECLARE_LAYOUT(numa_feature, NUMA_FIELDS);

#define CPU_CACHE_FIELDS(F) \
	F(u32, level, COUNT) \
	F(u32, line_size, COUNT) \
	F(u32, sets, COUNT) \
	F(u32, ways, COUNT) \
	F(hstr, kind, TEXT) \
	F(hstr, size, TEXT) \
	F(hstr, cpus, TEXT)
DECLARE_LAYOUT(cpu_cache, CPU_CACHE_FIELDS);

#define CACHES_FIELDS(F) \
	F(u32, version, COUNT) \
	F(list, caches, ITEMS, .prefix = 4, .of = cpu_cache_layout)
DECLARE_LAYOUT(caches_feature, CACHES_FIELDS);

#define MEMORY_NODE_FIELDS(F) \
	F(u64, node, COUNT) \
	F(u64, size, COUNT) \
	F(u64, bits, COUNT) \
	F(list, blocks, ITEMS, .count_of = bitmap_words, .of = item_hex_layout)
DECLARE_LAYOUT(memory_node, MEMORY_NODE_FIELDS);

#define MEMORY_TOPOLOGY_FIELDS(F) \
	F(u64, version, COUNT) \
	F(u64, block_size, COUNT) \
	F(list, nodes, ITEMS, .prefix = 8, .of = memory_node_layout)
DECLARE_LAYOUT(memory_topology_feature, MEMORY_TOPOLOGY_FIELDS);

#define CLOCK_RESOLUTION_FIELDS(F) F(u64, resolution_ns, COUNT)
DECLARE_LAYOUT(clock_resolution_feature, CLOCK_RESOLUTION_FIELDS);

// One instant on the wall clock and on the events' clock.
#define CLOCK_DATA_FIELDS(F) \
	F(u32, version, COUNT) \
	F(u32, clockid, COUNT) \
	F(u64, wall_ns, ID) \
	F(u64, clock_ns, ID)
DECLARE_LAYOUT(clock_data_feature, CLOCK_DATA_FIELDS);

#define HYBRID_PMU_FIELDS(F) \
	F(hstr, name, TEXT) \
	F(hstr, cpus, TEXT)
DECLARE_LAYOUT(hybrid_pmu, HYBRID_PMU_FIELDS);

#define HYBRID_FIELDS(F) F(list, pmus, ITEMS, .prefix = 4, .of = hybrid_pmu_layout)
DECLARE_LAYOUT(hybrid_feature, HYBRID_FIELDS);

#define SCHED_DOMAIN_FIELDS(F) \
	F(u32, domain, COUNT) \
	F(hstr, name, TEXT, .when = domains_have_names) \
	F(hstr, cpumask, TEXT) \
	F(hstr, cpulist, TEXT)
DECLARE_LAYOUT(sched_domain, SCHED_DOMAIN_FIELDS);

#define CPU_DOMAIN_LIST_FIELDS(F) \
	F(u32, cpu, COUNT) \
	F(list, domains, ITEMS, .prefix = 4, .of = sched_domain_layout)
DECLARE_LAYOUT(cpu_domain_list, CPU_DOMAIN_LIST_FIELDS);

#define CPU_DOMAINS_FIELDS(F) \
	F(u32, version, COUNT, .is_version = true) \
	F(u32, max_domains, COUNT) \
	F(list, cpus, ITEMS, .count_of = cpus_online, .of = cpu_domain_list_layout)
DECLARE_LAYOUT(cpu_domains_feature, CPU_DOMAINS_FIELDS);

#define ELF_MACHINE_FIELDS(F) \
	F(u32, e_machine, COUNT) \
	F(u32, e_flags, HEX)
DECLARE_LAYOUT(elf_machine_feature, ELF_MACHINE_FIELDS);

#define CACHE_LINE_FIELDS(F) F(u32, size, COUNT)
DECLARE_LAYOUT(cache_line_feature, CACHE_LINE_FIELDS);

#define MEMORY_RANGE_FIELDS(F) \
	F(u64, base, HEX) \
	F(u64, length, COUNT) \
	F(s32, node, COUNT) \
	F(u8, local_id, COUNT) \
	F(u8, remote_id, COUNT)
DECLARE_LAYOUT(memory_range, MEMORY_RANGE_FIELDS);

#define MEMORY_RANGES_FIELDS(F) F(list, ranges, ITEMS, .prefix = 4, .of = memory_range_layout)
DECLARE_LAYOUT(memory_ranges_feature, MEMORY_RANGES_FIELDS);
