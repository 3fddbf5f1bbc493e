#include "tools/live/session/ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "format/base/vector.h"
#include "format/records/record.h"
#include "tools/live/host/files.h"
#include "tools/live/host/kernel.h"

// The kernel publishes a head after the bytes before it, and reuses the bytes before a tail as
// soon as it sees that tail. So heads are loaded with acquire and tails stored with release.
#define LOAD_HEAD(head) __atomic_load_n(&(head), __ATOMIC_ACQUIRE)
#define STORE_TAIL(tail, value) __atomic_store_n(&(tail), (value), __ATOMIC_RELEASE)

bool ring_map(struct ring *ring, int fd, size_t size, bool writable)
{
	uint8_t *memory = kernel_map_event(fd, 0, host_page_size() + size, writable);
	if (!memory)
		return false;
	*ring = (struct ring){
		.fd = fd,
		.page = (struct perf_event_mmap_page *)memory,
		.data = memory + host_page_size(),
		.size = size,
	};
	return true;
}

bool ring_map_aux(struct ring *ring, size_t size, bool writable)
{
	ring->overwrites_aux = !writable;
	ring->page->aux_offset = host_page_size() + ring->size;
	ring->page->aux_size = ring->aux_size = size;
	ring->aux = kernel_map_event(ring->fd, (off_t)ring->page->aux_offset, size, writable);
	return ring->aux;
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux)
		munmap((void *)ring->aux, ring->aux_size);
	if (ring->page)
		munmap(ring->page, host_page_size() + ring->size);
	*ring = (struct ring){0};
}

// From a head or tail to another. The kernel counts in longs, which on 32 bits wrap at 4 GiB.
static size_t distance(uint64_t from, uint64_t to)
{
	return (unsigned long)(to - from);
}

static void copy_out(void *to, const uint8_t *area, size_t area_size, uint64_t position,
		     size_t size)
{
	size_t start = position & (area_size - 1);
	size_t before_end = MIN(size, area_size - start);
	memcpy(to, area + start, before_end);
	memcpy((uint8_t *)to + before_end, area, size - before_end);
}

// Records are aligned to 8 bytes, so a header never wraps.
static size_t record_size_at(const struct ring *ring, uint64_t position)
{
	return record_at(ring->data + (position & (ring->size - 1)), ORDER_HOST).bytes.size;
}

void ring_look(struct ring *ring)
{
	ring->head = LOAD_HEAD(ring->page->data_head);
}

struct span ring_take(struct ring *ring, uint8_t *spare)
{
	size_t start = ring->tail & (ring->size - 1);
	size_t left = distance(ring->tail, ring->head);
	size_t run = left, next = 0;
	if (left > ring->size - start)
		for (run = 0; run < ring->size - start; run += next) {
			next = record_size_at(ring, ring->tail + run);
			if (!next || next > ring->size - start - run)
				break;
		}
	if (run || !left) {
		ring->tail += run;
		return span_of(ring->data + start, run);
	}
	copy_out(spare, ring->data, ring->size, ring->tail, next);
	ring->tail += next;
	return span_of(spare, next);
}

void ring_release(struct ring *ring)
{
	STORE_TAIL(ring->page->data_tail, ring->tail);
}

// The head counts down, and is at the newest record. The oldest may have lost its end.
static struct pdata_error *copy_backward(struct ring *ring, struct buffer *out)
{
	ring_look(ring);
	size_t fresh = MIN(distance(ring->head, ring->tail), ring->size);
	size_t whole = 0;
	for (size_t next; whole < fresh; whole += next) {
		next = record_size_at(ring, ring->head + whole);
		if (!next || next > fresh - whole)
			break;
	}
	uint8_t *copy = buffer_extend(out, whole);
	for (size_t at = 0, next; copy && at < whole; at += next) {
		next = record_size_at(ring, ring->head + at);
		// A record that was in hand at the pause may have changed what was measured.
		if (!next || next > whole - at) {
			memmove(copy, copy + whole - at, at);
			out->size -= whole - at;
			break;
		}
		copy_out(copy + whole - at - next, ring->data, ring->size, ring->head + at, next);
	}
	ring->tail = ring->head;
	return buffer_check(out);
}

struct pdata_error *ring_snapshot(struct ring *ring, struct buffer *out)
{
	if (kernel_control_event(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1))
		return error_system(errno, "cannot pause a buffer");
	struct pdata_error *error = copy_backward(ring, out);
	kernel_control_event(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	return error;
}

uint64_t ring_take_aux(struct ring *ring, struct buffer *out)
{
	uint64_t head = LOAD_HEAD(ring->page->aux_head);
	size_t fresh = distance(ring->aux_tail, head);
	// Some CoreSight sinks run over their reader. Only the newest lap is then left.
	size_t size = MIN(fresh, ring->aux_size);
	uint8_t *copy = buffer_extend(out, size);
	ring->aux_tail += fresh;
	if (copy)
		copy_out(copy, ring->aux, ring->aux_size, ring->aux_tail - size, size);
	STORE_TAIL(ring->page->aux_tail, ring->aux_tail);
	return ring->aux_tail - size;
}

// Intel PT's head goes round with the area, so only what lies after it tells of an earlier lap.
static bool has_wrapped(const struct ring *ring, uint64_t head)
{
	for (uint64_t at = head; at < ring->aux_size; at++)
		if (ring->aux[at])
			return true;
	return false;
}

uint64_t ring_snapshot_aux(struct ring *ring, uint64_t most, struct buffer *out)
{
	uint64_t head = LOAD_HEAD(ring->page->aux_head);
	if (head < ring->aux_size && has_wrapped(ring, head))
		head += ring->aux_size;
	size_t size = MIN(MIN(head, ring->aux_size), most);
	uint8_t *copy = buffer_extend(out, size);
	if (copy)
		copy_out(copy, ring->aux, ring->aux_size, head - size, size);
	return head - size;
}
