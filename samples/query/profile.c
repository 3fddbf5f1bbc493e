// Each worker counts its samples on a sheet of its own. The sheets are then merged in the order in
// which their rows were first seen, so the profile is what one worker would have made.
#include "samples/query/profile.h"

#include "format/base/interner.h"
#include "format/base/team.h"
#include "samples/query/locations.h"
#include "samples/replay/preload.h"

enum {
	MOST_WAITING = 32,
};

// All that tells rows apart besides their code. Consecutive samples mostly share it.
struct setting {
	uint32_t event, thread;
	int32_t cpu;
	uint32_t slice;
};

// A sample's code in one number: its leaf's location if it has no frames, and otherwise this bit
// and the index of a trace, which lists the leaf and then the frames.
#define IS_TRACE (UINT32_C(1) << 31)

struct sheet_row {
	uint64_t samples, period;
	uint32_t setting, code;
	const struct thread *thread;
	uint64_t first_seen;
};

struct sheet {
	_Alignas(CACHE_LINES) struct locations places;
	struct interner settings, traces;
	struct table row_indexes; // By setting and code.
	VECTOR(struct sheet_row) rows;
	struct setting last;
	uint32_t last_setting; // The index of `last`.
	struct table wanted;   // By object.
	const struct object *last_unwanted;

	struct interner comms; // For merging namesakes.
	const struct thread *last_thread;
	uint32_t last_comm;

	// Samples without frames are counted several at a time, so that their cache misses overlap.
	struct frame waiting_leaves[MOST_WAITING];
	struct sheet_row waiting[MOST_WAITING];
	size_t waiting_count;

	index_vector trace; // The one being made.

	// While merging: the merged sheet's index for each of these, plus 1; 0 if it has none yet.
	index_vector merged_places, merged_traces;
	size_t merged_rows;
};

struct builder {
	struct profile_options options;
	struct range times;
	struct sheet *sheets;
	unsigned sheet_count;
	struct sheet merged;
};

bool location_address(const struct location *location, uint64_t *ret)
{
	return location->object &&
	       object_address(location->object, location->offset - location->is_return, ret);
}

const struct symbol *location_symbol(const struct location *location)
{
	uint64_t address;
	if (location->symbol || !location_address(location, &address))
		return location->symbol;
	const struct symbol *symbol = object_symbol(location->object, address);
	// A signal's trampoline is returned to without having called anything.
	return symbol || !location->is_return ? symbol
					      : object_symbol(location->object, address + 1);
}

static void sheet_deinit(struct sheet *sheet)
{
	locations_deinit(&sheet->places);
	interner_deinit(&sheet->settings);
	interner_deinit(&sheet->traces);
	interner_deinit(&sheet->comms);
	table_deinit(&sheet->row_indexes);
	table_deinit(&sheet->wanted);
	vector_deinit(&sheet->rows);
	vector_deinit(&sheet->trace);
	vector_deinit(&sheet->merged_places);
	vector_deinit(&sheet->merged_traces);
}

static void builder_deinit(struct builder *builder)
{
	for (unsigned i = 0; i < builder->sheet_count; i++)
		sheet_deinit(&builder->sheets[i]);
	free(builder->sheets);
	sheet_deinit(&builder->merged);
}

// Set the row's setting, given all of that but the thread.
static inline struct pdata_error *add_setting(struct sheet *sheet,
					      const struct profile_options *options,
					      struct setting setting, struct sheet_row *row)
{
	if (options->merge_namesakes && row->thread != sheet->last_thread) {
		TRY(interner_add(&sheet->comms, span_of_string(row->thread->comm),
				 &sheet->last_comm));
		sheet->last_thread = row->thread;
	}
	bool is_merged = options->merge_threads || options->merge_namesakes;
	setting.thread = is_merged ? sheet->last_comm : row->thread->index;

	const struct setting *last = &sheet->last;
	if (unlikely(!sheet->settings.keys.count || last->event != setting.event ||
		     last->thread != setting.thread || last->cpu != setting.cpu ||
		     last->slice != setting.slice)) {
		sheet->last = setting;
		TRY(interner_add(&sheet->settings, span_of(last, sizeof(*last)),
				 &sheet->last_setting));
	}
	row->setting = sheet->last_setting;
	return NULL;
}

static struct pdata_error *add_trace(struct sheet *sheet, size_t length, uint32_t *ret)
{
	return interner_add(&sheet->traces, span_of(sheet->trace.items, length * sizeof(uint32_t)),
			    ret);
}

static uint64_t row_key(const struct sheet_row *row)
{
	return (row->setting + UINT64_C(1)) << 32 | row->code;
}

static inline struct pdata_error *add_row(struct sheet *sheet, const struct sheet_row *row)
{
	uint64_t key = row_key(row);
	const struct table_slot *slot = table_find(&sheet->row_indexes, key);
	if (!slot) {
		TRY(table_set(&sheet->row_indexes, key, sheet->rows.count));
		return vector_append(&sheet->rows, *row);
	}
	struct sheet_row *sum = &sheet->rows.items[slot->value];
	sum->samples += row->samples;
	sum->period = add_saturating(sum->period, row->period);
	return NULL;
}

static struct pdata_error *count_waiting(struct sheet *sheet)
{
	uint32_t leaves[MOST_WAITING];
	size_t count = sheet->waiting_count;
	sheet->waiting_count = 0;
	TRY(locations_add_frames(&sheet->places, sheet->waiting_leaves, count, leaves));
	for (size_t i = 0; i < count; i++) {
		sheet->waiting[i].code = leaves[i];
		table_prefetch(&sheet->row_indexes, row_key(&sheet->waiting[i]));
	}
	for (size_t i = 0; i < count; i++)
		TRY(add_row(sheet, &sheet->waiting[i]));
	return NULL;
}

static uint32_t slice_of(const struct builder *builder, uint64_t time)
{
	uint32_t slices = builder->options.slices;
	const struct range *times = &builder->times;
	if (!slices || time <= times->first)
		return 0;
	double part = (double)(time - times->first) / ((double)(times->last - times->first) + 1);
	return part < 1 ? (uint32_t)(part * slices) : slices - 1;
}

static struct pdata_error *is_wanted(const struct profile_options *options, struct sheet *sheet,
				     struct object *object, bool *ret)
{
	*ret = false;
	if (object == sheet->last_unwanted || !object)
		return NULL;
	const struct table_slot *slot = table_find(&sheet->wanted, (uintptr_t)object);
	*ret = slot && slot->value;
	if (!slot) {
		TRY(options->wants(options->context, object, ret));
		TRY(table_set(&sheet->wanted, (uintptr_t)object, *ret));
	}
	if (!*ret)
		sheet->last_unwanted = object;
	return NULL;
}

// The sample's row is the next of those waiting. It and its leaf are filled in member by member,
// since copying a struct that was just built stalls the processor.
static struct pdata_error *count_leaf(const struct profile_options *options, struct sheet *sheet,
				      const struct frame *leaf)
{
	bool wanted = true;
	if (options->wants)
		TRY(is_wanted(options, sheet, leaf->object, &wanted));
	size_t at = sheet->waiting_count;
	struct frame *waiting = &sheet->waiting_leaves[at];
	struct sheet_row *row = &sheet->waiting[at];
	if (!wanted && at && !waiting[-1].object && waiting[-1].mode == leaf->mode &&
	    row[-1].setting == row->setting) {
		row[-1].samples++;
		row[-1].period = add_saturating(row[-1].period, row->period);
		return NULL;
	}
	waiting->object = wanted ? leaf->object : NULL;
	waiting->offset = wanted ? leaf->offset : 0;
	waiting->mode = leaf->mode;
	sheet->waiting_count++;
	return sheet->waiting_count == MOST_WAITING ? count_waiting(sheet) : NULL;
}

static struct pdata_error *count_sample(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct builder *builder = context;
	struct sheet *sheet = &builder->sheets[worker];
	bool has_cpu = builder->options.by_cpu && sample->event->attr.sample_type & SAMPLE_CPU;
	struct setting setting = {
		.event = sample->event->index,
		.cpu = has_cpu ? sample->fields->cpu : -1,
		.slice = slice_of(builder, sample->fields->time),
	};
	if (sample->depth && sheet->waiting_count)
		TRY(count_waiting(sheet));
	struct sheet_row *row = &sheet->waiting[sheet->waiting_count];
	row->samples = 1;
	row->period = sample->period;
	row->thread = sample->thread;
	row->first_seen = sample->sequence;
	TRY(add_setting(sheet, &builder->options, setting, row));
	if (!sample->depth)
		return count_leaf(&builder->options, sheet, &sample->leaf);

	TRY(vector_reserve(&sheet->trace, 1 + sample->depth));
	TRY(locations_add_frames(&sheet->places, sample->frames, sample->depth,
				 sheet->trace.items + 1));
	TRY(locations_add_frames(&sheet->places, &sample->leaf, 1, sheet->trace.items));
	TRY(add_trace(sheet, 1 + sample->depth, &row->code));
	row->code |= IS_TRACE;
	return add_row(sheet, row);
}

static struct pdata_error *merge_place(struct sheet *merged, struct sheet *sheet, uint32_t place,
				       uint32_t *ret)
{
	uint32_t *known = &sheet->merged_places.items[place];
	if (!*known) {
		TRY(locations_add(&merged->places, sheet->places.locations.items[place], known));
		++*known;
	}
	*ret = *known - 1;
	return NULL;
}

static struct pdata_error *merge_trace(struct sheet *merged, struct sheet *sheet, uint32_t trace,
				       uint32_t *ret)
{
	uint32_t *known = &sheet->merged_traces.items[trace];
	if (!*known) {
		const uint32_t *places = interner_key(&sheet->traces, trace);
		size_t length = sheet->traces.keys.items[trace].size / sizeof(*places);
		TRY(vector_reserve(&merged->trace, length));
		for (size_t i = 0; i < length; i++)
			TRY(merge_place(merged, sheet, places[i], &merged->trace.items[i]));
		TRY(add_trace(merged, length, known));
		++*known;
	}
	*ret = (*known - 1) | IS_TRACE;
	return NULL;
}

static struct pdata_error *merge_row(struct builder *builder, struct sheet *sheet)
{
	struct sheet *merged = &builder->merged;
	struct sheet_row row = sheet->rows.items[sheet->merged_rows++];
	const struct setting *setting = interner_key(&sheet->settings, row.setting);
	TRY(add_setting(merged, &builder->options, *setting, &row));
	TRY(row.code & IS_TRACE ? merge_trace(merged, sheet, row.code & ~IS_TRACE, &row.code)
				: merge_place(merged, sheet, row.code, &row.code));
	return add_row(merged, &row);
}

// The sheet whose next row was seen first; NULL when none has any left.
static struct sheet *earliest_sheet(const struct builder *builder)
{
	struct sheet *earliest = NULL;
	for (struct sheet *each = builder->sheets; each < builder->sheets + builder->sheet_count;
	     each++)
		if (each->merged_rows < each->rows.count &&
		    (!earliest || each->rows.items[each->merged_rows].first_seen <
					  earliest->rows.items[earliest->merged_rows].first_seen))
			earliest = each;
	return earliest;
}

static struct pdata_error *merge_sheets(struct builder *builder)
{
	for (unsigned i = 0; i < builder->sheet_count; i++) {
		struct sheet *sheet = &builder->sheets[i];
		TRY(count_waiting(sheet));
		table_deinit(&sheet->places.by_word);
		table_deinit(&sheet->row_indexes);
		TRY(vector_resize(&sheet->merged_places, sheet->places.locations.count));
		TRY(vector_resize(&sheet->merged_traces, sheet->traces.keys.count));
	}
	for (struct sheet *sheet; (sheet = earliest_sheet(builder));)
		TRY(merge_row(builder, sheet));
	for (unsigned i = 0; i < builder->sheet_count; i++)
		sheet_deinit(&builder->sheets[i]);
	return NULL;
}

// Each trace becomes a stack. So does each location that is a sample's only frame.
static struct pdata_error *take_row(struct profile *profile, struct sheet *merged,
				    const struct sheet_row *from)
{
	const struct setting *setting = interner_key(&merged->settings, from->setting);
	struct profile_row row = {
		setting->event,		  from->thread,		 setting->cpu, setting->slice,
		.samples = from->samples, .period = from->period};
	if (from->code & IS_TRACE) {
		row.stack = from->code & ~IS_TRACE;
		row.leaf = *(const uint32_t *)interner_key(&merged->traces, row.stack);
		return vector_append(&profile->rows, row);
	}
	uint32_t *known = &merged->merged_places.items[from->code];
	if (!*known) {
		const uint32_t *leaf =
			arena_copy(&profile->arena, span_of(&from->code, sizeof(from->code)));
		if (!leaf)
			return error_no_memory();
		TRY(vector_append(&profile->stacks, (struct stack){leaf, 1}));
		*known = profile->stacks.count;
	}
	row.leaf = from->code;
	row.stack = *known - 1;
	return vector_append(&profile->rows, row);
}

static struct pdata_error *take_sheet(struct profile *profile, struct sheet *merged)
{
	profile->arena = merged->traces.arena;
	merged->traces.arena = (struct arena){0};
	vector_for_each(location, &merged->places.locations)
		TRY(vector_append(&profile->locations, *location));
	vector_for_each(trace, &merged->traces.keys)
		TRY(vector_append(&profile->stacks,
				  (struct stack){(const uint32_t *)trace->data + 1,
						 trace->size / sizeof(uint32_t) - 1}));
	TRY(vector_resize(&merged->merged_places, profile->locations.count));
	TRY(vector_reserve(&profile->rows, merged->rows.count));
	vector_for_each(row, &merged->rows)
		TRY(take_row(profile, merged, row));
	return NULL;
}

static struct pdata_error *ask_if_wanted(const void *context, const struct replayed_sample *sample)
{
	const struct profile_options *options = context;
	bool wanted;
	return options->wants(options->context, sample->leaf.object, &wanted);
}

struct pdata_error *profile_build(struct profile *profile, struct replay *replay,
				  const struct profile_options *options)
{
	*profile = (struct profile){.replay = replay};
	const struct sheet blank = {.places.merge_functions = options->merge_functions};
	AUTO(builder_deinit) struct builder builder = {.options = *options, .merged = blank};
	replay_time_range(replay, &builder.times.first, &builder.times.last);
	builder.sheets = aligned_alloc(CACHE_LINES, replay_workers(replay) * sizeof(blank));
	if (!builder.sheets)
		return error_no_memory();
	while (builder.sheet_count < replay_workers(replay))
		builder.sheets[builder.sheet_count++] = blank;

	TRY(options->wants ? replay_preload(replay, ask_if_wanted, options)
			   : replay_preload_names(replay, options->stacks));
	TRY(replay_run(replay, &(struct visitor){.stacks = options->stacks,
						 .heads_only = true,
						 .context = &builder,
						 .sample = count_sample}));
	TRY(merge_sheets(&builder));
	return take_sheet(profile, &builder.merged);
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->locations);
	vector_deinit(&profile->stacks);
	vector_deinit(&profile->rows);
	arena_deinit(&profile->arena);
}
