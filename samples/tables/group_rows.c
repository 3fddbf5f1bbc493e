// A row for each group: the keys, then the measures. Each event has rows of its own, as in a
// report.
#include "samples/query/groups.h"
#include "samples/tables/inquiry.h"

#define USUAL_KEYS "comm,dso,symbol"
#define USUAL_MEASURES "samples,period"

struct group_rows {
	struct builder *builder;
	struct result result;
	struct groups groups;
	bool adds_event;
	VECTOR(struct column_spec) order; // Of the columns that were asked for.
};

static void group_rows_deinit(struct group_rows *rows)
{
	vector_deinit(&rows->order);
	groups_deinit(&rows->groups);
	result_deinit(&rows->result);
}

static bool is_stack(const struct column_spec *spec)
{
	return spec->kind == COLUMN_KEY && strcmp(spec->field, "stack") == 0;
}

// Whether a query needs stacks and code follows from its columns.
static struct pdata_error *plan(struct query *query, struct grouping *grouping)
{
	AUTO(column_specs_deinit) struct column_specs specs = {0};
	TRY(column_specs_parse(&specs, query->keys, query->columns));
	query->without_code = true;
	vector_for_each(spec, &specs.list) {
		const struct query_field *field =
			spec->field ? field_find(span_of_string(spec->field), NULL) : NULL;
		grouping->children |= spec->kind == COLUMN_CHILDREN;
		query->stacks |= grouping->children || is_stack(spec);
		query->without_code &= !query->stacks && !(field && field->of_code);
	}
	return NULL;
}

static struct pdata_error *add_column(struct group_rows *rows, const struct group_column *column)
{
	const struct column_spec *spec = &column->spec;
	const struct query_field *field =
		spec->kind == COLUMN_MAX_AT ? NULL : column->field.bound.field;
	TRY(vector_append(&rows->order, *spec));
	return builder_add_column(rows->builder, span_of_string(spec->name),
				  is_stack(spec) ? ARROW_STACK
						 : arrow_type_of(column->type, field));
}

static struct pdata_error *add_columns(struct group_rows *rows)
{
	static const struct column_heading event[] = {{"event", ARROW_NAME}, {0}};
	static const struct column_heading children[] = {
		{"children_samples", ARROW_UNSIGNED}, {"children_period", ARROW_UNSIGNED}, {0}};
	size_t sampled = 0;
	vector_for_each(each, &rows->result.events)
		sampled += each->samples > 0;
	rows->adds_event = sampled > 1 && !groups_key(&rows->groups, "event");
	if (rows->adds_event)
		TRY(builder_add_columns(rows->builder, event));
	vector_for_each(column, &rows->groups.given)
		if (column->spec.kind == COLUMN_KEY)
			TRY(add_column(rows, column));
	vector_for_each(column, &rows->groups.given)
		if (column->spec.kind != COLUMN_KEY)
			TRY(add_column(rows, column));
	return rows->groups.grouping.children ? builder_add_columns(rows->builder, children) : NULL;
}

// The key knows nothing of inlined calls, so the rows of one group may differ in them.
static void put_stack(struct column_builder *to, const struct result *result,
		      const struct group *group)
{
	const struct named_stack *stack =
		&result->stacks.items[result->rows.items[group->row].stack];
	size_t depth = 0;
	for (size_t i = 0; i < stack->depth; i++)
		depth += !result->frames.items[stack->frames[i]].inlined;
	int32_t *frames = column_add_stack(to, depth);
	for (size_t i = 0; frames && i < stack->depth; i++) {
		const char *name = named_frame_function(result, stack->frames[i])->name;
		if (!result->frames.items[stack->frames[i]].inlined)
			*frames++ = column_name_index(to, span_of_string(name ?: UNKNOWN_FRAME));
	}
}

// An event without stacks has no column for its children.
static struct cell cell_of(struct groups *groups, const struct group *group,
			   const struct column_spec *spec)
{
	vector_for_each(column, &groups->columns)
		if (column->spec.name == spec->name)
			return groups_cell(groups, group, column);
	return (struct cell){CELL_ABSENT};
}

static void put_group(struct group_rows *rows, const struct group *group)
{
	struct groups *groups = &rows->groups;
	struct column_builder *to = rows->builder->columns.items;
	size_t row = rows->builder->rows++;
	if (rows->adds_event)
		column_put(to++, row, cell_string(groups->event->name));
	vector_for_each(spec, &rows->order) {
		if (is_stack(spec))
			put_stack(to++, &rows->result, group);
		else
			column_put(to++, row, cell_of(groups, group, spec));
	}
	if (groups->grouping.children) {
		column_put(to++, row, cell_number(CELL_UNSIGNED, group->total.samples));
		column_put(to, row, cell_number(CELL_UNSIGNED, group->total.period));
	}
}

static struct pdata_error *put_events(struct group_rows *rows)
{
	const struct named_event *events = rows->result.events.items;
	AUTO(vector_deinit) VECTOR(bool) is_done = {0};
	TRY(vector_resize(&is_done, rows->result.events.count));
	vector_for_each(event, &rows->result.events) {
		if (!event->samples || is_done.items[event - events])
			continue;
		TRY(groups_build(&rows->groups, event));
		for (size_t rank = 0; rank < rows->groups.ranking.count; rank++)
			put_group(rows, groups_ranked(&rows->groups, rank));
		vector_for_each(joined, &rows->groups.joined)
			is_done.items[joined->event - events] = true;
	}
	return buffer_check(&rows->groups.scratch);
}

struct pdata_error *tabulate_groups(struct inquiry *inquiry)
{
	AUTO(group_rows_deinit) struct group_rows rows = {&inquiry->builder};
	struct grouping grouping = {0};
	rows.result.query = (struct query){
		.keys = inquiry->query->keys ?: USUAL_KEYS,
		.columns = inquiry->query->columns ?: USUAL_MEASURES,
		.time_quantum = inquiry->query->time_quantum,
		.inlines = inquiry_wants_inlines(inquiry),
	};
	TRY(plan(&rows.result.query, &grouping));
	TRY(inquiry_open_replay(inquiry));
	TRY(result_add(&rows.result, inquiry->replay, &inquiry->caveats));
	TRY(groups_init(&rows.groups, &rows.result, &grouping));
	if (!rows.groups.given.count)
		return error_new(ERROR_USAGE, "no column is named");
	TRY(add_columns(&rows));
	return put_events(&rows);
}
