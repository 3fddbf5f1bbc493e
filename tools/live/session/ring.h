// One of the kernel's ring buffers, with its AUX area if it has one; see perf_event_open(2).
#pragma once

#include "format/base/buffer.h"

struct perf_event_mmap_page;

// Zeroed, it is not mapped.
struct ring {
	int fd; // Of the event that it was mapped through; not owned.
	struct perf_event_mmap_page *page;
	const uint8_t *data, *aux;
	size_t size, aux_size; // Powers of two.
	uint64_t head;	       // How far the kernel had written at the last look.
	uint64_t tail, aux_tail;
	bool overwrites_aux;
};

// These give false and set errno on failure. In a ring that is not `writable` the kernel never
// waits for its reader, and overwrites the oldest records.
bool ring_map(struct ring *ring, int fd, size_t size, bool writable);
bool ring_map_aux(struct ring *ring, size_t size, bool writable);
void ring_unmap(struct ring *ring);

// Note how far the kernel has written.
void ring_look(struct ring *ring);

// Take the next run of whole records, up to the last look; empty at the end. A record that wraps
// round is put together in `spare`, which must have room for the largest. The kernel leaves what
// was taken alone until ring_release().
struct span ring_take(struct ring *ring, uint8_t *spare);
void ring_release(struct ring *ring);

// Of a ring that is written backward: append the records that are new since the last call and
// still whole, oldest first.
MUST_USE struct pdata_error *ring_snapshot(struct ring *ring, struct buffer *out);

// Append the new bytes of the AUX area, and give their room back. Returns their position in the
// trace.
uint64_t ring_take_aux(struct ring *ring, struct buffer *out);
// The same for an area that is overwritten: its newest bytes, up to `most`, new or not.
uint64_t ring_snapshot_aux(struct ring *ring, uint64_t most, struct buffer *out);
