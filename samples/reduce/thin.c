// Samples are sorted by function and instruction, and cut into runs of equal period. No run crosses
// the end of a function that is at least a run long, so such a function's own share stays exact.
//
// Which sample of a run stays decides all other shares: those of callers, threads, objects and
// CPUs. Each of those is a trait of the sample, and has an error so far. The sample that stays is
// the one that leaves the least sum of squared errors, so that errors cancel instead of adding up.
#include "samples/reduce/thin.h"

#include <math.h>

#include "readers/container/walk.h"
#include "samples/query/locations.h"
#include "samples/reduce/events.h"

enum trait_kind {
	TRAIT_IN_FUNCTION,
	TRAIT_UNDER_FUNCTION, // It is anywhere on the stack.
	TRAIT_OBJECT,
	TRAIT_THREAD,
	TRAIT_COMM,
	TRAIT_CPU,
	TRAIT_KINDS,
};

struct trait {
	enum trait_kind kind;
	uint32_t last_sample; // Plus 1, so that recursion counts once.
	double error;	      // The period that it has now, less that which it had.
};

struct candidate {
	uint64_t row_period; // Of all the samples of its event, command and function.
	uint64_t offset, period, count;
	uint32_t event, row, traits, ordinal;
};

struct outcome {
	uint64_t period, count; // A count of 0 for a sample that goes.
};

struct thinner {
	struct draft *from;
	VECTOR(bool) is_thinned;     // By event.
	uint64_t others, most_steps; // The samples that are not; see thinner_most_steps().
	VECTOR(struct candidate) candidates;

	struct locations functions;
	struct interner comms, trait_lists, rows;
	struct table trait_indexes;
	VECTOR(struct trait) traits;
	VECTOR(uint64_t) row_periods;
	index_vector stack, list; // Of the sample at hand.

	// Of one attempt.
	VECTOR(const struct candidate *) run;
	VECTOR(struct outcome) outcomes; // By ordinal.
	struct recording output;
	size_t next;
	struct buffer bytes;
	struct record record;
};

void thinner_destroy(struct thinner *thinner)
{
	if (!thinner)
		return;
	vector_deinit(&thinner->is_thinned);
	vector_deinit(&thinner->candidates);
	locations_deinit(&thinner->functions);
	interner_deinit(&thinner->comms);
	interner_deinit(&thinner->trait_lists);
	interner_deinit(&thinner->rows);
	table_deinit(&thinner->trait_indexes);
	vector_deinit(&thinner->traits);
	vector_deinit(&thinner->row_periods);
	vector_deinit(&thinner->stack);
	vector_deinit(&thinner->list);
	vector_deinit(&thinner->run);
	vector_deinit(&thinner->outcomes);
	recording_deinit(&thinner->output);
	buffer_deinit(&thinner->bytes);
	free(thinner);
}

static struct pdata_error *add_trait(struct thinner *thinner, enum trait_kind kind, uint32_t value)
{
	struct table_slot *slot =
		table_insert(&thinner->trait_indexes, (uint64_t)value * TRAIT_KINDS + kind);
	if (!slot)
		return error_no_memory();
	if (!slot->value) {
		TRY(vector_append(&thinner->traits, (struct trait){kind}));
		slot->value = thinner->traits.count;
	}
	struct trait *trait = &thinner->traits.items[slot->value - 1];
	if (trait->last_sample == thinner->candidates.count + 1)
		return NULL;
	trait->last_sample = thinner->candidates.count + 1;
	return vector_append(&thinner->list, slot->value - 1);
}

static struct pdata_error *classify(struct thinner *thinner, const struct replayed_sample *sample,
				    struct candidate *candidate)
{
	struct sample_stack stack = sample_stack_of(sample);
	uint32_t function, comm;
	TRY(locations_add(&thinner->functions, frame_location(stack.leaf), &function));
	TRY(interner_add(&thinner->comms, span_of_string(sample->thread->comm), &comm));
	uint32_t row[] = {candidate->event, comm, function};
	TRY(interner_add(&thinner->rows, span_of(row, sizeof(row)), &candidate->row));

	thinner->list.count = 0;
	TRY(add_trait(thinner, TRAIT_IN_FUNCTION, function));
	TRY(add_trait(thinner, TRAIT_UNDER_FUNCTION, function));
	TRY(add_trait(thinner, TRAIT_OBJECT,
		      stack.leaf->object ? stack.leaf->object->index + 1 : 0));
	TRY(add_trait(thinner, TRAIT_THREAD, sample->thread->index));
	TRY(add_trait(thinner, TRAIT_COMM, comm));
	TRY(add_trait(thinner, TRAIT_CPU, sample->fields->cpu));
	TRY(vector_resize(&thinner->stack, stack.depth - 1));
	TRY(locations_add_frames(&thinner->functions, stack.callers, stack.depth - 1,
				 thinner->stack.items));
	vector_for_each(caller, &thinner->stack)
		TRY(add_trait(thinner, TRAIT_UNDER_FUNCTION, *caller));
	return interner_add(&thinner->trait_lists,
			    span_of(thinner->list.items, thinner->list.count * sizeof(uint32_t)),
			    &candidate->traits);
}

static bool is_candidate(const struct thinner *thinner, const struct record *record)
{
	const struct event *event = record->type == RECORD_SAMPLE
					    ? record_event(thinner->from->recording, record)
					    : NULL;
	return event && thinner->is_thinned.items[event->index];
}

static struct pdata_error *gather(void *context, const struct record *record)
{
	struct thinner *thinner = context;
	if (!is_candidate(thinner, record)) {
		thinner->others += record->type == RECORD_SAMPLE;
		return NULL;
	}
	const struct replayed_sample *sample;
	TRY(replay_resolve(thinner->from->replay, record, true, &sample));
	if (!sample || thinner->candidates.count == UINT32_MAX - 1)
		return error_new(ERROR_LIMIT, "the samples cannot be thinned");
	struct candidate candidate = {
		.offset = sample->leaf.offset,
		.period = sample->period,
		.count = sample_count_of(sample->event, sample->fields),
		.event = sample->event->index,
		.ordinal = thinner->candidates.count,
	};
	TRY(classify(thinner, sample, &candidate));
	TRY(vector_resize(&thinner->row_periods, thinner->rows.keys.count));
	uint64_t *row_period = &thinner->row_periods.items[candidate.row];
	*row_period = add_saturating(*row_period, candidate.period);
	return vector_append(&thinner->candidates, candidate);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(a->event, b->event) ?: COMPARE(b->row_period, a->row_period) ?: COMPARE(a->row, b->row) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->ordinal, b->ordinal);
}

// The candidates of one event.
struct share {
	const struct candidate *first, *end;
	uint64_t period, count;
};

static bool next_share(const struct thinner *thinner, struct share *share)
{
	const struct candidate *first = share->end ?: thinner->candidates.items;
	*share = (struct share){first, first};
	for (; first && share->end <= vector_last(&thinner->candidates) &&
	       share->end->event == first->event;
	     share->end++) {
		share->period = add_saturating(share->period, share->end->period);
		share->count = add_saturating(share->count, share->end->count);
	}
	return share->end != first;
}

struct pdata_error *thinner_create(struct draft *from, struct thinner **ret)
{
	AUTO(thinner_guard) struct thinner *thinner = calloc(1, sizeof(*thinner));
	if (!thinner)
		return error_no_memory();
	thinner->from = from;
	thinner->functions.merge_functions = true;
	thinner->bytes.order = from->recording->order;
	vector_for_each(event, &from->recording->events)
		TRY(vector_append(&thinner->is_thinned,
				  event_nature(from->recording, *event) != EVENT_ORDERED));
	TRY(walk_records(from->reader, gather, thinner));
	vector_for_each(candidate, &thinner->candidates)
		candidate->row_period = thinner->row_periods.items[candidate->row];
	vector_sort(&thinner->candidates, compare_candidates);
	for (struct share share = {0}; next_share(thinner, &share);)
		thinner->most_steps = MAX(thinner->most_steps, share.count);
	TRY(objects_check(replay_objects(from->replay)));
	*ret = HAND_OVER(thinner);
	return NULL;
}

uint64_t thinner_most_steps(const struct thinner *thinner)
{
	return thinner->most_steps;
}

static void add_error(struct thinner *thinner, const struct candidate *candidate, double period)
{
	struct span list = thinner->trait_lists.keys.items[candidate->traits];
	for (size_t at = 0; at < list.size; at += sizeof(uint32_t))
		thinner->traits.items[load_u32(list.data + at, ORDER_HOST)].error += period;
}

// By how much the squared errors would grow if the candidate got this period, divided by that.
static double cost_of(const struct thinner *thinner, const struct candidate *candidate,
		      double period)
{
	struct span list = thinner->trait_lists.keys.items[candidate->traits];
	double cost = 0;
	for (size_t at = 0; at < list.size; at += sizeof(uint32_t))
		cost += 2 * thinner->traits.items[load_u32(list.data + at, ORDER_HOST)].error +
			period;
	return cost;
}

static void close_run(struct thinner *thinner, struct outcome *sum)
{
	vector_for_each(member, &thinner->run)
		add_error(thinner, *member, -(double)(*member)->period);
	const struct candidate *best = NULL;
	double least = INFINITY;
	vector_for_each(member, &thinner->run) {
		double cost = cost_of(thinner, *member, (double)sum->period);
		if (cost < least) {
			least = cost;
			best = *member;
		}
	}
	if (best) {
		add_error(thinner, best, (double)sum->period);
		thinner->outcomes.items[best->ordinal] = *sum;
	}
	thinner->run.count = 0;
	*sum = (struct outcome){0};
}

static struct pdata_error *thin_share(struct thinner *thinner, const struct share *share,
				      uint64_t step)
{
	struct outcome sum = {0};
	uint64_t due =
		step; // Less what the last run had too much, so that runs are right on average.
	for (const struct candidate *each = share->first; each < share->end; each++) {
		if (each->period >= step) {
			thinner->outcomes.items[each->ordinal] =
				(struct outcome){each->period, each->count};
		} else {
			TRY(vector_append(&thinner->run, each));
			sum.period = add_saturating(sum.period, each->period);
			sum.count = add_saturating(sum.count, each->count);
		}
		bool is_last = each + 1 == share->end;
		if (is_last || sum.period >= due ||
		    (each->row_period >= step && each[1].row != each->row)) {
			due = step - (sum.period > due ? MIN(sum.period - due, step) : 0);
			close_run(thinner, &sum);
		}
	}
	return NULL;
}

// The largest error of a kind of trait, in millionths of the period. It is forgotten afterwards.
static uint32_t take_error(struct thinner *thinner, enum trait_kind kind, uint64_t period)
{
	double largest = 0;
	vector_for_each(trait, &thinner->traits) {
		if (trait->kind == kind) {
			largest = MAX(largest, fabs(trait->error));
			trait->error = 0;
		}
	}
	return (uint32_t)ceil(MIN(largest / (double)MAX(period, 1), 1) * REDUCTION_ERROR_UNIT);
}

static struct pdata_error *choose(struct thinner *thinner, uint64_t steps,
				  struct reduction_section *reduction)
{
	thinner->outcomes.count = 0;
	TRY(vector_resize(&thinner->outcomes, thinner->candidates.count));
	uint32_t errors[TRAIT_KINDS] = {0};
	for (struct share share = {0}; next_share(thinner, &share);) {
		TRY(thin_share(thinner, &share, share.period / steps));
		for (enum trait_kind kind = 0; kind < TRAIT_KINDS; kind++) {
			uint32_t error = take_error(thinner, kind, share.period);
			errors[kind] = MAX(errors[kind], error);
		}
	}
	uint64_t kept = 0;
	vector_for_each(outcome, &thinner->outcomes)
		kept += outcome->count != 0;
	reduction->lost |= kept < thinner->candidates.count ? REDUCED_SAMPLES : 0;
	reduction->stored_samples = thinner->others + kept;
	// An earlier thinning may have erred the same way.
	reduction->self_error =
		MIN(reduction->self_error, REDUCTION_ERROR_UNIT) + errors[TRAIT_IN_FUNCTION];
	reduction->children_error =
		MIN(reduction->children_error, REDUCTION_ERROR_UNIT) + errors[TRAIT_UNDER_FUNCTION];
	return NULL;
}

static struct pdata_error *edit(void *context, const struct record **record)
{
	struct thinner *thinner = context;
	if (!is_candidate(thinner, *record))
		return NULL;
	const struct outcome *outcome = &thinner->outcomes.items[thinner->next++];
	if (!outcome->count) {
		*record = NULL;
		return NULL;
	}
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(thinner->from->recording, *record, &sample, &event));
	event = thinner->output.events.items[event->index];
	sample.period = outcome->period;
	sample.weight = event->is_merged ? outcome->count : sample.weight;
	thinner->bytes.size = 0;
	TRY(record_encode(&thinner->bytes, RECORD_SAMPLE, (*record)->misc, &sample, event, NULL));
	thinner->record = record_at(thinner->bytes.data, thinner->bytes.order);
	*record = &thinner->record;
	return NULL;
}

struct pdata_error *thinner_write(struct thinner *thinner, uint64_t steps,
				  struct rewrite_options options, struct draft *ret)
{
	struct recording *output = &thinner->output;
	recording_deinit(output);
	TRY(recording_copy(output, thinner->from->recording));
	vector_for_each(event, &output->events)
		if (thinner->is_thinned.items[(*event)->index])
			TRY(event_make_summed(output, *event));
	TRY(feature_describe_events(output));
	struct reduction_section reduction = reduction_of(output);
	TRY(choose(thinner, steps, &reduction));
	TRY(recording_set_reduction(output, reduction));

	thinner->next = 0;
	options.edit = edit;
	options.context = thinner;
	return draft_write(ret, thinner->from->reader, output, &options);
}
