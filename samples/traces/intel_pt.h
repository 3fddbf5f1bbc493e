// What the two halves of the Intel PT decoder share. Private to samples/traces/.
#pragma once

#include "samples/traces/decoder.h"
#include "samples/traces/intel_pt_clock.h"

enum {
	PSB_SIZE = 16,
};

// A part of a file that an address filter let through.
struct pt_filter {
	uint64_t offset, size;
	struct span path; // Empty for the kernel.
};

struct intel_pt {
	struct decoder decoder;
	struct pt_rates rates;
	bool is_coarse; // Only TSC packets tell the time, so it lags far behind.
	VECTOR(struct pt_filter) filters;
};

// The offset of the first sync point at or after `from`, or the size if there is none.
size_t pt_find_sync_point(struct span bytes, size_t from);

MUST_USE struct pdata_error *pt_decode(const struct decoder *decoder, const struct chunk *chunk,
				       struct walker *walker);
