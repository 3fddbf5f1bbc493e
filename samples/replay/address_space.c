#include "samples/replay/address_space.h"

enum {
	BLOCK_MAPS = 32,
};

struct address_space *address_space_create(struct snapshot inherited)
{
	struct address_space *space = calloc(1, sizeof(*space));
	if (!space)
		return NULL;
	if (inherited.space && !inherited.count)
		inherited = inherited.space->inherited;
	if (inherited.space) {
		inherited.space->references++;
		space->generation = inherited.space->generation + 1;
		space->program = inherited.space->program;
	}
	space->inherited = inherited;
	space->references = 1;
	return space;
}

void address_space_release(struct address_space *space)
{
	while (space && !--space->references) {
		struct address_space *parent = space->inherited.space;
		vector_for_each(node, &space->nodes)
			vector_deinit(node);
		vector_deinit(&space->nodes);
		vector_deinit(&space->maps);
		free(space);
		space = parent;
	}
}

// Fill the gaps between the sorted regions of `visible` from older ones, which are sorted too.
static struct pdata_error *underlay(region_vector *visible, const struct region *older,
				    size_t count)
{
	AUTO(vector_deinit) region_vector merged = {0};
	size_t next = 0;
	uint64_t reached = 0;
	for (size_t i = 0; i < count; i++) {
		while (MAX(reached, older[i].start) < older[i].end) {
			struct region part = older[i];
			part.start = MAX(reached, part.start);
			if (next < visible->count && visible->items[next].start <= part.start)
				part = visible->items[next++];
			else if (next < visible->count)
				part.end = MIN(part.end, visible->items[next].start);
			TRY(vector_append(&merged, part));
			reached = part.end;
		}
	}
	for (; next < visible->count; next++)
		TRY(vector_append(&merged, visible->items[next]));
	vector_deinit(visible);
	*visible = merged;
	merged = (region_vector){0};
	return NULL;
}

// Underlay the first `count` maps, newest first, down to a number of blocks that bounds a node.
static struct pdata_error *flatten(const struct address_space *space, size_t count,
				   size_t down_to_block, region_vector *visible)
{
	size_t block = MIN(count / BLOCK_MAPS, space->nodes.count);
	for (; count > block * BLOCK_MAPS; count--)
		TRY(underlay(visible, &space->maps.items[count - 1].region, 1));
	for (; block > down_to_block; block &= block - 1) {
		const region_vector *node = &space->nodes.items[block - 1];
		TRY(underlay(visible, node->items, node->count));
	}
	return NULL;
}

struct pdata_error *address_space_add(struct address_space *space, struct region region,
				      uint64_t moment)
{
	if (space->maps.count)
		moment = MAX(moment, vector_last(&space->maps)->from);
	TRY(vector_append(&space->maps, (struct map){region, moment}));
	if (space->maps.count % BLOCK_MAPS)
		return NULL;

	size_t blocks = space->maps.count / BLOCK_MAPS;
	AUTO(vector_deinit) region_vector node = {0};
	TRY(flatten(space, space->maps.count, blocks & (blocks - 1), &node));
	TRY(vector_append(&space->nodes, node));
	node = (region_vector){0};
	return NULL;
}

struct pdata_error *address_space_compact(const struct address_space *space,
					  struct address_space **ret)
{
	AUTO(vector_deinit) region_vector visible = {0};
	TRY(flatten(space, space->maps.count, 0, &visible));
	AUTO(address_space_guard)
	struct address_space *compact = address_space_create(space->inherited);
	if (!compact)
		return error_no_memory();
	compact->program = space->program;
	vector_for_each(region, &visible)
		TRY(address_space_add(compact, *region, 0));
	*ret = HAND_OVER(compact);
	return NULL;
}

struct snapshot address_space_at(struct address_space *space, uint64_t moment,
				 struct interval *lasts)
{
	return (struct snapshot){space, space ? timeline_rank(&space->maps, moment, lasts) : 0};
}

// `gap` is what newer maps leave free around the address. An older region narrows it or fills it.
static bool fills_gap(const struct region *region, uint64_t address, struct region *gap)
{
	if (region->end <= address) {
		gap->start = MAX(gap->start, region->end);
		return false;
	}
	if (region->start > address) {
		gap->end = MIN(gap->end, region->start);
		return false;
	}
	*gap = (struct region){MAX(gap->start, region->start), MIN(gap->end, region->end),
			       region->bias, region->object, region->rival};
	return true;
}

static bool node_fills_gap(const region_vector *node, uint64_t address, struct region *gap)
{
	size_t rank = vector_rank(node, start, address);
	if (rank < node->count)
		gap->end = MIN(gap->end, node->items[rank].start);
	return rank && fills_gap(&node->items[rank - 1], address, gap);
}

struct region snapshot_find(struct snapshot snapshot, uint64_t address)
{
	struct region gap = {.end = UINT64_MAX};
	for (unsigned searched = 0; snapshot.space && searched < LIMIT_GENERATIONS; searched++) {
		const struct address_space *space = snapshot.space;
		size_t count = snapshot.count;
		for (; count % BLOCK_MAPS; count--)
			if (fills_gap(&space->maps.items[count - 1].region, address, &gap))
				return gap;
		for (size_t block = count / BLOCK_MAPS; block; block &= block - 1)
			if (node_fills_gap(&space->nodes.items[block - 1], address, &gap))
				return gap;
		snapshot = space->inherited;
	}
	return gap;
}
