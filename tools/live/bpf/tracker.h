// Keeps up with what the kernel has loaded, and describes each new piece in the journal.
#pragma once

#include "tools/live/bpf/images.h"

struct tracker {
	struct journal *journal;
	struct attach_targets targets;
	struct images images;

	struct table symbols;  // By address.
	struct table programs; // From the id of each that has been described to that of its BTF.
	struct table btfs;     // From an id to its owner in the journal.
	uint64_t last_owner;

	// The tables may be wrong: nothing has been scanned yet, or records were lost in this gap.
	bool stale;
	uint64_t gap_start, gap_end;
	struct table last_times; // Of a record, by CPU.
	struct table touched;	 // The addresses that records have spoken of during a scan.
	bool scanning;
	struct notices notices;
};

// With no `memory`, code is left out. Both stay the caller's.
void tracker_init(struct tracker *tracker, struct journal *journal, struct kernel_memory *memory);
void tracker_deinit(struct tracker *tracker);

// Deal with all that has happened. Gives the nanoseconds until the next step is due, unless a
// record comes first. A `last` step gives up on what it cannot read at once.
MUST_USE struct pdata_error *tracker_step(struct tracker *tracker, struct sideband *sideband,
					  bool last, uint64_t *wait);
