#include "tools/report/entries.h"
#include "tools/cli/name_lists.h"

#define FILTERED_OUT UINT32_MAX

static const struct {
	const char *name;
	enum sort_key key;
} key_names[] = {
	{"comm", KEY_COMM},  {"pid", KEY_PID},	       {"tid", KEY_TID},
	{"cpu", KEY_CPU},    {"dso", KEY_DSO},	       {"symbol", KEY_SYMBOL},
	{"sym", KEY_SYMBOL}, {"srcline", KEY_SRCLINE}, {"srcfile", KEY_SRCFILE},
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

static struct pdata_error *add_key(struct sort_keys *keys, struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(key_names); i++) {
		if (!span_is(name, key_names[i].name))
			continue;
		if (!sort_keys_have(keys, key_names[i].key))
			keys->items[keys->count++] = key_names[i].key;
		return NULL;
	}
	return error_remedy(error_new(ERROR_USAGE, "there is no sort key '%.*s'", SPAN_ARGS(name)),
			    "Choose from comm, pid, tid, cpu, dso, symbol, srcline and srcfile.");
}

struct pdata_error *sort_keys_parse(struct sort_keys *keys, const char *text)
{
	if (*text == '+')
		text++;
	else
		keys->count = 0;
	for (;; text += strcspn(text, ",") + 1) {
		TRY(add_key(keys, span_of(text, strcspn(text, ","))));
		if (!strchr(text, ','))
			return NULL;
	}
}

void entries_deinit(struct entries *entries)
{
	vector_deinit(&entries->list);
	vector_deinit(&entries->ranking);
	vector_deinit(&entries->row_classes);
	vector_deinit(&entries->frame_classes);
	table_deinit(&entries->by_classes);
}

static struct pdata_error *classify_rows(struct entries *entries)
{
	const struct result *profile = entries->profile;
	const struct sort_keys *keys = &entries->grouping->keys;
	bool by_comm = sort_keys_have(keys, KEY_COMM), by_pid = sort_keys_have(keys, KEY_PID);
	bool by_tid = sort_keys_have(keys, KEY_TID);
	AUTO(interner_deinit) struct interner classes = {0};
	TRY(vector_resize(&entries->row_classes, profile->rows.count));
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct named_row *row = &profile->rows.items[i];
		const struct named_thread *thread = &profile->threads.items[row->thread];
		uintptr_t key[] = {by_comm ? (uintptr_t)thread->comm : 0, by_pid ? thread->pid : 0,
				   by_tid ? thread->tid : 0, row->cpu};
		TRY(interner_add(&classes, span_of(key, sizeof(key)),
				 &entries->row_classes.items[i]));
	}
	return NULL;
}

static struct pdata_error *classify_frame(const struct entries *entries, struct interner *classes,
					  const struct named_frame *frame, uint32_t *ret)
{
	const struct grouping *grouping = entries->grouping;
	const struct named_function *function = &entries->profile->functions.items[frame->function];
	if ((grouping->only_known && !function->name) ||
	    !list_has_object(grouping->dsos, function->dso) ||
	    !list_has_function(grouping->symbols, function->name ?: "[unknown]")) {
		*ret = FILTERED_OUT;
		return NULL;
	}
	bool by_symbol = sort_keys_have(&grouping->keys, KEY_SYMBOL);
	bool by_line = sort_keys_have(&grouping->keys, KEY_SRCLINE);
	bool by_file = by_line || sort_keys_have(&grouping->keys, KEY_SRCFILE);
	// Functions of one name in two objects are two functions.
	bool by_dso = sort_keys_have(&grouping->keys, KEY_DSO) || (by_symbol && function->name);
	uintptr_t key[] = {
		by_dso ? (uintptr_t)function->dso : 0,
		by_symbol ? (uintptr_t)function->name : 0,
		by_symbol ? function->kind : 0,
		by_file ? (uintptr_t)frame->file : 0,
		by_line ? frame->line : 0,
	};
	return interner_add(classes, span_of(key, sizeof(key)), ret);
}

static struct pdata_error *classify_frames(struct entries *entries)
{
	const struct result *profile = entries->profile;
	AUTO(interner_deinit) struct interner classes = {0};
	TRY(vector_resize(&entries->frame_classes, profile->frames.count));
	for (size_t i = 0; i < profile->frames.count; i++)
		TRY(classify_frame(entries, &classes, &profile->frames.items[i],
				   &entries->frame_classes.items[i]));
	return NULL;
}

static uint64_t classes_of(const struct entries *entries, size_t row, uint32_t frame)
{
	return (uint64_t)entries->row_classes.items[row] << 32 |
	       entries->frame_classes.items[frame];
}

struct entry *entries_find(const struct entries *entries, size_t row, uint32_t frame)
{
	const struct table_slot *slot =
		table_find(&entries->by_classes, classes_of(entries, row, frame));
	return slot ? &entries->list.items[slot->value] : NULL;
}

static struct pdata_error *count_frame(struct entries *entries, size_t index, uint32_t frame,
				       bool is_leaf)
{
	const struct named_row *row = &entries->profile->rows.items[index];
	if (entries->frame_classes.items[frame] == FILTERED_OUT)
		return NULL;
	struct entry *entry = entries_find(entries, index, frame);
	if (!entry) {
		TRY(table_set(&entries->by_classes, classes_of(entries, index, frame),
			      entries->list.count));
		TRY(vector_append(&entries->list, (struct entry){row->thread, frame, row->cpu}));
		entry = vector_last(&entries->list);
	}
	if (entry->last_row != index + 1)
		weight_add(&entry->total, row);
	entry->last_row = index + 1;
	if (!is_leaf)
		return NULL;
	weight_add(&entry->self, row);
	// A process or a thread goes by the latest name of its main thread, or of itself.
	const struct named_thread *threads = entries->profile->threads.items;
	const struct named_thread *now = &threads[row->thread], *known = &threads[entry->thread];
	if (row->thread > entry->thread && (now->tid == now->pid || now->tid == known->tid))
		entry->thread = row->thread;
	return NULL;
}

static int compare_entries(const void *left, const void *right, void *list)
{
	const struct entry *a = (const struct entry *)list + *(const uint32_t *)left;
	const struct entry *b = (const struct entry *)list + *(const uint32_t *)right;
	if (a->total.period != b->total.period)
		return COMPARE(b->total.period, a->total.period);
	if (a->self.period != b->self.period) // Callers before their callees.
		return COMPARE(a->self.period, b->self.period);
	return COMPARE(a, b);
}

struct pdata_error *entries_init(struct entries *entries, const struct result *profile,
				 const struct grouping *grouping)
{
	*entries = (struct entries){profile, grouping};
	TRY(classify_rows(entries));
	return classify_frames(entries);
}

struct pdata_error *entries_build(struct entries *entries, const struct named_event *event)
{
	const struct result *profile = entries->profile;
	entries->event = event;
	entries->list.count = entries->ranking.count = 0;
	table_deinit(&entries->by_classes);
	vector_for_each(index, &event->rows) {
		const struct named_row *row = &profile->rows.items[*index];
		const struct named_stack *stack = &profile->stacks.items[row->stack];
		for (size_t level = entries->grouping->children ? stack->depth : 0; level--;)
			TRY(count_frame(entries, *index, stack->frames[level], false));
		TRY(count_frame(entries, *index, row->leaf, true));
	}

	for (uint32_t i = 0; i < entries->list.count; i++)
		TRY(vector_append(&entries->ranking, i));
	if (entries->ranking.count)
		qsort_r(entries->ranking.items, entries->ranking.count, sizeof(uint32_t),
			compare_entries, entries->list.items);
	return NULL;
}
