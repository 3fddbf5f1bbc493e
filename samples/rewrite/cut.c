#include "samples/rewrite/cut.h"

#include "readers/container/walk.h"

struct pdata_error *cut_keeps(const struct cut *cut, const struct record *record, bool *ret)
{
	*ret = !cut->takes || (record->type != RECORD_SAMPLE && record->type != RECORD_SWITCH &&
			       record->type != RECORD_SWITCH_CPU_WIDE);
	return *ret ? NULL : cut->takes(cut->selection, record, ret, &(uint64_t){0});
}

struct measure {
	const struct cut *cut;
	struct sample_time_feature times;
};

static struct pdata_error *measure_record(void *context, const struct record *record)
{
	struct measure *measure = context;
	bool taken = false;
	uint64_t time;
	if (record->type == RECORD_SAMPLE)
		TRY(error_forgive(
			measure->cut->takes(measure->cut->selection, record, &taken, &time)));
	if (taken) {
		measure->times.first = MIN(measure->times.first, time);
		measure->times.last = MAX(measure->times.last, time);
	}
	return NULL;
}

struct pdata_error *cut_measure(const struct cut *cut, struct reader *reader,
				struct recording *output, bool *has_samples)
{
	struct measure measure = {cut, {.first = UINT64_MAX}};
	TRY(walk_records(reader, measure_record, &measure));
	*has_samples = measure.times.first <= measure.times.last;
	if (!*has_samples)
		measure.times.first = 0;
	if (!output->features[FEATURE_SAMPLE_TIME].present)
		return NULL;
	return feature_encode(output, FEATURE_SAMPLE_TIME, &measure.times);
}
