#include "tools/live/session/buffers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "format/base/table.h"
#include "tools/live/host/kernel.h"
#include "tools/live/tracers/tracer.h"
#include "tools/output/console.h"

#define TRACKING_SIZE KIB(256)
#define SAMPLES_SIZE KIB(512)
#define LARGE_SAMPLES_SIZE MIB(4) // For stack copies, and events that come in bursts.
#define AUX_SIZE MIB(4)
#define ALL_DEFAULT_BUFFERS MIB(256) // A larger machine gets smaller buffers.

enum {
	TRACKING_PAUSE_MS = 1,
};

struct buffer_sizes buffer_sizes_choose(const struct capture_settings *settings,
					const struct event_list *list, const struct target *target)
{
	size_t samples = SAMPLES_SIZE;
	vector_for_each(event, &list->events)
		if (event->attr.sample_type & SAMPLE_STACK_USER ||
		    (event->kind != EVENT_COUNTER && !event_is_dummy(event)))
			samples = LARGE_SAMPLES_SIZE;
	struct cpus online = cpus_online();
	size_t places = target->per_thread ? target->threads.count : cpus_count(&online);
	while (samples > SAMPLES_SIZE && samples > ALL_DEFAULT_BUFFERS / places)
		samples /= 2;
	return (struct buffer_sizes){
		.samples = settings->data_pages * host_page_size() ?: samples,
		.aux = settings->aux_pages * host_page_size() ?: AUX_SIZE,
		.for_snapshots = settings->snapshots.enabled,
		.chosen = settings->data_pages || settings->aux_pages,
	};
}

static enum buffer_use use_of(const struct capture_event *event)
{
	if (event->kind == EVENT_TRACKING)
		return BUFFER_TRACKING;
	return event->attr.flags & ATTR_WRITE_BACKWARD ? BUFFER_OVERWRITTEN : BUFFER_SAMPLES;
}

static struct pdata_error *assign(struct buffers *buffers, struct table *numbers,
				  const struct counter *counter)
{
	enum buffer_use use = use_of(counter->event);
	uint64_t key = (uint64_t)use << 33 | (uint64_t)(counter->cpu < 0) << 32 | counter->place;
	struct table_slot *number = table_insert(numbers, key);
	if (!number)
		return error_no_memory();
	if (!number->value) {
		TRY(vector_append(&buffers->all, (struct cpu_buffer){use, counter->cpu, key}));
		number->value = buffers->all.count;
	}
	return vector_append(&buffers->all.items[number->value - 1].writers, counter);
}

// An AUX area can be mapped only through the tracer, so that comes first.
static struct pdata_error *assign_all(struct buffers *buffers, const struct counters *counters)
{
	AUTO(table_deinit) struct table numbers = {0};
	vector_for_each(buffer, &buffers->all) {
		buffer->writers.count = 0;
		TRY(table_set(&numbers, buffer->key, buffer - buffers->all.items + 1));
	}
	vector_for_each(counter, &counters->all)
		if (counter->event->kind == EVENT_TRACER)
			TRY(assign(buffers, &numbers, counter));
	vector_for_each(counter, &counters->all)
		if (counter->event->kind != EVENT_TRACER)
			TRY(assign(buffers, &numbers, counter));
	for (; !vector_last(&buffers->all)->writers.count; buffers->all.count--) {
		ring_unmap(&vector_last(&buffers->all)->ring);
		vector_deinit(&vector_last(&buffers->all)->writers);
	}
	return vector_resize(&buffers->polled, buffers->all.count + 2);
}

static void unmap_all(struct buffers *buffers)
{
	vector_for_each(buffer, &buffers->all)
		ring_unmap(&buffer->ring);
}

// Gives 0 or an errno.
static int map_all(struct buffers *buffers, const struct buffer_sizes *sizes, size_t tracking)
{
	vector_for_each(buffer, &buffers->all) {
		const struct counter *first = buffer->writers.items[0];
		size_t size = buffer->use == BUFFER_TRACKING ? tracking : sizes->samples;
		if (!ring_map(&buffer->ring, first->fd, size, buffer->use != BUFFER_OVERWRITTEN) ||
		    (first->event->kind == EVENT_TRACER &&
		     !ring_map_aux(&buffer->ring, sizes->aux, !sizes->for_snapshots))) {
			int errnum = errno;
			unmap_all(buffers);
			return errnum;
		}
	}
	return 0;
}

// Halve the largest buffers, until the rings fit or are a page each.
static struct pdata_error *map_what_fits(struct buffers *buffers, struct buffer_sizes *sizes)
{
	size_t tracking = TRACKING_SIZE;
	for (int errnum; (errnum = map_all(buffers, sizes, tracking));) {
		size_t *largest = sizes->aux > sizes->samples ? &sizes->aux : &sizes->samples;
		if (tracking * 2 > *largest && tracking > host_page_size())
			largest = &tracking;
		if (errnum != EPERM && errnum != ENOMEM)
			return error_system(errnum, "cannot map the events' buffers");
		if (*largest <= host_page_size())
			return error_remedy(
				error_system(errnum, "cannot lock memory for the buffers"),
				"End other captures, or raise `ulimit -l` or "
				"kernel.perf_event_mlock_kb.");
		*largest /= 2;
	}
	buffers->samples_size = sizes->samples;
	buffers->tracking_size = tracking;
	return NULL;
}

static struct pdata_error *connect_from(const struct buffers *buffers, const struct counter *first)
{
	vector_for_each(buffer, &buffers->all) {
		vector_for_each(each, &buffer->writers) {
			const struct counter *writer = *each;
			if (writer >= first && writer->fd != buffer->ring.fd &&
			    kernel_control_event(writer->fd, PERF_EVENT_IOC_SET_OUTPUT,
						 buffer->ring.fd))
				return error_system(errno, "cannot connect %s to its buffer",
						    writer->event->name);
		}
	}
	return NULL;
}

struct pdata_error *buffers_map(struct buffers *buffers, const struct counters *counters,
				struct buffer_sizes sizes)
{
	TRY(assign_all(buffers, counters));
	const struct capture_event *first = buffers->all.items[0].writers.items[0]->event;
	if (first->kind != EVENT_TRACER)
		sizes.aux = 0;
	if (sizes.for_snapshots && (!sizes.aux || first->tracer == &arm_spe_tracer))
		return error_remedy(
			error_new(ERROR_USAGE, "-S needs Intel PT or CoreSight"),
			"Add -e intel_pt//u or -e cs_etm//u, or keep samples with --overwrite.");
	struct buffer_sizes got = sizes;
	TRY(map_what_fits(buffers, &got));
	if (sizes.chosen && (got.samples < sizes.samples || got.aux < sizes.aux))
		console_warn(
			"the buffers are only %zu KiB for each CPU, since no more memory may be "
			"locked; raise `ulimit -l`",
			(got.samples + got.aux) / KIB(1));
	return connect_from(buffers, counters->all.items);
}

struct pdata_error *buffers_update(struct buffers *buffers, const struct counters *counters,
				   size_t first)
{
	TRY(assign_all(buffers, counters));
	vector_for_each(buffer, &buffers->all) {
		size_t size = buffer->use == BUFFER_TRACKING ? buffers->tracking_size
							     : buffers->samples_size;
		if (!buffer->ring.page && !ring_map(&buffer->ring, buffer->writers.items[0]->fd,
						    size, buffer->use != BUFFER_OVERWRITTEN))
			return error_system(errno, "cannot map its buffers");
	}
	return connect_from(buffers, counters->all.items + first);
}

void buffers_deinit(struct buffers *buffers)
{
	unmap_all(buffers);
	vector_for_each(buffer, &buffers->all)
		vector_deinit(&buffer->writers);
	vector_deinit(&buffers->all);
	vector_deinit(&buffers->polled);
}

// Any writer of a ring reports its wake-ups, but one whose thread has gone reports only that.
static int fd_to_poll(const struct cpu_buffer *buffer)
{
	if (buffer->use == BUFFER_OVERWRITTEN || buffer->hung_up == buffer->writers.count)
		return -1;
	return buffer->writers.items[buffer->hung_up]->fd;
}

struct pdata_error *buffers_wait(struct buffers *buffers, const int others[2], int milliseconds)
{
	// A storm of maps is taken in batches: the wait after one is short, and deaf to them.
	bool is_pause = buffers->tracked_lately;
	buffers->tracked_lately = false;
	struct pollfd *polled = buffers->polled.items;
	vector_for_each(buffer, &buffers->all) {
		bool is_deaf = is_pause && buffer->use == BUFFER_TRACKING;
		*polled++ = (struct pollfd){is_deaf ? -1 : fd_to_poll(buffer), POLLIN};
	}
	polled[0] = (struct pollfd){others[0], POLLIN};
	polled[1] = (struct pollfd){others[1], POLLIN};
	if (is_pause && milliseconds)
		milliseconds = TRACKING_PAUSE_MS;
	if (poll(buffers->polled.items, buffers->polled.count, milliseconds) < 0)
		return errno == EINTR ? NULL : error_system(errno, "cannot wait for samples");

	polled = buffers->polled.items;
	vector_for_each(buffer, &buffers->all) {
		int events = polled++->revents;
		if (events & (POLLHUP | POLLERR))
			buffer->hung_up++;
		else if (events && buffer->use == BUFFER_TRACKING)
			buffers->tracked_lately = true;
	}
	return NULL;
}

bool buffers_hung_up(const struct buffers *buffers)
{
	vector_for_each(buffer, &buffers->all)
		if (buffer->use == BUFFER_TRACKING && buffer->hung_up < buffer->writers.count)
			return false;
	return true;
}
