#include "tools/live/capture/recorder.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "readers/file.h"
#include "tools/live/sources/live.h"
#include "tools/output/console.h"
#include "writers/writer.h"

enum {
	SECTION_LEVEL = 3,
};

// A recording and its writer. Without a writer, it takes nothing.
struct stream {
	struct recording recording;
	struct writer *writer;
};

struct recorder {
	struct recorder_options options;
	struct capture_sink sink;
	struct destination destination;
	struct stream main;
	struct live *live; // NULL if nothing is to be embedded.

	// Embedding reads the samples back, which for a pipe takes a copy.
	struct stream copy;
	int copy_fd;
};

static struct pdata_error *stream_open(struct stream *stream, const struct recording *description,
				       int fd, const char *name,
				       const struct writer_options *options)
{
	TRY(recording_copy(&stream->recording, description));
	TRY(live_describe_origin(&stream->recording));
	return writer_create(fd, name, &stream->recording, options, &stream->writer);
}

static void stream_deinit(struct stream *stream)
{
	writer_guard(&stream->writer);
	recording_deinit(&stream->recording);
	*stream = (struct stream){0};
}

// Losing the copy costs the names, and must not cost the samples.
static struct pdata_error *tolerate_copy(struct recorder *recorder, struct pdata_error *error)
{
	if (!error || error->code == ERROR_NO_MEMORY)
		return error;
	console_warn(
		"nothing will be embedded: %s; set $TMPDIR to a folder with room for the stream",
		error->message);
	error_destroy(error);
	stream_deinit(&recorder->copy);
	fd_guard(&recorder->copy_fd);
	recorder->copy_fd = -1;
	live_destroy(HAND_OVER(recorder->live));
	return NULL;
}

// Call a function of writer.h on the copy, if there is one, and on the recording proper.
#define WRITE_BOTH(recorder, function, ...) \
	(((recorder)->copy.writer \
		  ? tolerate_copy((recorder), function((recorder)->copy.writer, ##__VA_ARGS__)) \
		  : NULL) \
		 ?: function((recorder)->main.writer, ##__VA_ARGS__))

static struct pdata_error *put(void *context, struct span records)
{
	struct recorder *recorder = context;
	if (recorder->live)
		TRY(live_notice(recorder->live, records));
	return WRITE_BOTH(recorder, writer_put, records);
}

static struct pdata_error *put_record(void *context, const struct record *record)
{
	struct recorder *recorder = context;
	return WRITE_BOTH(recorder, writer_put_record, record);
}

static struct pdata_error *add_feature(void *context, unsigned bit, struct span bytes)
{
	struct recorder *recorder = context;
	return WRITE_BOTH(recorder, writer_add_feature, bit, bytes);
}

static struct pdata_error *add_section(void *context, uint32_t kind, struct span bytes)
{
	struct recorder *recorder = context;
	return WRITE_BOTH(recorder, writer_add_section, kind, bytes);
}

static struct pdata_error *open_copy(struct recorder *recorder, const struct recording *description)
{
	TRY(file_open_scratch(&recorder->copy_fd));
	struct writer_options options = {.live = true, .level = (int)recorder->options.level};
	return stream_open(&recorder->copy, description, recorder->copy_fd, "a copy of the stream",
			   &options);
}

struct pdata_error *recorder_create(const struct recorder_options *options,
				    const struct recording *description, struct recorder **ret)
{
	AUTO(recorder_guard) struct recorder *recorder = calloc(1, sizeof(*recorder));
	if (!recorder)
		return error_no_memory();
	recorder->options = *options;
	recorder->sink = (struct capture_sink){recorder, put, put_record, add_feature, add_section};
	recorder->copy_fd = -1;

	struct destination *destination = &recorder->destination;
	TRY(destination_open(destination, options->path));
	struct writer_options writing = {
		.pipe = destination->is_stream,
		.level = (int)options->level,
		.section_level = SECTION_LEVEL,
		.live = true,
	};
	TRY(stream_open(&recorder->main, description, destination->fd, destination->name,
			&writing));
	if (!options->no_embed)
		TRY(live_create(&recorder->live));
	if (recorder->live && destination->is_stream)
		TRY(tolerate_copy(recorder, open_copy(recorder, description)));
	*ret = HAND_OVER(recorder);
	return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	live_guard(&recorder->live);
	stream_deinit(&recorder->copy);
	fd_guard(&recorder->copy_fd);
	stream_deinit(&recorder->main);
	destination_deinit(&recorder->destination);
	free(recorder);
}

const struct capture_sink *recorder_sink(const struct recorder *recorder)
{
	return &recorder->sink;
}

struct destination *recorder_destination(struct recorder *recorder)
{
	return &recorder->destination;
}

uint64_t recorder_size(const struct recorder *recorder)
{
	return writer_size(recorder->main.writer);
}

void recorder_settle(struct recorder *recorder)
{
	if (recorder->live)
		live_settle(recorder->live);
}

struct pdata_error *recorder_flush(struct recorder *recorder)
{
	return WRITE_BOTH(recorder, writer_flush);
}

static void warn_of_gaps(const struct capture_totals *totals)
{
	if (totals->lost)
		console_warn(
			"%" PRIu64 " samples were lost (%.1f%%); try a larger buffer with -m, "
			"or a lower rate",
			totals->lost,
			100.0 * (double)totals->lost /
				(double)(totals->lost + totals->samples + totals->of_other_tasks));
	if (totals->lost_tracking)
		console_warn("%" PRIu64
			     " records of threads and maps were lost, so some samples may "
			     "have no names",
			     totals->lost_tracking);
	if (totals->throttles)
		console_warn("the kernel paused sampling %" PRIu64 " times; try a lower rate",
			     totals->throttles);
	if (totals->truncated_traces)
		console_warn("the trace has %" PRIu64
			     " gaps; try a larger AUX buffer with -m ,SIZE, "
			     "or an address filter",
			     totals->truncated_traces);
	if (totals->of_other_tasks && !totals->samples)
		console_warn("all %" PRIu64 " samples were of other processes; -a keeps those",
			     totals->of_other_tasks);
}

// The first event that can give samples speaks for all.
static void warn_of_silence(const struct recording *recording)
{
	vector_for_each(each, &recording->events) {
		const struct attr *attr = &(*each)->attr;
		const char *name = (*each)->name;
		bool is_software = attr->type == ATTR_TYPE_SOFTWARE;
		if ((is_software && attr->config == SOFTWARE_DUMMY) || !attr->sample_period)
			continue;
		const char *where = attr->flags & ATTR_EXCLUDE_KERNEL ? " in user space" : "";
		if (is_software && attr->config <= SOFTWARE_TASK_CLOCK)
			console_warn("no samples: the target ran%s for less than one period of %s. "
				     "Capture it for longer while it is busy, or raise -F.",
				     where, name);
		else if (attr->flags & ATTR_FREQ || attr->sample_period == 1)
			console_warn(
				"no samples: %s did not occur%s where and while it was sampled. "
				"Check the target and any filter.",
				name, where);
		else
			console_warn("no samples: %s occurred%s fewer than %" PRIu64 " times on "
				     "each CPU. Capture for longer, or lower -c.",
				     name, where, attr->sample_period);
		return;
	}
}

static void report(const struct recorder *recorder, const struct capture_totals *totals,
		   const char *name)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	buffer_printf(&line, "wrote %" PRIu64 " sample%s", totals->samples,
		      totals->samples == 1 ? "" : "s");
	if (totals->trace_bytes) {
		buffer_put_string(&line, " and ");
		text_size(&line, totals->trace_bytes);
		buffer_put_string(&line, " of trace");
	}
	buffer_printf(&line, " to %s (", name);
	text_size(&line, recorder_size(recorder));
	console_note("%s)", buffer_string(&line));
}

static struct pdata_error *embed(struct recorder *recorder, const char *name)
{
	if (!recorder->live)
		return NULL;
	int fd = recorder->destination.is_stream ? recorder->copy_fd : recorder->destination.fd;
	struct embed_options options = {.no_code = recorder->options.no_code};
	// The writer and the reader share the descriptor's position.
	lseek(fd, 0, SEEK_SET);
	struct pdata_error *error =
		live_embed(recorder->live, fd, name, &options, &recorder->main.recording);
	lseek(fd, 0, SEEK_END);
	return error_remedy(
		error_prefix(error, "cannot embed names and code"),
		"The samples are safe; `pdata archive` can embed while the files are there.");
}

struct pdata_error *recorder_finish(struct recorder *recorder, const struct capture_totals *totals,
				    const char *name)
{
	TRY(recorder_flush(recorder));
	struct sample_time_feature times = {.first = totals->first_time, .last = totals->last_time};
	if (totals->samples)
		TRY(feature_encode(&recorder->main.recording, FEATURE_SAMPLE_TIME, &times));
	AUTO(error_guard) struct pdata_error *failure = embed(recorder, name);
	TRY(writer_finish(recorder->main.writer));
	TRY(destination_check(&recorder->destination));
	warn_of_gaps(totals);
	if (!totals->samples && !totals->lost && !totals->of_other_tasks && !totals->trace_bytes)
		warn_of_silence(&recorder->main.recording);
	report(recorder, totals, name);
	return HAND_OVER(failure);
}
