#include "samples/waits/marks.h"

#include "samples/replay/batch.h"
#include "samples/replay/skim.h"
#include "samples/waits/merge.h"

struct marking {
	struct replay *replay;
	const struct recording *recording;
	const struct mark_reading *reading;
	uint64_t visited_types;
	struct merge merge;
};

// A worker at one passage.
struct marker {
	const struct marking *marking;
	unsigned worker;
	const struct passage *passage;
	struct buffer *out;
	struct record record;
	size_t run_start;   // In `out`; SIZE_MAX before the first run.
	uint64_t last_time; // Of that run.
};

bool recipe_add(struct mark_recipe *recipe, const struct trace_format *format,
		const struct trace_field *field)
{
	if (field->place != TRACE_FIXED || field->kind == TRACE_TEXT ||
	    field->kind == TRACE_BYTES || !field->item_size || field->size < field->item_size)
		return false;
	recipe->order = format->order;
	for (uint32_t i = 0;
	     i < field->size / field->item_size && recipe->value_count < MOST_MARK_VALUES; i++) {
		uint32_t offset = field->offset + i * field->item_size;
		recipe->values[recipe->value_count++] =
			(struct payload_integer){offset, field->item_size, field->is_signed};
		recipe->payload_size = MAX(recipe->payload_size, offset + field->item_size);
	}
	return true;
}

bool recipe_add_field(struct mark_recipe *recipe, const struct trace_format *format,
		      const char *name)
{
	vector_for_each(field, &format->fields)
		if (span_is(field->name, name))
			return field->size == field->item_size && recipe_add(recipe, format, field);
	return false;
}

static void end_run(struct marker *marker)
{
	if (marker->run_start == SIZE_MAX || marker->out->failed)
		return;
	struct run_header *header = (struct run_header *)(marker->out->data + marker->run_start);
	header->size = marker->out->size - marker->run_start - sizeof(*header);
}

static void start_run(struct marker *marker)
{
	const struct passage *passage = marker->passage;
	end_run(marker);
	marker->run_start = marker->out->size;
	struct run_header header = {passage->first_time,
				    passage->position +
					    (marker->record.bytes.data - passage->bytes.data)};
	buffer_put(marker->out, &header, sizeof(header));
}

// Add a mark with room for its values and frames. NULL when memory runs out.
static inline struct mark *add_mark(struct marker *marker, enum mark_role role, uint64_t time,
				    size_t values, size_t frames)
{
	if (unlikely(time < marker->last_time || marker->run_start == SIZE_MAX))
		start_run(marker);
	marker->last_time = time;
	size_t size = sizeof(struct mark) + values * sizeof(uint64_t) +
		      ALIGN_UP(frames * sizeof(struct frame), sizeof(uint64_t));
	struct mark *mark = (struct mark *)buffer_extend(marker->out, size);
	if (likely(mark))
		*mark = (struct mark){time, .size = size, .role = role, .value_count = values,
				      .has_frames = frames};
	return mark;
}

static inline void read_values(const struct mark_recipe *recipe, const uint8_t *payload,
			       enum byte_order order, uint64_t *restrict ret)
{
	for (unsigned i = 0, count = recipe->value_count; i < count; i++) {
		struct payload_integer integer = recipe->values[i];
		const uint8_t *at = payload + integer.offset;
		if (likely(integer.size == 8)) {
			ret[i] = load_u64(at, order);
			continue;
		}
		uint64_t value = integer.size == 4 ? load_u32(at, order)
						   : load_uint(at, integer.size, order);
		ret[i] = integer.is_signed ? (uint64_t)sign_extend(value, 8 * integer.size) : value;
	}
}

static struct pdata_error *mark_resolved(struct marker *marker, const struct mark_recipe *recipe,
					 bool stacks)
{
	const struct replayed_sample *sample;
	TRY(skim_resolve(marker->marking->replay, marker->worker, marker->passage, &marker->record,
			 stacks, &sample));
	if (!sample || sample->fields->raw.size < recipe->payload_size)
		return NULL;
	struct mark *mark = add_mark(marker, recipe->role, sample->fields->time,
				     recipe->value_count + recipe->keeps_sample,
				     stacks || recipe->keeps_sample ? 1 + sample->depth : 0);
	if (!mark)
		return error_no_memory();
	mark->tid = sample->fields->tid;
	mark->cpu = sample->event->plan.cpu ? sample->fields->cpu : -1;
	mark->truncated = sample->truncated;
	read_values(recipe, sample->fields->raw.data, recipe->order, mark->values);
	if (recipe->keeps_sample)
		mark->values[0] = sample->period;
	struct frame *frames = (struct frame *)(mark->values + mark->value_count);
	if (mark->has_frames)
		frames[0] = sample->leaf;
	if (sample->depth)
		memcpy(frames + 1, sample->frames, sample->depth * sizeof(*frames));
	return NULL;
}

// Where the payload of a usual sample lies, given that it is to hold so many bytes; or NULL.
static inline const uint8_t *find_payload(const struct event *event, struct span bytes,
					  enum byte_order order, size_t needed)
{
	const struct sample_plan *plan = &event->plan;
	struct cursor cursor = cursor_over(bytes, order);
	const uint8_t *head = cursor_take(&cursor, plan->fixed_size, 1);
	if (!head || !plan->pid || !plan->time || event->attr.sample_type & SAMPLE_READ)
		return NULL;
	if (!needed)
		return head;
	if (plan->callchain_next && !cursor_take(&cursor, cursor_u64(&cursor), sizeof(uint64_t)))
		return NULL;
	uint32_t size = cursor_u32(&cursor);
	return size >= needed ? cursor_take(&cursor, size, 1) : NULL;
}

__attribute__((always_inline)) static inline struct pdata_error *
mark_sample(struct marker *marker, const struct event *event, enum byte_order order)
{
	static const struct mark_recipe bystander = {MARK_BYSTANDER};
	const struct mark_reading *reading = marker->marking->reading;
	// The resolver tells of a sample that belongs to no event.
	const struct mark_recipe *recipe =
		reading->recipes && event ? &reading->recipes[event->index] : &bystander;
	if (!recipe->role)
		return NULL;
	struct span bytes = marker->record.bytes;
	bool stacks = reading->stacks && recipe->keeps_stack;
	bool is_usual = event && !stacks && !recipe->keeps_sample &&
			(recipe->order == order || !recipe->value_count);
	const uint8_t *payload =
		is_usual ? find_payload(event, bytes, order, recipe->payload_size) : NULL;
	if (!payload)
		return mark_resolved(marker, recipe, stacks);

	const struct sample_plan *plan = &event->plan;
	struct mark *mark = add_mark(marker, recipe->role, load_u64(bytes.data + plan->time, order),
				     recipe->value_count, 0);
	if (unlikely(!mark))
		return error_no_memory();
	mark->tid = (int32_t)load_u32(bytes.data + plan->pid + 4, order);
	mark->cpu = plan->cpu ? (int32_t)load_u32(bytes.data + plan->cpu, order) : -1;
	read_values(recipe, payload, order, mark->values);
	return NULL;
}

// The visitor writes in the worker, and what it wrote takes its place among the marks.
static struct pdata_error *mark_output(struct marker *marker, const struct event *event,
				       const struct sample_id *id)
{
	const struct visitor *visitor = marker->marking->reading->visitor;
	struct buffer *out = marker->out;
	struct mark *mark = add_mark(marker, MARK_OUTPUT, id->time, 1, 0);
	if (!mark)
		return error_no_memory();
	size_t start = (uint8_t *)mark - out->data, text_start = out->size;
	struct replayed_record record = {&marker->record, event, *id, id->time,
					 replay_thread(marker->marking->replay, id->tid, id->time)};
	TRY(visitor->record(visitor->context, marker->worker, &record, out));
	size_t length = out->size - text_start;
	buffer_fill(out, 0, -length % sizeof(uint64_t));
	TRY(buffer_check(out));
	mark = (struct mark *)(out->data + start);
	mark->size = out->size - start;
	mark->values[0] = length;
	return NULL;
}

union side_record {
	struct task_record task;
	struct comm_record comm;
	struct mmap2_record map;
	struct lost_record lost;
	struct switch_record change;
};

// Gives the role. *tid is at first that of the thread that wrote the record.
static enum mark_role read_record(const struct record *record, const union side_record *as,
				  int32_t *tid, uint64_t *value)
{
	switch (record->type) {
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		*value = record->misc | (record->type == RECORD_SWITCH ? 0 : SWITCH_IS_CPU_WIDE);
		return MARK_SWITCH_RECORD;
	case RECORD_COMM:
		*tid = as->comm.tid;
		return record->misc & MISC_COMM_EXEC ? MARK_EXEC : MARK_RENAME;
	case RECORD_FORK:
		*tid = as->task.tid;
		*value = (uint32_t)as->task.ppid;
		return record->misc & MISC_FORK_EXEC ? MARK_NONE : MARK_FORK;
	case RECORD_EXIT:
		*tid = as->task.tid;
		return MARK_EXIT;
	case RECORD_MMAP2:
		*tid = as->map.pid;
		return as->map.start <= UINT32_MAX && span_is(as->map.filename, "[vdso]")
			       ? MARK_32_BIT
			       : MARK_NONE;
	default:
		return MARK_LOST;
	}
}

static struct pdata_error *mark_record(struct marker *marker, const struct event *event)
{
	const struct marking *marking = marker->marking;
	const struct record *record = &marker->record;
	bool is_marked = marking->reading->record_types & BIT(record->type);
	union side_record as = {0};
	struct sample_id id = {0};
	struct pdata_error *damage =
		record_decode(marking->recording, record, is_marked ? &as : NULL, &id);
	if (damage || !event)
		return skim_tolerate(marking->replay, record, damage);
	if (marking->visited_types & BIT(record->type))
		TRY(mark_output(marker, event, &id));

	uint64_t value = 0;
	enum mark_role role = is_marked ? read_record(record, &as, &id.tid, &value) : MARK_NONE;
	if (!role)
		return NULL;
	struct mark *mark = add_mark(marker, role, id.time, 1, 0);
	if (!mark)
		return error_no_memory();
	mark->tid = id.tid;
	mark->cpu = event->plan.cpu ? id.cpu : -1;
	mark->values[0] = value;
	return NULL;
}

// Inlined once for each byte order, so that no load has to ask.
__attribute__((always_inline)) static inline struct pdata_error *mark_records(struct marker *marker,
									      enum byte_order order)
{
	const struct marking *marking = marker->marking;
	uint64_t types = marking->reading->record_types | marking->visited_types;
	struct record *record = &marker->record;
	for (size_t at = 0; passage_next(marker->passage, order, &at, record);) {
		if (likely(record->type == RECORD_SAMPLE))
			TRY(mark_sample(marker, record_event_quickly(marking->recording, record),
					order));
		else if (record->type < RECORD_FIRST_USER_TYPE && types & BIT(record->type))
			TRY(mark_record(marker, record_event(marking->recording, record)));
	}
	return NULL;
}

static struct pdata_error *mark_passage(void *context, unsigned worker,
					const struct passage *passage, struct buffer *out)
{
	struct marker marker = {context, worker, passage, out, .run_start = SIZE_MAX};
	TRY(marker.marking->recording->order == ORDER_LITTLE ? mark_records(&marker, ORDER_LITTLE)
							     : mark_records(&marker, ORDER_BIG));
	end_run(&marker);
	return NULL;
}

static struct pdata_error *merge_runs(void *context, struct span runs)
{
	return merge_add(&((struct marking *)context)->merge, runs);
}

static void marking_deinit(struct marking *marking)
{
	merge_deinit(&marking->merge);
}

struct pdata_error *marks_read(struct replay *replay, const struct mark_reading *reading)
{
	AUTO(marking_deinit)
	struct marking marking = {replay,
				  replay_recording(replay),
				  reading,
				  reading->visitor ? reading->visitor->side_types : 0,
				  {reading->take, reading->context}};
	uint64_t types = BIT(RECORD_SAMPLE) | reading->record_types | marking.visited_types;
	TRY(replay_skim(replay, &(struct skimmer){types, &marking, mark_passage, merge_runs}));
	return merge_finish(&marking.merge);
}
