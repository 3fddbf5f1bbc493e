#include "samples/counters/topology.h"

#include "samples/replay/selection.h"

enum {
	MOST_CPUS = 8192, // The most that Linux can be built for.
};

static const struct cpu_home unknown = {-1, -1, -1, -1};

static struct pdata_error *make_room(struct topology *topology, size_t count)
{
	while (topology->cpus.count < count)
		TRY(vector_append(&topology->cpus, unknown));
	return NULL;
}

static struct pdata_error *load_cores(struct topology *topology, const struct recording *recording)
{
	struct cpu_topology_feature feature;
	if (!feature_decode(recording, FEATURE_CPU_TOPOLOGY, &feature))
		return NULL;
	TRY(make_room(topology, MIN(feature.cpus.count, MOST_CPUS)));
	struct list_items places = list_items(&feature.cpus, cpu_place_layout, NULL);
	struct list_items dies = list_items(&feature.dies, item_u32_layout, NULL);
	vector_for_each(home, &topology->cpus) {
		struct cpu_place place;
		struct item_u32 die;
		if (list_next(&places, &place))
			*home = (struct cpu_home){place.socket, 0, place.core, -1};
		if (list_next(&dies, &die))
			home->die = (int32_t)die.value;
	}
	return NULL;
}

// No CPU is in two nodes, so a file that lists more than there can be is not read on.
static struct pdata_error *load_node(struct topology *topology, const struct numa_node *node,
				     size_t *listed)
{
	AUTO_FREE char *text = strndup((const char *)node->cpus.data, node->cpus.size);
	if (!text)
		return error_no_memory();
	AUTO(vector_deinit) range_vector ranges = {0};
	TRY(error_forgive(ranges_parse("", text, &ranges)));
	vector_for_each(range, &ranges) {
		for (uint64_t cpu = range->first;
		     cpu <= range->last && cpu < MOST_CPUS && ++*listed <= MOST_CPUS; cpu++) {
			TRY(make_room(topology, cpu + 1));
			topology->cpus.items[cpu].node = (int32_t)node->node;
		}
	}
	return NULL;
}

struct pdata_error *topology_load(struct topology *topology, const struct recording *recording)
{
	TRY(load_cores(topology, recording));
	struct numa_feature numa;
	if (!feature_decode(recording, FEATURE_NUMA_TOPOLOGY, &numa))
		return NULL;
	size_t listed = 0;
	struct list_items nodes = list_items(&numa.nodes, numa_node_layout, NULL);
	for (struct numa_node node; list_next(&nodes, &node);)
		if (node.cpus.size)
			TRY(load_node(topology, &node, &listed));
	return NULL;
}

struct cpu_home topology_find(const struct topology *topology, uint32_t cpu)
{
	return cpu < topology->cpus.count ? topology->cpus.items[cpu] : unknown;
}
