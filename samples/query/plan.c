// From a query's words to the cheapest profile that answers it.
#include "samples/query/caveats.h"
#include "samples/query/columns.h"
#include "samples/query/result.h"

#define DEFAULT_QUANTUM (NSEC_PER_SEC / 10)

void query_plan_deinit(struct query_plan *plan)
{
	field_set_guard(&plan->options.fields);
	vector_deinit(&plan->keys);
	vector_deinit(&plan->measured);
	*plan = (struct query_plan){0};
}

// The first recording says what a result's fields are.
static struct pdata_error *keep_field(struct result *result, const struct query_plan *plan,
				      uint32_t index, bool is_measured)
{
	struct kept_field field = {*field_set_get(plan->options.fields, index)};
	__auto_type list = is_measured ? &result->measured : &result->kept;
	if (list->count >= (is_measured ? plan->measured.count : plan->keys.count))
		return NULL;
	field.bound.name = interner_string(&result->keys.strings, span_of_string(field.bound.name));
	return field.bound.name ? vector_append(list, field) : error_no_memory();
}

static struct pdata_error *add_key(struct result *result, struct query_plan *plan,
				   struct profile_key key)
{
	vector_for_each(known, &plan->keys)
		if (known->field == key.field)
			return NULL;
	TRY(vector_append(&plan->keys, key));
	return keep_field(result, plan, key.field, false);
}

static struct pdata_error *plan_key(struct result *result, struct query_plan *plan, uint32_t index)
{
	const struct query_field *field = field_set_get(plan->options.fields, index)->field;
	struct query *query = &result->query;
	if (field_is_of_row(field)) {
		query->by_thread |= field->of_thread && field->type != CELL_TEXT;
		query->lines |= !!(field->detail & NAMING_LINES);
		query->addresses |= !!(field->detail & NAMING_ADDRESSES);
		return NULL;
	}
	bool is_time =
		field->flags & FIELD_DATE || (field->name && strcmp(field->name, "time") == 0);
	return add_key(
		result, plan,
		(struct profile_key){index, is_time ? query->time_quantum ?: DEFAULT_QUANTUM : 0});
}

static struct pdata_error *plan_measure(struct result *result, struct query_plan *plan,
					uint32_t index, const struct column_spec *column)
{
	enum cell_type type = field_set_get(plan->options.fields, index)->type;
	if (type == CELL_ADDRESS && column->kind != COLUMN_COUNT)
		return error_new(ERROR_USAGE, "%s needs an amount, and '%s' is an address",
				 column->name, column->field);
	if (!cell_type_is_integer(type))
		return error_new(ERROR_USAGE, "%s needs an integer, and '%s' is none", column->name,
				 column->field);
	size_t at = 0;
	while (at < plan->measured.count && plan->measured.items[at].field != index)
		at++;
	if (at == plan->measured.count) {
		TRY(vector_append(&plan->measured, (struct profile_measure){index}));
		TRY(keep_field(result, plan, index, true));
	}
	if (column->kind == COLUMN_PERCENTILE)
		plan->measured.items[at].with_distribution =
			result->measured.items[at].has_distribution = true;
	return NULL;
}

static struct pdata_error *plan_fields(struct result *result, struct replay *replay,
				       struct query_plan *plan)
{
	AUTO(column_specs_deinit) struct column_specs columns = {0};
	TRY(column_specs_parse(&columns, result->query.keys, result->query.columns));
	TRY(field_set_create(replay, &plan->options.fields));
	vector_for_each(column, &columns.list) {
		if (!column->field)
			continue;
		uint32_t index;
		TRY(field_set_add(plan->options.fields, span_of_string(column->field), &index));
		TRY(column->kind == COLUMN_KEY ? plan_key(result, plan, index)
					       : plan_measure(result, plan, index, column));
	}
	if (plan->keys.count == result->kept.count &&
	    plan->measured.count == result->measured.count)
		return NULL;
	return error_new(ERROR_USAGE, "%s: its fields are not those of the recordings before it",
			 replay_recording(replay)->name);
}

static bool query_has_inlines(const struct query *query, const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if (query->unwound_inlines && (*event)->attr.sample_type & SAMPLE_STACK_USER)
			return true;
	return query->inlines;
}

struct pdata_error *result_plan(struct result *result, struct replay *replay,
				struct query_plan *plan)
{
	const struct query *query = &result->query;
	TRY(plan_fields(result, replay, plan));
	result->has_inlines = query_has_inlines(query, replay_recording(replay));
	plan->options = (struct profile_options){
		.stacks = query->stacks,
		.slices = query->slices,
		.merge_namesakes = !query->by_thread,
		.merge_functions = !query->addresses && !query->lines && !result->has_inlines,
		.merge_code = query->without_code,
		.fields = plan->options.fields,
		.keys = plan->keys.items,
		.key_count = plan->keys.count,
		.measured = plan->measured.items,
		.measured_count = plan->measured.count,
	};
	return NULL;
}

struct pdata_error *result_add(struct result *result, struct replay *replay,
			       struct caveats *caveats)
{
	AUTO(query_plan_deinit) struct query_plan plan = {0};
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(result_plan(result, replay, &plan));
	TRY(profile_build(&profile, replay, &plan.options));
	TRY(result_add_profile(result, &profile));
	if (!caveats || !result->query.without_code)
		return caveats ? caveats_add_profile(caveats, &profile) : NULL;
	uint64_t samples = 0;
	vector_for_each(row, &profile.rows)
		samples += row->samples;
	return caveats_add_replay(caveats, replay, samples);
}
