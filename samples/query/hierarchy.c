#include "samples/query/hierarchy.h"

#include "format/text/words.h"
#include "samples/query/stack_tree.h"

void hierarchy_deinit(struct hierarchy *hierarchy)
{
	vector_for_each(level, &hierarchy->levels)
		groups_deinit(level);
	vector_deinit(&hierarchy->levels);
	vector_deinit(&hierarchy->lines);
	arena_deinit(&hierarchy->arena);
}

static struct pdata_error *is_key(struct span word, bool *ret)
{
	AUTO(column_specs_deinit) struct column_specs specs = {0};
	const char *text = arena_copy(&specs.arena, word);
	TRY(text ? column_specs_parse(&specs, NULL, text) : error_no_memory());
	*ret = specs.list.count && specs.list.items[0].kind == COLUMN_KEY;
	return NULL;
}

// The list's measures, and as many of its keys as `room` allows. That shrinks by those taken.
static struct pdata_error *take_words(struct arena *arena, const char **list, size_t *room)
{
	const char *taken = "";
	for_each_word(word, *list) {
		bool key;
		TRY(is_key(word, &key));
		if (key && !*room)
			continue;
		*room -= key;
		taken = arena_printf(arena, "%s%s%.*s", taken, *taken ? "," : "", SPAN_ARGS(word));
		if (!taken)
			return error_no_memory();
	}
	*list = taken;
	return NULL;
}

struct pdata_error *hierarchy_init(struct hierarchy *hierarchy, const struct result *result,
				   const struct grouping *grouping)
{
	bool is_own = grouping->keys || grouping->columns;
	for (size_t count = 1;; count++) {
		struct grouping level = *grouping;
		size_t room = count;
		level.children = false;
		level.keys = is_own ? grouping->keys : result->query.keys;
		level.columns = is_own ? grouping->columns : result->query.columns;
		TRY(take_words(&hierarchy->arena, &level.columns, &room));
		TRY(take_words(&hierarchy->arena, &level.keys, &room));
		if (room && count > 1)
			return NULL;
		TRY(vector_append(&hierarchy->levels, (struct groups){0}));
		struct groups *groups = vector_last(&hierarchy->levels);
		TRY(groups_init(groups, result, &level));
		if (count > 1 &&
		    groups->given.count == groups[-1].given.count) { // A key came twice.
			groups_deinit(groups);
			hierarchy->levels.count--;
		}
	}
}

// The tree's items are the lines' numbers, which grow with their ranks.
struct pdata_error *hierarchy_build(struct hierarchy *hierarchy, const struct named_event *event)
{
	AUTO(stack_tree_deinit) struct stack_tree tree = {0};
	AUTO(vector_deinit) VECTOR(struct hierarchy_line) lines = {0};
	AUTO(vector_deinit) index_vector nodes = {0}; // For each level in turn, by group.
	size_t above = 0;
	vector_for_each(level, &hierarchy->levels) {
		size_t first = nodes.count, depth = level - hierarchy->levels.items;
		TRY(groups_build(level, event));
		TRY(vector_resize(&nodes, first + level->list.count));
		vector_for_each(index, &level->ranking) {
			const struct group *group = &level->list.items[*index];
			uint32_t *node = &nodes.items[first + *index];
			if (depth)
				*node = nodes.items[above + (groups_find(level - 1, group->row,
									 group->frame) -
							     level[-1].list.items)];
			TRY(stack_tree_descend(&tree, lines.count, node));
			TRY(vector_append(&lines, (struct hierarchy_line){depth, *index}));
		}
		above = first;
	}
	AUTO_FREE uint32_t *order = NULL;
	TRY(stack_tree_preorder(&tree, NULL, &order));
	TRY(vector_resize(&hierarchy->lines, lines.count));
	for (size_t i = 0; i < lines.count; i++)
		hierarchy->lines.items[i] = lines.items[tree.nodes.items[order[i + 1]].item];
	return NULL;
}
