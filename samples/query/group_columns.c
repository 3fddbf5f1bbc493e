#include "samples/query/group_columns.h"

enum {
	LIMIT_JOINED_EVENTS = 64,
};

static bool is_called(const struct bound_field *bound, struct span name)
{
	const struct query_field *field = bound->field;
	return span_is(name, bound->name) || (field->name && span_is(name, field->name)) ||
	       (field->alias && span_is(name, field->alias));
}

static struct pdata_error *not_asked_for(struct span name)
{
	return error_new(ERROR_USAGE, "the samples were not told apart by '%.*s'", SPAN_ARGS(name));
}

struct pdata_error *result_find_field(const struct result *result, struct span name,
				      struct result_field *ret)
{
	vector_for_each(kept, &result->kept) {
		*ret = (struct result_field){kept->bound, kept - result->kept.items};
		if (is_called(&kept->bound, name))
			return NULL;
	}
	const struct query_field *field = field_find(name, NULL);
	if (!field || !field_is_of_row(field) ||
	    (field->of_thread && field->type != CELL_TEXT && !result->query.by_thread) ||
	    (field->detail & NAMING_LINES && !result->query.lines))
		return not_asked_for(name);
	*ret = (struct result_field){{field->name, field, field->type, true}};
	return NULL;
}

struct cell result_field_read(const struct result *result, const struct result_field *field,
			      const struct named_row *row, uint32_t thread, uint32_t frame,
			      struct buffer *scratch)
{
	const struct query_field *entry = field->bound.field;
	if (!field_is_of_row(entry))
		return result_values(result, row)[field->index];
	if (entry->of_thread)
		return entry->of_thread(&result->threads.items[thread]);
	struct frame_name name = result_frame_name(result, frame);
	scratch->size = 0;
	return entry->of_code(&name, scratch);
}

static enum cell_type type_of_measure(enum column_kind kind, enum cell_type field)
{
	if (kind == COLUMN_COUNT || kind == COLUMN_MAX_AT)
		return kind == COLUMN_COUNT ? CELL_UNSIGNED : CELL_TIME;
	if (field == CELL_DURATION || (kind != COLUMN_SUM && kind != COLUMN_MEAN))
		return field;
	return kind == COLUMN_SUM ? CELL_SIGNED : CELL_REAL;
}

static struct pdata_error *find_measured(const struct result *result, struct group_column *column)
{
	struct span name = span_of_string(column->spec.field);
	vector_for_each(measured, &result->measured) {
		if (!is_called(&measured->bound, name) ||
		    (column->spec.kind == COLUMN_PERCENTILE && !measured->has_distribution))
			continue;
		column->field =
			(struct result_field){measured->bound, measured - result->measured.items};
		column->type = type_of_measure(column->spec.kind, measured->bound.type);
		return NULL;
	}
	return not_asked_for(span_of_string(column->spec.name));
}

static struct pdata_error *find_field(const struct result *result, struct group_column *column)
{
	static const char *const titles[] = {
		[COLUMN_SAMPLES] = "Samples",
		[COLUMN_PERIOD] = "Period",
		[COLUMN_OVERHEAD] = "Overhead",
		[COLUMN_CHILDREN] = "Children",
	};
	const struct column_spec *spec = &column->spec;
	if (spec->kind >= COLUMN_COUNT)
		return find_measured(result, column);
	if (spec->kind == COLUMN_KEY) {
		TRY(result_find_field(result, span_of_string(spec->field), &column->field));
		column->type = column->field.bound.type;
		const struct query_field *field = column->field.bound.field;
		if (!spec->is_renamed && field && field->title)
			column->title = field->title;
		return NULL;
	}
	column->type = spec->kind <= COLUMN_PERIOD ? CELL_UNSIGNED : CELL_REAL;
	if (!spec->is_renamed && !spec->events[0])
		column->title = titles[spec->kind];
	return NULL;
}

struct pdata_error *groups_find_fields(struct groups *groups)
{
	vector_for_each(spec, &groups->specs.list) {
		struct group_column column = {*spec, spec->name, .events = {1}};
		TRY(find_field(groups->result, &column));
		TRY(vector_append(&groups->given, column));
	}
	return NULL;
}

static struct pdata_error *join(struct groups *groups, const struct named_event *event,
				uint64_t *bits)
{
	size_t slot = 0;
	while (slot < groups->joined.count && groups->joined.items[slot].event != event)
		slot++;
	if (slot == LIMIT_JOINED_EVENTS)
		return error_remedy(error_new(ERROR_LIMIT,
					      "a table may join %d events, and no more",
					      LIMIT_JOINED_EVENTS),
				    "Choose some with --event.");
	*bits |= BIT(slot);
	return slot < groups->joined.count
		       ? NULL
		       : vector_append(&groups->joined, (struct joined_event){event});
}

// A name may mean several events, as "cycles" does on a processor with two kinds of core.
static struct pdata_error *join_by_name(struct groups *groups, const char *name, uint64_t *bits)
{
	*bits = 0;
	const struct named_event *exact = result_event(groups->result, name);
	if (exact)
		return join(groups, exact, bits);
	vector_for_each(event, &groups->result->events)
		if (event_name_matches(event->name, span_of_string(name)))
			TRY(join(groups, event, bits));
	if (*bits)
		return NULL;
	return error_remedy(error_new(ERROR_USAGE, "there is no event '%s'", name),
			    "`pdata evlist` lists the events of a recording.");
}

static struct pdata_error *join_group(struct groups *groups)
{
	const struct result *result = groups->result;
	bool has_groups = false;
	vector_for_each(event, &result->events)
		has_groups |= event->leader != event - result->events.items;
	vector_for_each(event, &result->events)
		if (has_groups ? event->leader == groups->event->leader : event->samples > 0)
			TRY(join(groups, event, &(uint64_t){0}));
	return NULL;
}

// The same column for each of the first `count` joined events but the table's own.
static struct pdata_error *add_member_columns(struct groups *groups, struct group_column column,
					      size_t count)
{
	const char *word = column.spec.name;
	for (size_t slot = 1; slot < count; slot++) {
		column.spec.events[0] = groups->joined.items[slot].event->name;
		column.spec.name =
			arena_printf(&groups->arena, "%s(%s)", word, column.spec.events[0]);
		column.title = column.spec.events[0];
		column.events[0] = BIT(slot);
		if (!column.spec.name)
			return error_no_memory();
		TRY(vector_append(&groups->columns, column));
	}
	return NULL;
}

struct pdata_error *groups_fit_columns(struct groups *groups)
{
	groups->columns.count = groups->joined.count = 0;
	TRY(join(groups, groups->event, &(uint64_t){0}));
	if (groups->grouping.joins_events)
		TRY(join_group(groups));
	size_t members = groups->joined.count;
	vector_for_each(given, &groups->given) {
		const struct column_spec *spec = &given->spec;
		for (size_t i = 0; i < ARRAY_SIZE(spec->events) && spec->events[i]; i++)
			TRY(join_by_name(groups, spec->events[i], &given->events[i]));
		if (spec->kind == COLUMN_CHILDREN && !groups->has_children &&
		    !groups->grouping.keeps_columns)
			continue;
		struct group_column column = *given;
		if (spec->kind == COLUMN_OVERHEAD && column.title != spec->name &&
		    groups->has_children)
			column.title = "Self";
		TRY(vector_append(&groups->columns, column));
		if (spec->kind && spec->kind < COLUMN_RATIO && !spec->events[0])
			TRY(add_member_columns(groups, column, members));
	}
	return NULL;
}

// Give each group the distribution of one measured field in all its rows.
static struct pdata_error *gather_values(const struct groups *groups, uint32_t field,
					 statistic_vector *ret)
{
	const struct result *result = groups->result;
	statistics_deinit(ret);
	TRY(vector_resize(ret, groups->list.count));
	for (size_t slot = 0; slot < (groups->grouping.joins_events ? groups->joined.count : 1);
	     slot++) {
		vector_for_each(row, &groups->joined.items[slot].event->rows) {
			const struct group *group =
				groups_find(groups, *row, result->rows.items[*row].leaf);
			size_t index = *row * result->measured.count + field;
			if (group)
				TRY(statistic_merge(&ret->items[group - groups->list.items],
						    &result->statistics.items[index]));
		}
	}
	return NULL;
}

static void find_percentiles(struct groups *groups, const struct group_column *column,
			     const statistic_vector *by_group)
{
	size_t index = column - groups->columns.items;
	vector_for_each(values, by_group) {
		int64_t value = values->count ? distribution_percentile(values->distribution,
									column->spec.percentile)
					      : 0;
		if (column->spec.percentile * (double)values->count >
		    100 * ((double)values->count - 1))
			value = values->greatest;
		groups->percentiles.items[index] =
			cell_number(column->type, MIN(MAX(value, values->least), values->greatest));
		index += groups->columns.count;
	}
}

struct pdata_error *groups_find_percentiles(struct groups *groups)
{
	AUTO(statistics_deinit) statistic_vector by_group = {0};
	uint32_t gathered = UINT32_MAX;
	groups->percentiles.count = 0;
	vector_for_each(column, &groups->columns) {
		if (column->spec.kind != COLUMN_PERCENTILE)
			continue;
		TRY(vector_resize(&groups->percentiles,
				  groups->list.count * groups->columns.count));
		if (gathered != column->field.index)
			TRY(gather_values(groups, column->field.index, &by_group));
		gathered = column->field.index;
		find_percentiles(groups, column, &by_group);
	}
	return NULL;
}
