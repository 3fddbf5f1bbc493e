// Skimming: going through the records as they lie in the file, for a stage that needs only a few
// words of most samples and puts those in order itself. Nothing is decoded, resolved or sorted.
#pragma once

#include "samples/replay/replay.h"

// Some records of the kernel's that follow one another.
struct passage {
	struct span bytes;
	uint64_t position;   // Grows through the recording.
	uint64_t first_time; // No record is earlier, here or in a passage that is dealt out later.
	uint64_t offset;
	bool is_in_place; // Otherwise `offset` is that of what holds all its records.
};

// The record at *at, which is moved past it. False at the end, or if the file has changed.
static inline bool passage_next(const struct passage *passage, enum byte_order order, size_t *at,
				struct record *ret)
{
	if (passage->bytes.size - *at < RECORD_HEADER_SIZE)
		return false;
	const uint8_t *start = passage->bytes.data + *at;
	ret->type = load_u32(start, order);
	ret->misc = load_u16(start + 4, order);
	ret->bytes = span_of(start, load_u16(start + 6, order));
	ret->offset = passage->offset + (passage->is_in_place ? *at : 0);
	if (ret->bytes.size < RECORD_HEADER_SIZE || ret->bytes.size > passage->bytes.size - *at)
		return false;
	*at += ret->bytes.size;
	return true;
}

// The members are as in struct visitor.
struct skimmer {
	uint64_t types; // A passage with none of these is left out.
	void *context;
	struct pdata_error *(*read)(void *context, unsigned worker, const struct passage *passage,
				    struct buffer *out);
	struct pdata_error *(*emit)(void *context, struct span bytes);
};

MUST_USE struct pdata_error *replay_skim(struct replay *replay, const struct skimmer *skimmer);

// Like replay_resolve(), for a worker of a skimmer.
MUST_USE struct pdata_error *skim_resolve(struct replay *replay, unsigned worker,
					  const struct passage *passage,
					  const struct record *record, bool stacks,
					  const struct replayed_sample **ret);
// Like reader_tolerate().
MUST_USE struct pdata_error *skim_tolerate(struct replay *replay, const struct record *record,
					   struct pdata_error *error);
