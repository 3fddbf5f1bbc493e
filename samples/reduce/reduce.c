#include "samples/reduce/reduce.h"

#include <math.h>

#include "samples/reduce/merge.h"
#include "samples/reduce/prune.h"
#include "samples/reduce/thin.h"
#include "samples/reduce/trim.h"

#define FINEST_QUANTUM (NSEC_PER_SEC / 1000)
// A function is hot if it has this share. The code of those takes up to a third of the limit
// before it is compressed, and stays even where samples have to go for it.
#define HOT_SHARE 0.001
#define HOT_CODE_PART 3
// A search aims just below the limit, and is content somewhat below that.
#define AIM 0.99
#define CLOSE_ENOUGH 0.96

enum {
	FEWEST_SLICES = 10, // Fewer are no timeline.
	FEWEST_STEPS = 100, // A share is then still right to a point.
	MOST_TRIES = 6,
};

struct reducer {
	const struct reduce_options *goal;
	struct rewrite_options plain, packed; // For the drafts between steps, and for results.
	struct section_cache sections;
	struct warnings repeated; // What the first copy has warned of already.
	struct draft *result;	  // The best so far.

	struct trimmer *trimmer;
	uint64_t size_of_samples;
	struct thinner *thinner;
	uint64_t hot_code_size;
};

static void reducer_deinit(struct reducer *reducer)
{
	section_cache_deinit(&reducer->sections);
	warnings_deinit(&reducer->repeated);
}

static bool fits(const struct reducer *reducer, uint64_t size)
{
	return !reducer->goal->most_bytes || size <= reducer->goal->most_bytes;
}

static bool is_done(const struct reducer *reducer)
{
	return reducer->result->size && fits(reducer, reducer->result->size);
}

// Each draft that is offered has lost less than the last that fitted, if any did.
static void offer(struct reducer *reducer, struct draft *draft)
{
	struct draft *best = reducer->result;
	if (fits(reducer, draft->size) || !best->size ||
	    (!is_done(reducer) && draft->size < best->size))
		draft_move(best, draft);
}

static struct pdata_error *open_draft(const struct reducer *reducer, struct draft *draft)
{
	return draft_open(draft, reducer->goal->writer.threads);
}

// Offer an open draft as it is, compressed. `gives_up` stops that once it is sure not to fit.
static struct pdata_error *offer_packed(struct reducer *reducer, struct draft *from, bool gives_up,
					uint64_t *size)
{
	AUTO(recording_deinit) struct recording copy = {0};
	AUTO(draft_deinit) struct draft packed = {0};
	struct rewrite_options options = reducer->packed;
	options.most_bytes = gives_up ? reducer->goal->most_bytes : 0;
	TRY(recording_copy(&copy, from->recording));
	TRY(draft_write(&packed, from->reader, &copy, &options));
	*size = packed.size;
	if (!gives_up || fits(reducer, packed.size))
		offer(reducer, &packed);
	return NULL;
}

// One way to lose less or more, and the size that it gives. The size grows with the amount.
struct attempt {
	uint64_t amount, size;
};

typedef struct pdata_error *attempt_fn(struct reducer *reducer, struct attempt *attempt);

// What is added to the least size goes nearly as a power of the amount. Two attempts give that
// power.
static uint64_t next_amount(struct attempt least, struct attempt older, struct attempt newer,
			    double aim)
{
	double added = MAX((double)newer.size - (double)least.size, 1), power = 1;
	if (older.size > least.size && older.amount != newer.amount)
		power = log(added / (double)(older.size - least.size)) /
			log((double)(newer.amount - least.amount) /
			    (double)(older.amount - least.amount));
	double factor = pow(MAX(aim - (double)least.size, 0) / added, 1 / MIN(MAX(power, 0.25), 2));
	return least.amount + (uint64_t)MIN((double)(newer.amount - least.amount) * factor, 0x1p62);
}

// Find about the largest amount that fits, between one that does and one that does not.
static struct pdata_error *search(struct reducer *reducer, attempt_fn *try, struct attempt least,
				  struct attempt most, uint64_t *ret)
{
	double limit = (double)reducer->goal->most_bytes;
	struct attempt low = least, high = most, older = least, newer = most;
	for (int tries = 0; tries < MOST_TRIES && (double)low.size < limit * CLOSE_ENOUGH &&
			    low.amount + 1 < high.amount;
	     tries++) {
		struct attempt attempt = {next_amount(least, older, newer, limit * AIM)};
		if (attempt.amount <= low.amount || attempt.amount >= high.amount)
			attempt.amount = low.amount + (high.amount - low.amount) / 2;
		TRY(try(reducer, &attempt));
		*(fits(reducer, attempt.size) ? &low : &high) = attempt;
		older = newer;
		newer = attempt;
	}
	*ret = low.amount;
	return NULL;
}

static struct pdata_error *try_thinning(struct reducer *reducer, struct attempt *attempt)
{
	AUTO(draft_deinit) struct draft thinned = {0};
	AUTO(draft_deinit) struct draft pruned = {0};
	AUTO(draft_deinit) struct draft trimmed = {0};
	AUTO(trimmer_guard) struct trimmer *trimmer = NULL;
	TRY(thinner_write(reducer->thinner, attempt->amount, reducer->plain, &thinned));
	TRY(open_draft(reducer, &thinned));
	TRY(draft_prune(&thinned, reducer->plain, &pruned));
	TRY(open_draft(reducer, &pruned));
	TRY(trimmer_create(&pruned, &trimmer));
	TRY(trimmer_write(trimmer, reducer->hot_code_size, reducer->packed, &trimmed));
	attempt->size = trimmed.size;
	offer(reducer, &trimmed);
	return NULL;
}

// `size` is that of the result without thinning.
static struct pdata_error *give_up_samples(struct reducer *reducer, struct draft *from,
					   uint64_t size)
{
	AUTO(thinner_guard) struct thinner *thinner = NULL;
	TRY(open_draft(reducer, from));
	TRY(thinner_create(from, &thinner));
	reducer->thinner = thinner;
	struct attempt least = {FEWEST_STEPS}, most = {thinner_most_steps(thinner), size};
	TRY(try_thinning(reducer, &least));
	while (!fits(reducer, least.size) && reducer->hot_code_size) {
		reducer->hot_code_size =
			reducer->hot_code_size > KIB(4) ? reducer->hot_code_size / 4 : 0;
		TRY(try_thinning(reducer, &least));
	}
	return fits(reducer, least.size)
		       ? search(reducer, try_thinning, least, most, &(uint64_t){0})
		       : NULL;
}

static struct pdata_error *takes_none(const void *selection, const struct record *record, bool *ret,
				      uint64_t *time)
{
	*ret = false;
	return NULL;
}

// The samples take the same room whatever code there is, so they are not compressed again.
static struct pdata_error *measure_code(struct reducer *reducer, struct attempt *attempt)
{
	AUTO(draft_deinit) struct draft trimmed = {0};
	struct rewrite_options options = reducer->packed;
	options.cut.takes = takes_none;
	TRY(trimmer_write(reducer->trimmer, attempt->amount, options, &trimmed));
	attempt->size = trimmed.size + reducer->size_of_samples;
	return NULL;
}

static struct pdata_error *try_code(struct reducer *reducer, struct attempt *attempt)
{
	AUTO(draft_deinit) struct draft trimmed = {0};
	TRY(trimmer_write(reducer->trimmer, attempt->amount, reducer->packed, &trimmed));
	attempt->size = trimmed.size;
	offer(reducer, &trimmed);
	return NULL;
}

// `size` is that of the result with all the code.
static struct pdata_error *give_up_code(struct reducer *reducer, struct draft *merged,
					uint64_t size)
{
	AUTO(trimmer_guard) struct trimmer *trimmer = NULL;
	TRY(trimmer_create(merged, &trimmer));
	reducer->trimmer = trimmer;
	reducer->hot_code_size = MIN(trimmer_code_size(trimmer, HOT_SHARE),
				     reducer->goal->most_bytes / HOT_CODE_PART);
	struct attempt least = {reducer->hot_code_size},
		       most = {trimmer_code_size(trimmer, 0), size};
	TRY(try_code(reducer, &least));
	if (!is_done(reducer)) {
		AUTO(draft_deinit) struct draft trimmed = {0};
		TRY(trimmer_write(trimmer, least.amount, reducer->plain, &trimmed));
		return give_up_samples(reducer, &trimmed, least.size);
	}
	struct attempt best = least;
	TRY(measure_code(reducer, &best));
	reducer->size_of_samples = least.size - MIN(best.size, least.size);
	TRY(search(reducer, measure_code, least, most, &best.amount));
	return best.amount > least.amount ? try_code(reducer, &best) : NULL;
}

static struct pdata_error *try_merging(struct reducer *reducer, struct draft *from,
				       uint64_t quantum, struct draft *merged, uint64_t *size)
{
	struct warnings *warnings = merged->size ? &reducer->repeated : reducer->goal->warnings;
	TRY(draft_merge(from, quantum, reducer->plain, warnings, merged));
	TRY(open_draft(reducer, merged));
	return offer_packed(reducer, merged, is_done(reducer), size);
}

// Keep as fine a timeline as fits, in powers of ten.
static struct pdata_error *win_back_time(struct reducer *reducer, struct draft *from,
					 struct draft *merged)
{
	const struct reduce_options *goal = reducer->goal;
	uint64_t first, last, quantum = FINEST_QUANTUM, size = 0;
	replay_time_range(from->replay, &first, &last);
	while (quantum * 10 <= (last - first) / FEWEST_SLICES)
		quantum *= 10;
	for (; fits(reducer, size) && quantum >= FINEST_QUANTUM && quantum > goal->time_quantum;
	     quantum /= 10)
		TRY(try_merging(reducer, from, quantum, merged, &size));
	return NULL;
}

static struct pdata_error *give_up_time(struct reducer *reducer, struct draft *from)
{
	const struct reduce_options *goal = reducer->goal;
	AUTO(draft_deinit) struct draft merged = {0};
	uint64_t size;
	TRY(try_merging(reducer, from, goal->time_quantum, &merged, &size));
	if (goal->merges && is_done(reducer))
		return NULL;
	if (goal->time_quantum)
		TRY(try_merging(reducer, from, 0, &merged, &size));
	return is_done(reducer) ? win_back_time(reducer, from, &merged)
				: give_up_code(reducer, &merged, size);
}

struct pdata_error *reduce(struct draft *from, const struct reduce_options *options,
			   struct draft *ret)
{
	AUTO(reducer_deinit) struct reducer reducer = {options, .result = ret};
	reducer.plain = (struct rewrite_options){.warnings = &reducer.repeated,
						 .progress = options->progress};
	reducer.packed = reducer.plain;
	reducer.packed.writer = options->writer;
	reducer.packed.writer.section_cache = &reducer.sections;

	TRY(open_draft(&reducer, from));
	if (!options->merges)
		TRY(offer_packed(&reducer, from, true, &(uint64_t){0}));
	return is_done(&reducer) ? NULL : give_up_time(&reducer, from);
}
