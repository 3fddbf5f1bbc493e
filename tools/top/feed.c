#include "tools/top/feed.h"

// How many objects and sections a replay may gain before it is bloated, at the least.
enum {
	ALLOWED_GROWTH = 1000
};

static struct pdata_error *put_records(void *context, struct span records)
{
	struct feed *feed = context;
	TRY(live_notice(feed->live, records));
	while (records.size) {
		struct record record = record_at(records.data, ORDER_HOST);
		TRY(replay_push(feed->replay, &record));
		records = span_slice(records, record.bytes.size, UINT64_MAX);
	}
	return NULL;
}

static struct pdata_error *put_record(void *context, const struct record *record)
{
	struct feed *feed = context;
	return replay_push(feed->replay, record);
}

static struct pdata_error *add_feature(void *context, unsigned bit, struct span bytes)
{
	struct feed *feed = context;
	return recording_merge_feature(&feed->recording, bit, bytes);
}

static struct pdata_error *add_section(void *context, uint32_t kind, struct span bytes)
{
	struct feed *feed = context;
	return recording_add_section(&feed->recording, kind, bytes);
}

static struct capture_sink sink_of(struct feed *feed)
{
	return (struct capture_sink){feed, put_records, put_record, add_feature, add_section};
}

static struct pdata_error *count_sample(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	struct feed *feed = context;
	return heat_add(&feed->fresh, sample);
}

static struct pdata_error *advance(struct feed *feed)
{
	return replay_advance(feed->replay,
			      &(struct visitor){.context = feed, .sample = count_sample});
}

static size_t size_of(const struct feed *feed)
{
	return objects_count(replay_objects(feed->replay)) + feed->recording.sections.count;
}

struct pdata_error *feed_start(struct feed *feed)
{
	struct capture_sink sink = sink_of(feed);
	struct replay_options options = feed->options;
	TRY(recording_copy(&feed->recording, session_recording(feed->session)));
	TRY(live_create(&feed->live));
	live_connect(feed->live, &options.objects);
	TRY(replay_open_live(&feed->recording, &options, &feed->replay));
	TRY(session_describe(feed->session, &sink));
	TRY(advance(feed));
	TRY(advance(feed));
	feed->first_size = size_of(feed);
	return NULL;
}

void feed_deinit(struct feed *feed)
{
	heat_deinit(&feed->fresh);
	heat_deinit(&feed->heat);
	replay_guard(&feed->replay);
	live_guard(&feed->live);
	recording_deinit(&feed->recording);
	feed->replay = NULL;
	feed->live = NULL;
	feed->recording = (struct recording){0};
}

struct pdata_error *feed_pump(struct feed *feed)
{
	struct capture_sink sink = sink_of(feed);
	TRY(session_drain(feed->session, &sink));
	return advance(feed);
}

bool feed_is_bloated(const struct feed *feed)
{
	return size_of(feed) > feed->first_size + MAX(feed->first_size, ALLOWED_GROWTH);
}

struct pdata_error *feed_restart(struct feed *feed)
{
	feed_deinit(feed);
	return feed_start(feed);
}
