// Orders for samples: all that depends on what came before, worked out in order of time, so that
// any worker can then make the samples.
#pragma once

#include "samples/replay/locator.h"
#include "samples/traces/path.h"

// F(constant, name, the WANT_ bits that ask for it, the events of an operation that give it)
#define OPERATION_EVENTS(F) \
	F(L1D_MISS, "l1d-miss", WANT_FIRST_CACHE, OPERATION_L1D_MISS) \
	F(L1D_ACCESS, "l1d-access", WANT_FIRST_CACHE, OPERATION_L1D_ACCESS) \
	F(LLC_MISS, "llc-miss", WANT_LAST_CACHE, OPERATION_LLC_MISS) \
	F(LLC_ACCESS, "llc-access", WANT_LAST_CACHE, OPERATION_LLC_ACCESS) \
	F(TLB_MISS, "tlb-miss", WANT_TLB, OPERATION_TLB_MISS) \
	F(TLB_ACCESS, "tlb-access", WANT_TLB, OPERATION_TLB_ACCESS) \
	F(BRANCH_MISS, "branch-miss", WANT_BRANCHES, OPERATION_MISPREDICTED) \
	F(REMOTE, "remote-access", WANT_REMOTE, OPERATION_REMOTE) \
	F(MEMORY, "memory", WANT_ACCESSES, 0)

#define AS_TRACE_EVENT(constant, name, wanted, events) TRACED_##constant,
enum traced_event {
	OPERATION_EVENTS(AS_TRACE_EVENT) TRACED_INSTRUCTIONS,
	TRACED_BRANCHES,
	TRACED_RANGES,
	TRACED_CALLS,
	TRACED_GAPS,
	TRACED_EVENTS,
	TRACED_NOTHING = TRACED_EVENTS, // The order stands for one of the recording's own records.
};

struct caller {
	uint64_t ip;
	bool is_return; // Otherwise it was interrupted at the ip.
};

struct order {
	uint64_t ip, target, period;
	union {
		const struct block *block;	   // Of its instruction, or NULL.
		const struct operation *operation; // If the trace is of operations.
		uint64_t range_start;		   // 0 if there is no range.
		uint64_t duration;
		enum gap_cause gap;
		size_t record;
	};
	uint32_t setting, first_caller, first_branch;
	uint16_t caller_count, branch_count;
	uint16_t kind, call_depth;
	uint8_t event, index; // Of its instruction, in the block.
};

// Zeroed, there are none.
struct orders {
	VECTOR(struct order) all;
	VECTOR(struct setting) settings;
	VECTOR(struct caller) callers; // Innermost first.
	struct buffer branches;	       // As a sample has them.
	uint64_t earlier;	       // How many orders have been cleared.
	uint64_t round;		       // How often.
};

void orders_deinit(struct orders *orders);
void orders_clear(struct orders *orders);

// Makes samples of orders. Each worker has one.
struct order_filler {
	const struct event *const *events; // By traced_event.
	bool has_operations;
	unsigned max_stack;
	const struct visitor *visitor;
	unsigned worker;
	struct locator locator;
	VECTOR(struct frame) frames;
};

static inline uint64_t order_sequence(const struct orders *orders, const struct order *order)
{
	// A later stage may make many samples of one, and number them on from it.
	return (orders->earlier + (order - orders->all.items)) << 16;
}

// Give the visitor the samples of orders from `first` up to `end` or to the first that is not for a
// sample; and tell where that was.
MUST_USE struct pdata_error *orders_fill(const struct orders *orders, size_t *first, size_t end,
					 struct order_filler *filler, struct buffer *out);
