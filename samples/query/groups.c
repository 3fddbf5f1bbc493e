#include "samples/query/groups.h"

#include "samples/query/group_columns.h"
#include "samples/query/patterns.h"

// The class of a row that does not count, or of a frame that gets no line.
#define LEFT_OUT UINT32_MAX

void groups_deinit(struct groups *groups)
{
	vector_deinit(&groups->columns);
	vector_deinit(&groups->list);
	vector_deinit(&groups->ranking);
	vector_deinit(&groups->joined);
	column_specs_deinit(&groups->specs);
	vector_deinit(&groups->given);
	vector_deinit(&groups->row_classes);
	vector_deinit(&groups->frame_classes);
	table_deinit(&groups->by_classes);
	vector_deinit(&groups->joined_tallies);
	vector_deinit(&groups->statistics);
	vector_deinit(&groups->percentiles);
	buffer_deinit(&groups->scratch);
	arena_deinit(&groups->arena);
	*groups = (struct groups){0};
}

// Gives equal numbers to the rows, or to the frames, whose keys have equal values.
struct classifier {
	struct groups *groups;
	struct interner classes, strings;
	VECTOR(struct cell) key;
	struct table known; // By thread and values.

	struct name_lists lists;
	struct condition *condition;
	VECTOR(struct result_field) condition_fields;
	struct condition_memory memory;
	const struct named_row *row; // The one that the condition is asked about.
};

static void classifier_deinit(struct classifier *classifier)
{
	interner_deinit(&classifier->classes);
	interner_deinit(&classifier->strings);
	vector_deinit(&classifier->key);
	table_deinit(&classifier->known);
	name_lists_deinit(&classifier->lists);
	condition_guard(&classifier->condition);
	vector_deinit(&classifier->condition_fields);
	condition_memory_deinit(&classifier->memory);
}

static bool is_key_of_frames(const struct group_column *column)
{
	const struct query_field *field = column->field.bound.field;
	return column->spec.kind == COLUMN_KEY && field->of_code && field_is_of_row(field);
}

// `row` is NULL for a frame's class.
static struct pdata_error *classify(struct classifier *classifier, const struct named_row *row,
				    uint32_t frame, uint32_t *ret)
{
	struct groups *groups = classifier->groups;
	classifier->key.count = 0;
	vector_for_each(column, &groups->given) {
		if (column->spec.kind != COLUMN_KEY || is_key_of_frames(column) != !row)
			continue;
		struct cell cell =
			result_field_read(groups->result, &column->field, row,
					  row ? row->thread : 0, frame, &groups->scratch);
		if (cell.marks & CELL_FLEETING)
			TRY(cell_keep(&cell, &classifier->strings));
		if (!row && column->field.bound.field->flags & FIELD_FUNCTION) {
			uint32_t function = groups->result->frames.items[frame].function;
			cell = cell.type == CELL_TEXT
				       ? cell_number(CELL_UNSIGNED, function)
				       : cell_number(
						 CELL_UNKNOWN,
						 groups->result->functions.items[function].kind);
		}
		TRY(vector_append(&classifier->key, cell));
	}
	return interner_add(
		&classifier->classes,
		span_of(classifier->key.items, classifier->key.count * sizeof(struct cell)), ret);
}

static struct pdata_error *find_for_condition(void *context, struct span name,
					      struct bound_field *bound, uint32_t *number)
{
	struct classifier *classifier = context;
	struct result_field field;
	TRY(result_find_field(classifier->groups->result, name, &field));
	*bound = field.bound;
	*number = classifier->condition_fields.count;
	return vector_append(&classifier->condition_fields, field);
}

static struct cell read_for_condition(void *context, uint32_t number)
{
	const struct classifier *classifier = context;
	const struct named_row *row = classifier->row;
	return result_field_read(classifier->groups->result,
				 &classifier->condition_fields.items[number], row, row->thread,
				 row->leaf, &classifier->groups->scratch);
}

static struct pdata_error *classify_row(struct classifier *classifier, const struct named_row *row,
					uint32_t *ret)
{
	classifier->row = row;
	*ret = LEFT_OUT;
	if (classifier->condition && !condition_holds(classifier->condition, &classifier->memory,
						      read_for_condition, classifier))
		return NULL;
	uint64_t key = (uint64_t)row->thread << 32 | row->values;
	const struct table_slot *slot = table_find(&classifier->known, key);
	if (slot) {
		*ret = slot->value;
		return NULL;
	}
	TRY(classify(classifier, row, 0, ret));
	return table_set(&classifier->known, key, *ret);
}

static struct pdata_error *classify_rows(struct groups *groups)
{
	const struct result *result = groups->result;
	AUTO(classifier_deinit) struct classifier classifier = {groups};
	if (groups->grouping.where)
		TRY(condition_parse(groups->grouping.where, find_for_condition, &classifier,
				    &classifier.condition));
	TRY(vector_resize(&groups->row_classes, result->rows.count));
	for (size_t i = 0; i < result->rows.count; i++)
		TRY(classify_row(&classifier, &result->rows.items[i],
				 &groups->row_classes.items[i]));
	return buffer_check(&classifier.memory.text);
}

static bool is_shown(const struct classifier *classifier, const struct frame_name *name)
{
	const struct grouping *grouping = &classifier->groups->grouping;
	bool in_kernel = name->kind == CODE_KERNEL || name->kind == CODE_BPF;
	if ((grouping->only_known && !name->function) ||
	    (in_kernel ? grouping->hides_kernel : grouping->hides_user))
		return false;
	return name_lists_take(&classifier->lists, name) &&
	       (!grouping->search || strcasestr(name->function ?: "[unknown]", grouping->search) ||
		strcasestr(name->dso, grouping->search));
}

static struct pdata_error *classify_frames(struct groups *groups)
{
	const struct result *result = groups->result;
	AUTO(classifier_deinit) struct classifier classifier = {groups};
	TRY(name_lists_init(&classifier.lists, groups->grouping.symbols, groups->grouping.dsos));
	for (size_t i = 0; groups->grouping.symbols && i < result->frames.count; i++) {
		struct frame_name name = result_frame_name(result, i);
		name_lists_learn(&classifier.lists, &name);
	}
	TRY(vector_resize(&groups->frame_classes, result->frames.count));
	for (size_t i = 0; i < result->frames.count; i++) {
		struct frame_name name = result_frame_name(result, i);
		groups->frame_classes.items[i] = LEFT_OUT;
		if (is_shown(&classifier, &name))
			TRY(classify(&classifier, NULL, i, &groups->frame_classes.items[i]));
	}
	return NULL;
}

struct pdata_error *groups_init(struct groups *groups, const struct result *result,
				const struct grouping *grouping)
{
	*groups = (struct groups){result, *grouping};
	bool is_own = grouping->keys || grouping->columns;
	TRY(column_specs_parse(&groups->specs, is_own ? grouping->keys : result->query.keys,
			       is_own ? grouping->columns : result->query.columns));
	TRY(groups_find_fields(groups));
	// Code other than the sampled, such as a branch's target, has no callers to count for.
	vector_for_each(column, &groups->given)
		if (column->spec.kind == COLUMN_KEY && column->field.bound.field->frame)
			groups->grouping.children = false;
	TRY(classify_rows(groups));
	TRY(classify_frames(groups));
	return buffer_check(&groups->scratch);
}

static uint64_t classes_of(const struct groups *groups, size_t row, uint32_t frame)
{
	return (uint64_t)groups->row_classes.items[row] << 32 | groups->frame_classes.items[frame];
}

struct group *groups_find(const struct groups *groups, size_t row, uint32_t frame)
{
	const struct table_slot *slot =
		table_find(&groups->by_classes, classes_of(groups, row, frame));
	return slot ? &groups->list.items[slot->value] : NULL;
}

bool groups_count_row(const struct groups *groups, size_t row)
{
	return groups->row_classes.items[row] != LEFT_OUT;
}

bool groups_show_frame(const struct groups *groups, uint32_t frame)
{
	return groups->frame_classes.items[frame] != LEFT_OUT;
}

// A group's self and total for one of the joined events.
static struct tally *tallies_of(const struct groups *groups, const struct group *group, size_t slot)
{
	size_t index = group - groups->list.items;
	return &groups->joined_tallies.items[2 * (index * (groups->joined.count - 1) + slot - 1)];
}

static struct pdata_error *add_group(struct groups *groups, size_t row, uint32_t frame)
{
	const struct result *result = groups->result;
	size_t count = groups->list.count + 1;
	TRY(table_set(&groups->by_classes, classes_of(groups, row, frame), count - 1));
	if (groups->joined.count > 1)
		TRY(vector_resize(&groups->joined_tallies, 2 * count * (groups->joined.count - 1)));
	if (result->measured.count)
		TRY(vector_resize(&groups->statistics, count * result->measured.count));
	return vector_append(&groups->list,
			     (struct group){row, frame, result->rows.items[row].thread});
}

static void count_own(struct groups *groups, struct group *group, size_t index, size_t slot)
{
	const struct result *result = groups->result;
	const struct named_row *row = &result->rows.items[index];
	tally_add(slot ? tallies_of(groups, group, slot) : &group->self, row_tally(row));
	size_t width = result->measured.count;
	for (size_t i = 0; i < width && (!slot || groups->grouping.joins_events); i++)
		statistic_add(&groups->statistics.items[(group - groups->list.items) * width + i],
			      &result->statistics.items[index * width + i]);
	// A process or a thread goes by the latest name of its main thread, or of itself.
	const struct thread *now = &result->threads.items[row->thread];
	if (row->thread > group->thread &&
	    (now->tid == now->pid || now->tid == result->threads.items[group->thread].tid))
		group->thread = row->thread;
}

static inline struct pdata_error *count_frame(struct groups *groups, size_t index, size_t slot,
					      uint32_t frame, bool is_leaf)
{
	if (groups->frame_classes.items[frame] == LEFT_OUT)
		return NULL;
	struct group *group = groups_find(groups, index, frame);
	if (!group) {
		TRY(add_group(groups, index, frame));
		group = vector_last(&groups->list);
	}
	if (group->last_row != index + 1)
		tally_add(slot ? tallies_of(groups, group, slot) + 1 : &group->total,
			  row_tally(&groups->result->rows.items[index]));
	group->last_row = index + 1;
	if (is_leaf)
		count_own(groups, group, index, slot);
	return NULL;
}

static struct pdata_error *count_event(struct groups *groups, size_t slot)
{
	const struct result *result = groups->result;
	struct joined_event *joined = &groups->joined.items[slot];
	vector_for_each(index, &joined->event->rows) {
		if (groups->row_classes.items[*index] == LEFT_OUT)
			continue;
		const struct named_row *row = &result->rows.items[*index];
		const struct named_stack *stack = &result->stacks.items[row->stack];
		tally_add(&joined->total, row_tally(row));
		for (size_t level = groups->has_children ? stack->depth : 0; level--;)
			TRY(count_frame(groups, *index, slot, stack->frames[level], false));
		TRY(count_frame(groups, *index, slot, row->leaf, true));
	}
	return NULL;
}

// Of the joined events whose bits are set: the group's own samples or its total, and the whole.
static struct tally sum_events(const struct groups *groups, const struct group *group,
			       uint64_t bits, bool of_total, struct tally *whole)
{
	struct tally sum = {0};
	for (*whole = sum; bits; bits &= bits - 1) {
		size_t slot = __builtin_ctzll(bits);
		tally_add(&sum, slot	   ? tallies_of(groups, group, slot)[of_total]
				: of_total ? group->total
					   : group->self);
		tally_add(whole, groups->joined.items[slot].total);
	}
	return sum;
}

static struct cell measure_events(const struct groups *groups, const struct group *group,
				  const struct group_column *column)
{
	enum column_kind kind = column->spec.kind;
	struct tally whole;
	struct tally part =
		sum_events(groups, group, column->events[0], kind == COLUMN_CHILDREN, &whole);
	if (kind <= COLUMN_PERIOD)
		return cell_number(CELL_UNSIGNED,
				   kind == COLUMN_PERIOD ? part.period : part.samples);
	if (kind != COLUMN_RATIO)
		return cell_real(tally_percent(part, whole));
	double above = (double)tally_weight(part, whole);
	part = sum_events(groups, group, column->events[1], false, &whole);
	double below = (double)tally_weight(part, whole);
	return below > 0 ? cell_real(above / below) : (struct cell){CELL_ABSENT};
}

static struct cell measure_field(const struct groups *groups, const struct group *group,
				 const struct group_column *column)
{
	size_t index = group - groups->list.items;
	const struct statistic *values =
		&groups->statistics
			 .items[index * groups->result->measured.count + column->field.index];
	enum column_kind kind = column->spec.kind;
	if (kind == COLUMN_COUNT || kind == COLUMN_SUM)
		return cell_number(column->type,
				   kind == COLUMN_SUM ? (uint64_t)values->sum : values->count);
	if (!values->count)
		return (struct cell){CELL_ABSENT};
	if (kind == COLUMN_PERCENTILE)
		return groups->percentiles
			.items[index * groups->columns.count + (column - groups->columns.items)];
	if (kind == COLUMN_MAX_AT)
		return cell_number(CELL_TIME, values->greatest_at);
	if (kind != COLUMN_MEAN)
		return cell_number(column->type,
				   kind == COLUMN_MIN ? values->least : values->greatest);
	return column->type == CELL_REAL
		       ? cell_real((double)values->sum / (double)values->count)
		       : cell_number(column->type, values->sum / (int64_t)values->count);
}

struct cell groups_cell(struct groups *groups, const struct group *group,
			const struct group_column *column)
{
	if (column->spec.kind == COLUMN_KEY)
		return result_field_read(groups->result, &column->field,
					 &groups->result->rows.items[group->row], group->thread,
					 group->frame, &groups->scratch);
	return column->spec.kind < COLUMN_COUNT ? measure_events(groups, group, column)
						: measure_field(groups, group, column);
}

const struct group_column *groups_key(const struct groups *groups, const char *field)
{
	vector_for_each(column, &groups->given) {
		const char *name = column->spec.kind ? NULL : column->field.bound.field->name;
		if (name && strcmp(name, field) == 0)
			return column;
	}
	return NULL;
}

// The cells that groups are sorted by, before their weights.
struct sorter {
	const struct groups *groups;
	VECTOR(const struct group_column *) columns;
	VECTOR(struct cell) cells; // By group and column.
	struct interner strings;
};

static void sorter_deinit(struct sorter *sorter)
{
	vector_deinit(&sorter->columns);
	vector_deinit(&sorter->cells);
	interner_deinit(&sorter->strings);
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct sorter *sorter = context;
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	for (size_t i = 0, width = sorter->columns.count; i < width; i++) {
		struct cell a = sorter->cells.items[first * width + i],
			    b = sorter->cells.items[second * width + i];
		bool falls = sorter->columns.items[i]->spec.kind != COLUMN_KEY && a.type && b.type;
		int order = falls ? cell_compare(b, a) : cell_compare(a, b);
		if (order)
			return order;
	}
	const struct group *a = &sorter->groups->list.items[first],
			   *b = &sorter->groups->list.items[second];
	struct tally whole = sorter->groups->total;
	// Callers go before their callees.
	return COMPARE(tally_weight(b->total, whole), tally_weight(a->total, whole))
		       ?: COMPARE(tally_weight(a->self, whole), tally_weight(b->self, whole))
		       ?: COMPARE(first, second);
}

static struct pdata_error *rank(struct groups *groups)
{
	AUTO(sorter_deinit) struct sorter sorter = {groups};
	vector_for_each(index, &groups->specs.order)
		vector_for_each(column, &groups->columns)
			if (column->spec.name == groups->specs.list.items[*index].name)
				TRY(vector_append(&sorter.columns, column));
	vector_for_each(group, &groups->list) {
		vector_for_each(column, &sorter.columns) {
			struct cell cell = groups_cell(groups, group, *column);
			if (cell.marks & CELL_FLEETING)
				TRY(cell_keep(&cell, &sorter.strings));
			TRY(vector_append(&sorter.cells, cell));
		}
		TRY(vector_append(&groups->ranking, group - groups->list.items));
	}
	if (groups->ranking.count)
		qsort_r(groups->ranking.items, groups->ranking.count, sizeof(uint32_t),
			compare_groups, &sorter);
	return buffer_check(&groups->scratch);
}

struct pdata_error *groups_build(struct groups *groups, const struct named_event *event)
{
	groups->event = event;
	groups->has_children = groups->grouping.children && event->has_stacks;
	groups->list.count = groups->ranking.count = 0;
	groups->joined_tallies.count = groups->statistics.count = 0;
	table_deinit(&groups->by_classes);
	TRY(groups_fit_columns(groups));
	for (size_t slot = 0; slot < groups->joined.count; slot++)
		TRY(count_event(groups, slot));
	groups->total = groups->joined.items[0].total;
	TRY(groups_find_percentiles(groups));
	return rank(groups);
}

size_t groups_move_light_last(struct groups *groups, double percent)
{
	size_t heavy = 0;
	vector_for_each(index, &groups->ranking) {
		uint32_t moved = *index;
		if (tally_percent(groups->list.items[moved].total, groups->total) < percent)
			continue;
		*index = groups->ranking.items[heavy];
		groups->ranking.items[heavy++] = moved;
	}
	return heavy;
}
