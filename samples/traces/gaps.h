// Gaps: where it is not known what a traced processor did, and why.
#pragma once

#include "format/base/buffer.h"
#include "samples/symbols/object.h"

// F(constant, the number that perf gives its like, cause, remedy)
#define GAP_CAUSES(F) \
	F(NO_CODE, 5, "the code that ran is missing", NULL) \
	F(UNMAPPED, 5, "no code is known at the address", \
	  "Generated code needs a jitdump, and a process that was already running needs its maps.") \
	F(MASKED, 5, "the target of a branch is missing from the code", \
	  "A module's file lacks them. Record with `pdata capture` as root, or `perf record --kcore`.") \
	F(GUEST, 5, "a guest's code ran", "Trace the host alone, with the modifier H.") \
	F(MISMATCH, 6, "the trace does not fit the code", \
	  "The code changed as it ran, or the trace is damaged. The kernel patches itself, so " \
	  "vmlinux will not do: record with `pdata capture` as root, or `perf record --kcore`.") \
	F(OVERFLOW, 7, "the processor's buffer overflowed", \
	  "Trace less, with --filter or with fewer timing packets.") \
	F(LOST, 8, "trace data was lost", \
	  "Record with a larger AUX buffer (-m ,PAGES), or filter the trace.") \
	F(SNAPSHOT, 8, "nothing was kept between two snapshots", \
	  "A larger AUX buffer (-m ,PAGES) makes each reach further back.") \
	F(DAMAGED, 3, "a packet is damaged or unknown", \
	  "`pdata dump --aux` lists the packets of Intel PT.") \
	F(TOO_LONG, 10, "the trace goes on too long without a sync point", \
	  "Record with a lower psb_period.")

#define AS_GAP_CAUSE(constant, code, cause, remedy) GAP_##constant,
enum gap_cause {
	GAP_NONE,
	GAP_CAUSES(AS_GAP_CAUSE) GAP_CAUSE_COUNT
};

const char *gap_cause_text(enum gap_cause cause);
unsigned gap_cause_code(enum gap_cause cause);

struct codeless_object {
	struct object *object;
	uint64_t gaps;
};

// Zeroed, it counts none.
struct gap_counts {
	uint64_t total, by_cause[GAP_CAUSE_COUNT];
	VECTOR(struct codeless_object) codeless; // In the order that they were met.
	struct table places;			 // In `codeless`, plus 1, by the object's index.
};

void gap_counts_deinit(struct gap_counts *counts);
// `object` is the one without code, for GAP_NO_CODE.
MUST_USE struct pdata_error *gap_counts_add(struct gap_counts *counts, enum gap_cause cause,
					    struct object *object);
// Append a warning for each cause, with its remedy on a second line and a NUL after it.
void gap_counts_describe(const struct gap_counts *counts, struct buffer *out);
