#include "samples/memory/access.h"

#include "samples/memory/data_source.h"
#include "samples/replay/locating_stage.h"

static bool samples_accesses(const struct event *event)
{
	return event->attr.sample_type & SAMPLE_DATA_SRC && event->attr.sample_type & SAMPLE_ADDR;
}

struct pdata_error *recording_check_accesses(const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if (samples_accesses(*event))
			return NULL;
	return error_remedy(error_new(ERROR_NOT_FOUND,
				      "%s: no event samples data addresses and their sources",
				      recording->name),
			    MEMORY_REMEDY);
}

static struct pdata_error *weigh_sample(struct locating_worker *worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	static const unsigned operations[] = {0, OPERATION_LOAD, OPERATION_STORE};
	unsigned wanted = operations[replay_stages(worker->replay)->access_type];
	if (!samples_accesses(sample->event) ||
	    (wanted && !(data_source_decode(sample->fields->data_src).operation & wanted)))
		return NULL;
	struct replayed_sample made = *sample;
	made.period = sample_weight(sample->fields) ?: 1;
	return locating_worker_give(worker, &made, out);
}

struct pdata_error *access_stage_add(struct replay *replay)
{
	TRY(recording_check_accesses(replay_recording(replay)));
	return locating_stage_add(replay, weigh_sample, false);
}
