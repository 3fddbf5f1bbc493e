// The checks that reading a recording does not make by itself. What they find becomes a fault of
// the reader.
#pragma once

#include "readers/container/scan.h"

enum checksum_coverage {
	CHECKSUMS_NONE,	    // Another tool wrote the file.
	CHECKSUMS_SECTIONS, // Only pdata's sections have any: it was cut or rewritten, or is an old
			    // pipe.
	CHECKSUMS_ALL,
};

struct findings {
	uint64_t records, samples;
	enum checksum_coverage checksums;
};

// Reads a rewindable reader to its end.
MUST_USE struct pdata_error *checks_run(struct reader *reader, progress_fn *progress,
					struct findings *ret);

// Only the checksums, of a reader that is at its end. Whatever writes new ones must first compare
// the old, or it would hide damage.
MUST_USE struct pdata_error *checks_compare_checksums(struct reader *reader, progress_fn *progress,
						      enum checksum_coverage *ret);
