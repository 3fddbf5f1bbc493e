// Goes through all of a reader's records for those who only tally them, on several threads where
// the input allows.
//
// A file is cut into stripes. Each worker guesses where the first record of a stripe starts, and
// tallies from there. A stripe counts only once the records before it have led to that very offset;
// whatever the workers could not vouch for goes through reader_next(). So the tally sees the
// records that reader_next() would give.
#pragma once

#include "readers/container/reader.h"

typedef void progress_fn(const char *what, uint64_t done, uint64_t total);

struct scanner {
	unsigned threads; // 0 for one per CPU. No result depends on it.
	progress_fn *progress;

	// Each stripe has a tally of its own, which starts as a copy of `blank`.
	const void *blank;
	size_t tally_size;
	// An ERROR_FORMAT becomes a fault, as with reader_tolerate().
	struct pdata_error *(*add)(void *tally, const struct record *record);
	// Add the tally of the records that come next.
	struct pdata_error *(*append)(void *tally, void *later);
	void (*deinit)(void *tally);
	// Optional, and faster than `add`: after that was given a sample, add some of the samples
	// that start the bytes which follow it, and give their size. Each must be followed by
	// another sample's header within those bytes.
	size_t (*add_more)(void *tally, const struct record *sample, struct span following);
};

// Add the remaining records to `tally`.
MUST_USE struct pdata_error *reader_scan(struct reader *reader, const struct scanner *scanner,
					 void *tally);
