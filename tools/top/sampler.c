#include "tools/top/sampler.h"

// How many objects and sections a replay may gain before it is bloated, at the least.
enum {
	ALLOWED_GROWTH = 1000
};

static struct pdata_error *put_records(void *context, struct span records)
{
	struct sampler *sampler = context;
	TRY(live_notice(sampler->live, records));
	while (records.size) {
		struct record record = record_at(records.data, ORDER_HOST);
		TRY(replay_push(sampler->replay, &record));
		records = span_slice(records, record.bytes.size, UINT64_MAX);
	}
	return NULL;
}

static struct pdata_error *put_record(void *context, const struct record *record)
{
	struct sampler *sampler = context;
	return replay_push(sampler->replay, record);
}

static struct pdata_error *add_feature(void *context, unsigned bit, struct span bytes)
{
	struct sampler *sampler = context;
	return recording_merge_feature(&sampler->recording, bit, bytes);
}

static struct pdata_error *add_section(void *context, uint32_t kind, struct span bytes)
{
	struct sampler *sampler = context;
	return recording_add_section(&sampler->recording, kind, bytes);
}

static struct capture_sink sink_of(struct sampler *sampler)
{
	return (struct capture_sink){sampler, put_records, put_record, add_feature, add_section};
}

static struct pdata_error *count_sample(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	struct sampler *sampler = context;
	struct visitor counter = profiler_visitor(sampler->fresh);
	sampler->arriving.items[sample->event->index]++;
	return counter.sample(counter.context, worker, sample, out);
}

static struct pdata_error *advance(struct sampler *sampler)
{
	struct visitor visitor = profiler_visitor(sampler->fresh);
	visitor.context = sampler;
	visitor.sample = count_sample;
	return replay_advance(sampler->replay, &visitor);
}

static void stop_counting(struct sampler *sampler)
{
	profiler_guard(&sampler->fresh);
	sampler->fresh = NULL;
	profile_deinit(&sampler->shown);
	query_plan_deinit(&sampler->plan);
}

// Threads and addresses are always told apart, for zooms and for code.
static struct pdata_error *start_counting(struct sampler *sampler)
{
	AUTO(result_deinit) struct result result = {sampler->query};
	result.query.by_thread = result.query.addresses = true;
	stop_counting(sampler);
	sampler->shown = (struct profile){.replay = sampler->replay};
	TRY(result_plan(&result, sampler->replay, &sampler->plan));
	return profiler_create(sampler->replay, &sampler->plan.options, &sampler->fresh);
}

static size_t size_of(const struct sampler *sampler)
{
	return objects_count(replay_objects(sampler->replay)) + sampler->recording.sections.count +
	       sampler->jit_growth;
}

struct pdata_error *sampler_start(struct sampler *sampler)
{
	struct capture_sink sink = sink_of(sampler);
	struct replay_options options = sampler->options;
	TRY(recording_copy(&sampler->recording, session_recording(sampler->session)));
	TRY(live_create(&sampler->live));
	live_connect(sampler->live, &options.objects);
	TRY(replay_open_live(&sampler->recording, &options, &sampler->replay));
	TRY(vector_resize(&sampler->arrived, sampler->recording.events.count));
	TRY(vector_resize(&sampler->arriving, sampler->recording.events.count));
	TRY(start_counting(sampler));
	TRY(session_describe(sampler->session, &sink));
	TRY(advance(sampler));
	TRY(advance(sampler));
	sampler->first_size = size_of(sampler);
	return NULL;
}

void sampler_deinit(struct sampler *sampler)
{
	stop_counting(sampler);
	vector_deinit(&sampler->arrived);
	vector_deinit(&sampler->arriving);
	replay_guard(&sampler->replay);
	live_guard(&sampler->live);
	recording_deinit(&sampler->recording);
	sampler->replay = NULL;
	sampler->live = NULL;
	sampler->jit_growth = 0;
	sampler->recording = (struct recording){0};
}

struct pdata_error *sampler_pump(struct sampler *sampler)
{
	struct capture_sink sink = sink_of(sampler);
	TRY(session_drain(sampler->session, &sink));
	return advance(sampler);
}

struct pdata_error *sampler_merge(struct sampler *sampler, double kept)
{
	TRY(profiler_add_decayed(sampler->fresh, &sampler->shown, kept, sampler->merges++));
	AUTO(profile_deinit) struct profile earlier = sampler->shown;
	TRY(profiler_finish(sampler->fresh, &sampler->shown));
	profiler_destroy(HAND_OVER(sampler->fresh));
	TRY(profiler_create(sampler->replay, &sampler->plan.options, &sampler->fresh));
	for (size_t i = 0; i < sampler->arrived.count; i++) {
		sampler->arrived.items[i] = sampler->arriving.items[i];
		sampler->arriving.items[i] = 0;
	}
	return live_update_generated(sampler->live, replay_objects(sampler->replay),
				     &sampler->jit_growth);
}

struct pdata_error *sampler_count(struct sampler *sampler, struct result *result)
{
	AUTO(query_plan_deinit) struct query_plan plan = {0};
	TRY(result_plan(result, sampler->replay, &plan));
	if (plan.measured.count)
		return error_remedy(
			error_new(ERROR_USAGE, "top measures no fields, since they cannot decay"),
			"Record with `pdata capture`, and use `pdata report`.");
	if ((plan.keys.count || sampler->plan.keys.count) &&
	    strcmp(result->query.keys, sampler->query.keys) != 0) {
		sampler->query = result->query;
		TRY(start_counting(sampler));
	}
	return result_add_profile(result, &sampler->shown);
}

bool sampler_is_bloated(const struct sampler *sampler)
{
	return size_of(sampler) > sampler->first_size + MAX(sampler->first_size, ALLOWED_GROWTH);
}

struct pdata_error *sampler_restart(struct sampler *sampler)
{
	sampler_deinit(sampler);
	return sampler_start(sampler);
}
