// top's heading, and its tables as text.
#pragma once

#include "tools/browser/view.h"
#include "tools/top/sampler.h"

// Append what follows an event's name: how fast its samples came in the last `seconds`, how much of
// a table is in the kernel, and what was lost.
void tables_put_summary(struct buffer *out, const struct sampler *sampler,
			const struct groups *groups, double seconds);

// Print a table for each event, of at most `entries` lines unless that is 0.
MUST_USE struct pdata_error *tables_print(struct sampler *sampler, const struct view *view,
					  uint64_t entries, double seconds);
