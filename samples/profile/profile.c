// Each worker counts its samples in a sheet of its own. The sheets are then merged in the order
// in which their rows were first seen, so the profile is what one worker would have made.
#include "samples/profile/profile.h"

#include "format/base/interner.h"
#include "samples/profile/places.h"

// Of a row. `stack` is NO_STACK where that is only the leaf.
struct row_key {
	uint32_t event, thread;
	int32_t cpu;
	uint32_t slice, leaf, stack;
};

#define NO_STACK UINT32_MAX

struct sheet_row {
	const struct thread *thread;
	uint64_t first_seen;
	uint64_t samples, period;
};

struct sheet {
	_Alignas(128) struct places places;
	struct interner stacks, row_keys;
	VECTOR(struct sheet_row) rows;
	index_vector stack;

	// While merging: the profile's index for each of these, plus 1; 0 if it has none yet.
	index_vector merged_places, merged_stacks;
	size_t merged_rows;
};

struct builder {
	struct profile *profile;
	struct profile_options options;
	struct range times;
	struct sheet *sheets;
	unsigned sheet_count;
	struct sheet merged; // Has no rows; they go straight into the profile.
};

bool location_address(const struct location *location, uint64_t *ret)
{
	return location->object &&
	       object_address(location->object, location->offset - location->is_return, ret);
}

const struct symbol *location_symbol(const struct location *location)
{
	uint64_t address;
	if (!location_address(location, &address))
		return NULL;
	const struct symbol *symbol = object_symbol(location->object, address);
	// A signal's trampoline is returned to without having called anything.
	return symbol || !location->is_return ? symbol
					      : object_symbol(location->object, address + 1);
}

static void sheet_deinit(struct sheet *sheet)
{
	places_deinit(&sheet->places);
	interner_deinit(&sheet->stacks);
	interner_deinit(&sheet->row_keys);
	vector_deinit(&sheet->rows);
	vector_deinit(&sheet->stack);
	vector_deinit(&sheet->merged_places);
	vector_deinit(&sheet->merged_stacks);
	memset(sheet, 0, sizeof(*sheet));
}

static void builder_deinit(struct builder *builder)
{
	for (unsigned i = 0; i < builder->sheet_count; i++)
		sheet_deinit(&builder->sheets[i]);
	free(builder->sheets);
	sheet_deinit(&builder->merged);
}

static struct pdata_error *intern_stack(struct sheet *sheet, size_t depth, uint32_t *ret)
{
	return interner_add(&sheet->stacks, span_of(sheet->stack.items, depth * sizeof(uint32_t)),
			    ret);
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

static struct pdata_error *count_sample(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct builder *builder = context;
	struct sheet *sheet = &builder->sheets[worker];
	bool has_cpu = builder->options.by_cpu && sample->event->attr.sample_type & SAMPLE_CPU;
	struct row_key key = {
		.event = sample->event->index,
		.thread = sample->thread->index,
		.cpu = has_cpu ? sample->fields->cpu : -1,
		.slice = slice_of(builder, sample->fields->time),
		.stack = NO_STACK,
	};
	TRY(places_add(&sheet->places, frame_location(&sample->leaf), &key.leaf));
	if (sample->depth) {
		TRY(vector_reserve(&sheet->stack, sample->depth));
		for (size_t i = 0; i < sample->depth; i++)
			TRY(places_add(&sheet->places, frame_location(&sample->frames[i]),
				       &sheet->stack.items[i]));
		TRY(intern_stack(sheet, sample->depth, &key.stack));
	}

	uint32_t index;
	TRY(interner_add(&sheet->row_keys, span_of(&key, sizeof(key)), &index));
	if (index == sheet->rows.count)
		TRY(vector_append(&sheet->rows,
				  (struct sheet_row){sample->thread, sample->sequence}));
	struct sheet_row *row = &sheet->rows.items[index];
	row->samples++;
	row->period = add_saturating(row->period, sample->period);
	return NULL;
}

static struct pdata_error *merge_place(struct sheet *merged, struct sheet *sheet, uint32_t place,
				       uint32_t *ret)
{
	uint32_t *known = &sheet->merged_places.items[place];
	if (!*known) {
		TRY(places_add(&merged->places, sheet->places.locations.items[place], known));
		++*known;
	}
	*ret = *known - 1;
	return NULL;
}

// Turn the key's leaf and stack from the sheet's into the profile's.
static struct pdata_error *merge_key(struct sheet *merged, struct sheet *sheet, struct row_key *key)
{
	TRY(merge_place(merged, sheet, key->leaf, &key->leaf));
	if (key->stack == NO_STACK)
		return interner_add(&merged->stacks, span_of(&key->leaf, sizeof(key->leaf)),
				    &key->stack);
	uint32_t *known = &sheet->merged_stacks.items[key->stack];
	if (!*known) {
		const uint32_t *places = interner_key(&sheet->stacks, key->stack);
		size_t depth = sheet->stacks.keys.items[key->stack].size / sizeof(*places);
		TRY(vector_reserve(&merged->stack, depth));
		for (size_t i = 0; i < depth; i++)
			TRY(merge_place(merged, sheet, places[i], &merged->stack.items[i]));
		TRY(intern_stack(merged, depth, known));
		++*known;
	}
	key->stack = *known - 1;
	return NULL;
}

static struct pdata_error *merge_row(struct builder *builder, struct sheet *sheet)
{
	struct profile *profile = builder->profile;
	const struct sheet_row *row = &sheet->rows.items[sheet->merged_rows];
	struct row_key key =
		*(struct row_key *)interner_key(&sheet->row_keys, sheet->merged_rows++);
	TRY(merge_key(&builder->merged, sheet, &key));

	uint32_t index;
	TRY(interner_add(&builder->merged.row_keys, span_of(&key, sizeof(key)), &index));
	if (index == profile->rows.count)
		TRY(vector_append(&profile->rows,
				  (struct profile_row){key.event, row->thread, key.cpu, key.slice,
						       key.leaf, key.stack}));
	struct profile_row *sum = &profile->rows.items[index];
	sum->samples += row->samples;
	sum->period = add_saturating(sum->period, row->period);
	return NULL;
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
		TRY(vector_resize(&sheet->merged_places, sheet->places.locations.count));
		TRY(vector_resize(&sheet->merged_stacks, sheet->stacks.keys.count));
	}
	for (struct sheet *sheet; (sheet = earliest_sheet(builder));)
		TRY(merge_row(builder, sheet));

	struct profile *profile = builder->profile;
	struct sheet *merged = &builder->merged;
	vector_for_each(location, &merged->places.locations)
		TRY(vector_append(&profile->locations, *location));
	vector_for_each(key, &merged->stacks.keys)
		TRY(vector_append(&profile->stacks, (struct stack){(const void *)key->data,
								   key->size / sizeof(uint32_t)}));
	profile->arena = merged->stacks.arena;
	merged->stacks.arena = (struct arena){0};
	return NULL;
}

struct pdata_error *profile_build(struct profile *profile, struct replay *replay,
				  const struct profile_options *options)
{
	*profile = (struct profile){.replay = replay};
	AUTO(builder_deinit) struct builder builder = {.profile = profile, .options = *options};
	replay_time_range(replay, &builder.times.first, &builder.times.last);
	size_t size = replay_workers(replay) * sizeof(struct sheet);
	builder.sheets = aligned_alloc(_Alignof(struct sheet), size);
	if (!builder.sheets)
		return error_no_memory();
	memset(builder.sheets, 0, size);
	builder.sheet_count = replay_workers(replay);

	TRY(replay_run(replay, &(struct visitor){.stacks = options->stacks,
						 .context = &builder,
						 .sample = count_sample}));
	return merge_sheets(&builder);
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->locations);
	vector_deinit(&profile->stacks);
	vector_deinit(&profile->rows);
	arena_deinit(&profile->arena);
}
