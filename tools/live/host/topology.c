// The CPU_TOPOLOGY, NUMA_TOPOLOGY and CACHE features.
#include "format/base/interner.h"
#include "tools/live/host/features.h"
#include "tools/live/host/items.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d"
#define CACHE_FOLDER CPU_FOLDER "/cache/index%d"
#define NODE_FOLDER "/sys/devices/system/node"

// Each CPU names the set that it is in. List every set once.
static struct pdata_error *list_siblings(const char *file, struct items *items)
{
	AUTO(interner_deinit) struct interner seen = {0};
	struct cpus online = cpus_online();
	cpus_for_each(cpu, &online) {
		struct host_text siblings;
		uint32_t id;
		if (!host_read(&siblings, CPU_FOLDER "/topology/%s", cpu, file))
			continue;
		struct item_text item = {.value = span_of_string(siblings.text)};
		TRY(interner_add(&seen, item.value, &id));
		if (id == items->count)
			TRY(items_add(items, item_text_layout, &item));
	}
	return NULL;
}

static int32_t topology_id(int cpu, const char *file)
{
	int64_t id;
	return host_number(&id, CPU_FOLDER "/topology/%s", cpu, file) ? (int32_t)id : -1;
}

static struct pdata_error *describe_cpus(struct recording *recording)
{
	AUTO(items_deinit) struct items sockets = ITEMS_EMPTY;
	AUTO(items_deinit) struct items cores = ITEMS_EMPTY;
	AUTO(items_deinit) struct items places = ITEMS_EMPTY;
	TRY(list_siblings("core_siblings_list", &sockets));
	TRY(list_siblings("thread_siblings_list", &cores));
	if (!sockets.count)
		return NULL;
	int count = (int)feature_scope(recording).cpus_available;
	for (int cpu = 0; cpu < count; cpu++)
		TRY(items_add(
			&places, cpu_place_layout,
			&(struct cpu_place){.core = topology_id(cpu, "core_id"),
					    .socket = topology_id(cpu, "physical_package_id")}));

	AUTO(items_deinit) struct items dies = ITEMS_EMPTY;
	AUTO(items_deinit) struct items die_ids = ITEMS_EMPTY;
	TRY(list_siblings("die_cpus_list", &dies));
	for (int cpu = 0; cpu < count; cpu++)
		TRY(items_add(&die_ids, item_u32_layout,
			      &(struct item_u32){.value = topology_id(cpu, "die_id")}));
	struct cpu_topology_feature topology = {
		.absent = dies.count ? 0 : BIT(3) | BIT(4), // The two lists about dies.
		.core_siblings = items_list(&sockets),
		.thread_siblings = items_list(&cores),
		.cpus = items_list(&places),
		.die_siblings = items_list(&dies),
		.dies = items_list(&die_ids),
	};
	return feature_encode(recording, FEATURE_CPU_TOPOLOGY, &topology);
}

static uint64_t kilobytes(const char *meminfo, const char *key)
{
	const char *line = strstr(meminfo, key);
	return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

static struct pdata_error *describe_nodes(struct recording *recording)
{
	struct host_text list, meminfo;
	struct cpus numbers; // Nodes are listed in the way that CPUs are.
	if (!host_read(&list, NODE_FOLDER "/online") || !cpus_parse(list.text, &numbers))
		return NULL;
	AUTO(items_deinit) struct items nodes = ITEMS_EMPTY;
	cpus_for_each(number, &numbers) {
		host_read(&meminfo, NODE_FOLDER "/node%d/meminfo", number);
		host_read(&list, NODE_FOLDER "/node%d/cpulist", number);
		struct numa_node node = {
			.node = number,
			.total_kilobytes = kilobytes(meminfo.text, "MemTotal:"),
			.free_kilobytes = kilobytes(meminfo.text, "MemFree:"),
			.cpus = span_of_string(list.text),
		};
		TRY(items_add(&nodes, numa_node_layout, &node));
	}
	return feature_encode(recording, FEATURE_NUMA_TOPOLOGY,
			      &(struct numa_feature){.nodes = items_list(&nodes)});
}

static uint32_t cache_number(int cpu, int index, const char *file)
{
	int64_t number;
	return host_number(&number, CACHE_FOLDER "/%s", cpu, index, file) ? number : 0;
}

// A shared cache is described by the first of its CPUs.
static struct pdata_error *add_caches(int cpu, struct items *caches)
{
	struct host_text sharers, kind, size;
	for (int i = 0; host_read(&sharers, CACHE_FOLDER "/shared_cpu_list", cpu, i); i++) {
		if (strtol(sharers.text, NULL, 10) != cpu)
			continue;
		host_read(&kind, CACHE_FOLDER "/type", cpu, i);
		host_read(&size, CACHE_FOLDER "/size", cpu, i);
		struct cpu_cache cache = {
			.level = cache_number(cpu, i, "level"),
			.line_size = cache_number(cpu, i, "coherency_line_size"),
			.sets = cache_number(cpu, i, "number_of_sets"),
			.ways = cache_number(cpu, i, "ways_of_associativity"),
			.kind = span_of_string(kind.text),
			.size = span_of_string(size.text),
			.cpus = span_of_string(sharers.text),
		};
		TRY(items_add(caches, cpu_cache_layout, &cache));
	}
	return NULL;
}

static struct pdata_error *describe_caches(struct recording *recording)
{
	AUTO(items_deinit) struct items caches = ITEMS_EMPTY;
	struct cpus online = cpus_online();
	cpus_for_each(cpu, &online)
		TRY(add_caches(cpu, &caches));
	if (!caches.count)
		return NULL;
	return feature_encode(
		recording, FEATURE_CACHE,
		&(struct caches_feature){.version = 1, .caches = items_list(&caches)});
}

struct pdata_error *host_describe_topology(struct recording *recording)
{
	TRY(describe_cpus(recording));
	TRY(describe_nodes(recording));
	return describe_caches(recording);
}
