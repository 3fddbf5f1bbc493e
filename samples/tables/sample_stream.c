#include "samples/tables/sample_stream.h"

#include <time.h>

#include "format/base/lock.h"
#include "samples/tables/sample_rows.h"

struct sample_stream {
	struct inquiry inquiry;
	struct sample_rows *rows;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; // Guards all below.
	pthread_cond_t changed;
	struct arrow_array *ready;
	bool has_ended;
	struct pdata_error *error;
};

struct pdata_error *sample_stream_create(const struct inquiry *blank, struct sample_stream **ret)
{
	AUTO(sample_stream_guard) struct sample_stream *stream = calloc(1, sizeof(*stream));
	if (!stream)
		return error_no_memory();
	*stream = (struct sample_stream){{blank->path, blank->query, blank->lookup},
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER};
	TRY(sample_rows_create(&stream->inquiry, &stream->rows));
	stream->inquiry.caller_reads = false;
	*ret = HAND_OVER(stream);
	return NULL;
}

void sample_stream_destroy(struct sample_stream *stream)
{
	if (stream->has_thread) {
		pthread_mutex_lock(&stream->lock);
		stream->inquiry.is_stopped = true;
		pthread_cond_broadcast(&stream->changed);
		pthread_mutex_unlock(&stream->lock);
		pthread_join(stream->thread, NULL);
	}
	arrow_array_guard(&stream->ready);
	error_destroy(stream->error);
	sample_rows_guard(&stream->rows);
	inquiry_deinit(&stream->inquiry);
	free(stream);
}

struct builder *sample_stream_builder(struct sample_stream *stream)
{
	return &stream->inquiry.builder;
}

static struct pdata_error *offer(void *context, struct arrow_array *given)
{
	struct sample_stream *stream = context;
	AUTO(arrow_array_guard) struct arrow_array *batch = given;
	LOCK(&stream->lock);
	while (stream->ready && !stream->inquiry.is_stopped)
		pthread_cond_wait(&stream->changed, &stream->lock);
	TRY(inquiry_check(&stream->inquiry));
	stream->ready = HAND_OVER(batch);
	pthread_cond_broadcast(&stream->changed);
	return NULL;
}

static void *produce(void *context)
{
	struct sample_stream *stream = context;
	struct pdata_error *error = sample_rows_run(stream->rows, offer, stream);
	LOCK(&stream->lock);
	stream->error = error;
	stream->has_ended = true;
	pthread_cond_broadcast(&stream->changed);
	return NULL;
}

// False if there is neither a batch nor an end by the time of the next poll.
static bool wait_a_little(struct sample_stream *stream, struct arrow_array **ret)
{
	struct timespec until = {0};
	clock_gettime(CLOCK_REALTIME, &until);
	uint64_t nanoseconds = until.tv_nsec + POLL_INTERVAL;
	until.tv_sec += (time_t)(nanoseconds / NSEC_PER_SEC);
	until.tv_nsec = (long)(nanoseconds % NSEC_PER_SEC);
	LOCK(&stream->lock);
	if (!stream->ready && !stream->has_ended)
		pthread_cond_timedwait(&stream->changed, &stream->lock, &until);
	*ret = HAND_OVER(stream->ready);
	pthread_cond_broadcast(&stream->changed);
	return *ret || stream->has_ended;
}

struct pdata_error *sample_stream_next(struct sample_stream *stream, struct arrow_array **ret)
{
	if (!stream->has_thread) {
		int status = pthread_create(&stream->thread, NULL, produce, stream);
		if (status)
			return error_system(status, "cannot start a thread");
		stream->has_thread = true;
	}
	do {
		inquiry_poll(&stream->inquiry);
		TRY(inquiry_check(&stream->inquiry));
	} while (!wait_a_little(stream, ret));
	return *ret ? NULL : HAND_OVER(stream->error) ?: inquiry_warn(&stream->inquiry);
}
