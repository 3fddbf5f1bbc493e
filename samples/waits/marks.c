#include "samples/waits/marks.h"

struct marker {
	const struct mark_reading *reading;
	const struct recording *recording;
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

// NULL when memory runs out, which the buffer remembers.
static inline struct mark *add_mark(struct buffer *out, enum mark_role role, size_t values,
				    size_t frames)
{
	size_t size = ALIGN_UP(sizeof(struct mark) + values * sizeof(uint64_t) +
				       frames * sizeof(struct frame),
			       sizeof(uint64_t));
	struct mark *mark = (struct mark *)buffer_extend(out, size);
	if (mark)
		*mark = (struct mark){
			.size = size, .frame_count = frames, .role = role, .value_count = values};
	return mark;
}

static struct pdata_error *mark_sample(void *context, unsigned worker,
				       const struct replayed_sample *sample, struct buffer *out)
{
	static const struct mark_recipe bystander = {MARK_BYSTANDER};
	const struct mark_reading *reading = ((const struct marker *)context)->reading;
	const struct mark_recipe *recipe =
		reading->recipes ? &reading->recipes[sample->event->index] : &bystander;
	const struct sample *fields = sample->fields;
	if (!recipe->role || fields->raw.size < recipe->payload_size)
		return NULL;

	struct mark *mark = add_mark(out, recipe->role, recipe->value_count + recipe->keeps_period,
				     recipe->keeps_stack ? 1 + sample->depth : 0);
	if (!mark)
		return error_no_memory();
	mark->time = fields->time;
	mark->thread = sample->thread;
	mark->tid = fields->tid;
	mark->cpu = sample->event->plan.cpu ? fields->cpu : -1;
	for (unsigned i = 0; i < recipe->value_count; i++) {
		const struct payload_integer *integer = &recipe->values[i];
		uint64_t value =
			load_uint(fields->raw.data + integer->offset, integer->size, recipe->order);
		mark->values[i] = integer->is_signed
					  ? (uint64_t)sign_extend(value, 8 * integer->size)
					  : value;
	}
	if (recipe->keeps_period)
		mark->values[0] = sample->period;
	if (recipe->keeps_stack) {
		struct frame *frames = (struct frame *)(mark->values + mark->value_count);
		frames[0] = sample->leaf;
		if (sample->depth)
			memcpy(frames + 1, sample->frames, sample->depth * sizeof(*frames));
		mark->truncated = sample->truncated;
	}
	return NULL;
}

// The visitor writes in the worker, and what it wrote takes its place among the marks.
static struct pdata_error *mark_output(const struct visitor *visitor, unsigned worker,
				       const struct replayed_record *record, struct buffer *out)
{
	size_t start = out->size;
	if (!add_mark(out, MARK_OUTPUT, 1, 0))
		return error_no_memory();
	size_t text_start = out->size;
	TRY(visitor->record(visitor->context, worker, record, out));
	size_t length = out->size - text_start;
	buffer_fill(out, 0, -length % sizeof(uint64_t));
	TRY(buffer_check(out));
	struct mark *mark = (struct mark *)(out->data + start);
	mark->size = out->size - start;
	mark->values[0] = length;
	return NULL;
}

// Gives the record's role, and changes *tid if the record is about another thread than its writer.
static enum mark_role read_record(const struct recording *recording, const struct record *record,
				  int32_t *tid)
{
	union {
		struct task_record task;
		struct mmap2_record map;
	} as;
	switch (record->type) {
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return MARK_SWITCH_RECORD;
	case RECORD_LOST:
	case RECORD_LOST_SAMPLES:
		return MARK_LOST;
	case RECORD_COMM:
		return record->misc & MISC_COMM_EXEC ? MARK_EXEC : MARK_NONE;
	default:
		break;
	}
	// The first pass has told of any damage.
	AUTO(error_guard) struct pdata_error *damage = record_decode(recording, record, &as, NULL);
	if (damage)
		return MARK_NONE;
	if (record->type == RECORD_MMAP2) {
		*tid = as.map.pid;
		bool is_low = as.map.start <= UINT32_MAX;
		return is_low && span_is(as.map.filename, "[vdso]") ? MARK_32_BIT : MARK_NONE;
	}
	*tid = as.task.tid;
	if (record->type == RECORD_EXIT)
		return MARK_EXIT;
	return record->misc & MISC_FORK_EXEC ? MARK_NONE : MARK_FORK;
}

static struct pdata_error *mark_record(void *context, unsigned worker,
				       const struct replayed_record *record, struct buffer *out)
{
	const struct marker *marker = context;
	const struct mark_reading *reading = marker->reading;
	uint32_t type = record->record->type;
	if (reading->visitor && reading->visitor->side_types & BIT(type))
		TRY(mark_output(reading->visitor, worker, record, out));
	int32_t tid = record->id.tid;
	enum mark_role role = reading->record_types & BIT(type)
				      ? read_record(marker->recording, record->record, &tid)
				      : MARK_NONE;
	if (!role)
		return NULL;
	struct mark *mark = add_mark(out, role, 1, 0);
	if (!mark)
		return error_no_memory();
	mark->time = record->id.time;
	mark->thread = record->thread;
	mark->tid = tid;
	mark->cpu = record->event->plan.cpu ? record->id.cpu : -1;
	mark->misc = record->record->misc;
	mark->values[0] = type == RECORD_SWITCH_CPU_WIDE;
	return NULL;
}

static struct pdata_error *pass_marks(void *context, struct span bytes)
{
	const struct mark_reading *reading = ((const struct marker *)context)->reading;
	return reading->take(reading->context, bytes);
}

struct pdata_error *marks_read(struct stage *stage, const struct mark_reading *reading)
{
	struct marker marker = {reading, replay_recording(stage->replay)};
	struct visitor marking = {
		.in_order = true,
		.stacks = reading->stacks,
		.side_types = reading->record_types |
			      (reading->visitor ? reading->visitor->side_types : 0),
		.context = &marker,
		.sample = mark_sample,
		.record = mark_record,
		.emit = pass_marks,
	};
	return stage_run_source(stage, &marking);
}
