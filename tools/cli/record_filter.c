#include "tools/cli/record_filter.h"

bool record_filter_rewinds(const struct selection *selection)
{
	return selection->comms || selection_needs_names(selection) ||
	       (selection->time && strchr(selection->time, '%'));
}

struct pdata_error *record_filter_init(struct record_filter *filter, struct reader *reader,
				       const struct input_settings *settings)
{
	const struct selection *selection = &settings->selection;
	filter->recording = reader_recording(reader);
	filter->active = selection_is_active(selection);
	if (!record_filter_rewinds(selection)) {
		filter->selector = &filter->own;
		return selector_init(&filter->own, selection, filter->recording, NULL);
	}
	struct replay_options options = input_replay_options(settings, reader);
	TRY(reader_rewind(reader));
	TRY(replay_open(reader, &options, &filter->replay));
	filter->selector = replay_selector(filter->replay);
	return reader_rewind(reader);
}

void record_filter_deinit(struct record_filter *filter)
{
	selector_deinit(&filter->own);
	if (filter->replay)
		replay_close(filter->replay);
}

static bool takes_place(const struct record_filter *filter, const struct event *event,
			const struct sample_id *id)
{
	if (!selector_takes(filter->selector, event, id->pid, id->tid, id->cpu, id->time))
		return false;
	if (!filter->selector->comms)
		return true;
	const struct thread *thread = replay_thread(filter->replay, id->tid, id->time);
	return thread && selector_takes_comm(filter->selector, thread->comm);
}

// A sample that reads its group stands for every member.
static bool takes_sample(const struct record_filter *filter, const struct event *event,
			 const struct sample_id *id)
{
	if (takes_place(filter, event, id))
		return true;
	if (!(event->attr.sample_type & SAMPLE_READ) || !(event->attr.read_format & READ_GROUP))
		return false;
	vector_for_each(member, &filter->recording->events) {
		if ((*member)->leader == event->index && takes_place(filter, *member, id))
			return true;
	}
	return false;
}

// The trailer of a record that the recorder made up is zero.
static void take_own_ids(layout_fn *layout, const void *value, struct sample_id *id)
{
	for (size_t i = 0; i < layout()->field_count; i++) {
		const struct field *field = &layout()->fields[i];
		if (strcmp(field->name, "pid") == 0)
			id->pid = (int32_t)field_integer(field, value);
		else if (strcmp(field->name, "tid") == 0)
			id->tid = (int32_t)field_integer(field, value);
	}
}

struct pdata_error *record_filter_takes(const struct record_filter *filter,
					const struct record *record, bool *ret, uint64_t *time)
{
	*ret = !filter->active;
	*time = 0;
	layout_fn *layout = record_type_layout(record->type);
	if (!filter->active || !layout || record->type >= RECORD_FIRST_USER_TYPE)
		return NULL;

	const struct event *event;
	struct sample_id id = {0};
	if (record->type == RECORD_SAMPLE) {
		struct sample sample;
		TRY(sample_decode(filter->recording, record, &sample, &event));
		id = (struct sample_id){.pid = sample.pid,
					.tid = sample.tid,
					.cpu = sample.cpu,
					.time = sample.time};
		*ret = takes_sample(filter, event, &id);
		if (*ret && filter->replay &&
		    selection_needs_names(replay_selection(filter->replay))) {
			const struct replayed_sample *taken;
			TRY(replay_resolve(filter->replay, record, false, &taken));
			*ret = taken;
		}
	} else {
		union any_value value;
		TRY(record_decode(filter->recording, record, &value, &id));
		take_own_ids(layout, &value, &id);
		event = record_event(filter->recording, record);
		*ret = event && takes_place(filter, event, &id);
	}
	*time = id.time;
	return NULL;
}
