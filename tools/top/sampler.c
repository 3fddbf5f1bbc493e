#include "tools/top/sampler.h"

// How many objects and sections a replay may gain before it is bloated, at the least.
enum {
	ALLOWED_GROWTH = 1000
};

#define JIT_BYTES_PER_OBJECT KIB(64)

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
	return heat_add(&sampler->fresh, sample);
}

static struct pdata_error *advance(struct sampler *sampler)
{
	return replay_advance(sampler->replay,
			      &(struct visitor){.context = sampler, .sample = count_sample});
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
	TRY(session_describe(sampler->session, &sink));
	TRY(advance(sampler));
	TRY(advance(sampler));
	sampler->first_size = size_of(sampler);
	return NULL;
}

void sampler_deinit(struct sampler *sampler)
{
	heat_deinit(&sampler->fresh);
	heat_deinit(&sampler->heat);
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

// A sample in generated code without a name is the sign that its process has written more.
static struct pdata_error *update_generated_code(struct sampler *sampler)
{
	AUTO(table_deinit) struct table updated = {0};
	vector_for_each(spot, &sampler->fresh.spots) {
		struct object *object = spot->object;
		if (!object || object->identity.kind != OBJECT_JIT ||
		    table_find(&updated, object->index) || object_symbol(object, spot->offset))
			continue;
		size_t added = 0;
		TRY(table_set(&updated, object->index, true));
		TRY(live_update_generated(sampler->live, object, &added));
		sampler->jit_growth += added ? 1 + added / JIT_BYTES_PER_OBJECT : 0;
	}
	return NULL;
}

struct pdata_error *sampler_merge(struct sampler *sampler, double decay)
{
	TRY(update_generated_code(sampler));
	return heat_merge(&sampler->heat, &sampler->fresh, decay);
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
