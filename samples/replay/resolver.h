// Gives the samples of a batch their threads and stacks. Each worker has a resolver of its own.
#pragma once

#include "samples/query/sample_filter.h"
#include "samples/replay/batch.h"
#include "samples/replay/machine.h"

// What all resolvers of a replay share.
struct replay_shared {
	struct machine machine;
	struct selector selector;
	struct sample_filter *filter; // May be NULL.
	struct visitor filter_needs;  // Only `stacks` and `heads_only` mean anything.
	struct reader *reader;	      // Told of damaged records; NULL in a live replay.
	bool is_timed;		      // Otherwise a moment is a position in the file.
	unsigned max_stack;
};

static inline uint64_t shared_moment(const struct replay_shared *shared,
				     const struct record_order *order)
{
	return shared->is_timed ? order->time : order->position;
}

// Like reader_tolerate().
MUST_USE struct pdata_error *shared_tolerate(const struct replay_shared *shared,
					     const struct record *record,
					     struct pdata_error *error);

struct frame shared_locate(const struct replay_shared *shared, int32_t pid, enum cpu_mode mode,
			   uint64_t ip, uint64_t moment);

struct resolver;

MUST_USE struct pdata_error *resolver_create(const struct replay_shared *shared, unsigned worker,
					     struct resolver **ret);
void resolver_destroy(struct resolver *resolver);
DEFINE_GUARD(resolver_guard, struct resolver, resolver_destroy)

struct view *resolver_view(struct resolver *resolver, int32_t pid, int32_t tid, uint64_t moment);

// Call after the machine has changed.
void resolver_forget(struct resolver *resolver);

// Add the stacks that it has found truncated since this was last asked.
void resolver_take_truncated(struct resolver *resolver, struct losses *losses);

// Go through a batch, which must not change meanwhile. Gives its next selected sample, or NULL.
void resolver_start(struct resolver *resolver, const struct batch *batch,
		    const struct visitor *visitor, unsigned worker, struct buffer *out);
MUST_USE struct pdata_error *resolver_next(struct resolver *resolver,
					   const struct replayed_sample **ret);

// Or resolve a sample that is in no batch.
MUST_USE struct pdata_error *resolver_resolve(struct resolver *resolver,
					      const struct record *record, uint64_t moment,
					      bool stacks, const struct replayed_sample **ret);

// Or give all of a batch to the visitor.
MUST_USE struct pdata_error *resolver_visit(struct resolver *resolver, const struct batch *batch,
					    const struct visitor *visitor, unsigned worker,
					    struct buffer *out);
