#include "tools/live/bpf/sideband.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/eventfd.h>

#include "format/base/lock.h"
#include "readers/file.h"
#include "tools/live/host/cpus.h"
#include "tools/live/host/files.h"
#include "tools/live/host/kernel.h"

enum {
	RING_SIZE = 128 << 10, // Room for 1,500 records.
	SWEEPS = 8,
};

static const struct attr sideband_attr = {
	.type = ATTR_TYPE_SOFTWARE,
	.config = SOFTWARE_DUMMY,
	.sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
	.flags = ATTR_SAMPLE_ID_ALL | ATTR_WATERMARK | ATTR_KSYMBOL | ATTR_BPF_EVENT |
		 ATTR_TEXT_POKE,
	.wakeup_events = 1,
};

// What that sample_type puts at the end of a record.
struct trailer {
	int32_t pid, tid;
	uint64_t time;
	int32_t cpu, reserved;
};

void notices_deinit(struct notices *notices)
{
	vector_deinit(&notices->all);
	buffer_deinit(&notices->records);
}

static int open_event(const struct attr *attr, int cpu)
{
	AUTO(buffer_deinit) struct buffer bytes = {.order = ORDER_HOST};
	attr_encode(attr, ATTR_SIZE_PORTABLE, &bytes);
	return bytes.failed ? -1 : kernel_open_event(bytes.data, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_ring(struct ring *ring)
{
	int fd = ring->fd;
	ring_unmap(ring);
	close(fd);
}

static void close_rings(struct sideband *sideband)
{
	vector_for_each(each, &sideband->rings)
		close_ring(&each->ring);
	sideband->rings.count = 0;
}

static bool open_ring(struct sideband *sideband, int cpu, struct sideband_ring *ret)
{
	AUTO_CLOSE int fd = open_event(&sideband->attr, cpu);
	if (fd < 0 && errno == EINVAL) {
		sideband->attr.flags &= ~ATTR_TEXT_POKE; // New in Linux 5.9.
		fd = open_event(&sideband->attr, cpu);
	}
	*ret = (struct sideband_ring){.cpu = cpu};
	if (fd < 0 || !ring_map(&ret->ring, fd, MAX(RING_SIZE, host_page_size()), true))
		return false;
	fd_hand_over(&fd);
	return sideband->has_new_rings = true;
}

// Every CPU or none: with some, unloads would be missed without a sign.
static struct pdata_error *open_rings(struct sideband *sideband)
{
	struct cpus online = cpus_online();
	TRY(vector_reserve(&sideband->rings, cpus_count(&online)));
	cpus_for_each(cpu, &online) {
		if (!open_ring(sideband, cpu, &sideband->rings.items[sideband->rings.count])) {
			close_rings(sideband);
			return NULL;
		}
		sideband->rings.count++;
	}
	return NULL;
}

struct pdata_error *sideband_init(struct sideband *sideband, const struct attr *clock)
{
	*sideband = (struct sideband){PTHREAD_MUTEX_INITIALIZER, .attr = sideband_attr};
	if (!clock)
		return NULL;
	sideband->attr.flags |= clock->flags & ATTR_USE_CLOCKID;
	sideband->attr.clockid = clock->clockid;
	TRY(open_rings(sideband));

	// With room for any CPU that may come, a wait cannot fail.
	TRY(vector_reserve(&sideband->waits, LIMIT_CPUS + 1));
	sideband->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (sideband->wake_fd < 0)
		return error_system(errno, "cannot create an eventfd");
	sideband->waits.items[sideband->waits.count++] = (struct pollfd){sideband->wake_fd, POLLIN};
	return NULL;
}

void sideband_deinit(struct sideband *sideband)
{
	close_rings(sideband);
	if (sideband->waits.count)
		close(sideband->wake_fd);
	for (size_t i = 0; i < SIDEBAND_READERS; i++)
		buffer_deinit(&sideband->queues[i]);
	vector_deinit(&sideband->rings);
	vector_deinit(&sideband->waits);
}

// False if the rings were empty.
static bool sweep(struct sideband *sideband)
{
	bool found = false;
	vector_for_each(each, &sideband->rings) {
		struct ring *ring = &each->ring;
		ring_look(ring);
		for (struct span records; (records = ring_take(ring, sideband->spare)).size;
		     found = true)
			for (size_t i = 0; i < SIDEBAND_READERS; i++)
				buffer_put_span(&sideband->queues[i], records);
		ring_release(ring);
	}
	return found;
}

struct pdata_error *sideband_add_cpu(struct sideband *sideband, int cpu)
{
	LOCK(&sideband->lock);
	TRY(vector_reserve(&sideband->rings, sideband->rings.count + 1));
	struct sideband_ring fresh, *place = sideband->rings.items;
	if (!open_ring(sideband, cpu, &fresh))
		return NULL;
	sweep(sideband);
	while (place <= vector_last(&sideband->rings) && place->cpu != cpu)
		place++;
	if (place <= vector_last(&sideband->rings))
		close_ring(&place->ring);
	else
		sideband->rings.count++;
	*place = fresh;
	eventfd_write(sideband->wake_fd, 1);
	return NULL;
}

static int compare_notices(const void *left, const void *right)
{
	const struct notice *a = left, *b = right;
	return COMPARE(a->id.time, b->id.time) ?: COMPARE(a->body.data, b->body.data);
}

static struct pdata_error *index_notices(struct notices *notices, bool with_losses)
{
	for (size_t at = 0; at < notices->records.size;) {
		struct record record = record_at(notices->records.data + at, ORDER_HOST);
		at += record.bytes.size;
		if (record.type == RECORD_LOST && !with_losses)
			continue;
		struct trailer trailer;
		struct span body = record_body(&record);
		body.size -= sizeof(trailer);
		memcpy(&trailer, body.data + body.size, sizeof(trailer));
		struct sample_id id = {.pid = trailer.pid,
				       .tid = trailer.tid,
				       .time = trailer.time,
				       .cpu = trailer.cpu};
		TRY(vector_append(&notices->all, (struct notice){record.type, body, id}));
	}
	vector_sort(&notices->all, compare_notices);
	return NULL;
}

struct pdata_error *sideband_take(struct sideband *sideband, enum sideband_reader reader,
				  struct notices *notices)
{
	notices->all.count = notices->records.size = 0;
	struct buffer emptied = notices->records;

	// One sweep can find an unload on a later CPU and miss its load on an earlier one. Once a
	// sweep finds nothing, all that came before what has been found has been found too.
	pthread_mutex_lock(&sideband->lock);
	for (int i = 0; i < SWEEPS && sweep(sideband); i++)
		continue;
	notices->records = sideband->queues[reader];
	sideband->queues[reader] = emptied;
	pthread_mutex_unlock(&sideband->lock);

	TRY(buffer_check(&notices->records));
	return index_notices(notices, reader == FOR_WATCHER);
}

static void update_waits(struct sideband *sideband)
{
	LOCK(&sideband->lock);
	if (!sideband->has_new_rings)
		return;
	sideband->has_new_rings = false;
	sideband->waits.count = 1;
	vector_for_each(each, &sideband->rings)
		sideband->waits.items[sideband->waits.count++] =
			(struct pollfd){each->ring.fd, POLLIN};
}

bool sideband_wait(struct sideband *sideband, uint64_t timeout)
{
	update_waits(sideband);
	struct timespec limit = {timeout / NSEC_PER_SEC, timeout % NSEC_PER_SEC};
	if (ppoll(sideband->waits.items, sideband->waits.count,
		  timeout == UINT64_MAX ? NULL : &limit, NULL) < 0)
		return true;
	// An event that the kernel has given up would be ready for ever.
	vector_for_each(wait, &sideband->waits)
		if (wait->revents & (POLLHUP | POLLERR))
			wait->fd = -1;
	if (sideband->waits.items[0].revents)
		eventfd_read(sideband->wake_fd, &(eventfd_t){0});
	return !sideband->is_interrupted;
}

void sideband_interrupt(struct sideband *sideband)
{
	sideband->is_interrupted = true;
	eventfd_write(sideband->wake_fd, 1);
}
