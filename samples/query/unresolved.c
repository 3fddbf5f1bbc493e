#include "samples/query/unresolved.h"

#include <inttypes.h>

#include "format/base/interner.h"
#include "format/text/text.h"

enum {
	CAUSES_LISTED = 32,
	OBJECTS_LISTED = 8, // For one cause; JSON has them all.
};

#define UNMAPPED "nothing was mapped at these addresses"
#define KEEP_FRAME_POINTERS \
	"Such callers come from code without frame pointers: build it with " \
	"-fno-omit-frame-pointer, or record with --call-graph dwarf."

struct shortfall unnamed_shortfall(struct object *object)
{
	if (!object)
		return (struct shortfall){UNMAPPED};
	struct shortfall shortfall = object_shortfall(object, NEED_NAMES);
	return shortfall.cause ? shortfall : (struct shortfall){"no symbol covers these addresses"};
}

static struct shortfall why_unmapped(const struct unresolved *gap, const struct losses *losses)
{
	if (gap->mode == MODE_KERNEL)
		return (struct shortfall){
			"the recording lists no kernel code at these addresses",
			"Record as root, who can see the addresses of modules and BPF programs."};
	if (gap->mode == MODE_UNKNOWN)
		return (struct shortfall){"the recording does not say whose addresses these are"};
	if (gap->mode != MODE_USER)
		return (struct shortfall){
			"these addresses are a virtual machine's or a hypervisor's",
			"Record inside the machine whose code you want to see."};
	if (losses->deep_forks)
		return (struct shortfall){
			"maps are inherited through at most 256 nested forks, and the recording "
			"goes past that limit",
			"Attach to the running process with -p, which records its maps afresh."};
	if (!gap->samples)
		return (struct shortfall){UNMAPPED, KEEP_FRAME_POINTERS};
	if (losses->map_timeouts)
		return (struct shortfall){"the recorder gave up before it had read all the maps",
					  "Record with a longer --proc-map-timeout."};
	if (losses->lost_records)
		return (struct shortfall){
			"there is no map of these addresses, and records were lost",
			"Record with a larger buffer (-m)."};
	return (struct shortfall){UNMAPPED};
}

// The kernel follows a frame pointer even where the code keeps other data in that register.
static bool looks_like_false_callers(const struct unresolved *gap)
{
	return strcmp(gap->cause, CAUSE_NOT_IN_TABLES) == 0 ||
	       strcmp(gap->cause, CAUSE_NOT_CODE) == 0;
}

static int compare_weights(const struct unresolved *a, const struct unresolved *b)
{
	return COMPARE(b->samples, a->samples) ?: COMPARE(b->callers, a->callers);
}

static int compare_unresolved(const void *left, const void *right)
{
	const struct unresolved *a = left, *b = right;
	return compare_weights(a, b) ?: strcmp(a->path, b->path) ?: strcmp(a->cause, b->cause);
}

void unresolved_settle(unresolved_vector *all, const struct losses *losses)
{
	vector_for_each(gap, all) {
		if (gap->is_unmapped) {
			struct shortfall why = why_unmapped(gap, losses);
			gap->cause = why.cause;
			gap->remedy = why.remedy;
		} else if (looks_like_false_callers(gap)) {
			bool are_callers = gap->mode == MODE_USER && gap->callers > gap->samples;
			gap->remedy = are_callers ? KEEP_FRAME_POINTERS : NULL;
		}
	}
	vector_sort(all, compare_unresolved);
}

// The objects that want one remedy. Their causes differ at most in paths and build ids.
struct cause {
	struct unresolved sum;
	size_t count;
	const struct unresolved *gravest[OBJECTS_LISTED];
};

typedef VECTOR(struct cause) cause_vector;

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;
	return compare_weights(&a->sum, &b->sum) ?: COMPARE(a->gravest[0], b->gravest[0]);
}

static struct pdata_error *group_by_cause(const unresolved_vector *all, cause_vector *ret)
{
	AUTO(interner_deinit) struct interner keys = {0};
	vector_for_each(gap, all) {
		uint32_t index;
		TRY(interner_add(&keys, span_of_string(gap->remedy ?: gap->cause), &index));
		TRY(vector_resize(ret, keys.keys.count));
		struct cause *cause = &ret->items[index];
		cause->sum.samples += gap->samples;
		cause->sum.callers += gap->callers;
		if (cause->count < OBJECTS_LISTED)
			cause->gravest[cause->count] = gap;
		cause->count++;
	}
	vector_sort(ret, compare_causes);
	return NULL;
}

// A stray sample or two, as in the padding between functions, is not worth a warning.
static bool is_noticeable(const struct unresolved *sum, uint64_t samples)
{
	return sum->samples >= MAX(samples / 10000, 1) || sum->callers >= MAX(samples / 100, 1);
}

static double percent_of(const struct unresolved *part, uint64_t samples)
{
	return samples ? 100 * (double)part->samples / (double)samples : 0;
}

static void put_totals(const struct unresolved *sum, uint64_t samples, struct buffer *out)
{
	buffer_put_string(out, "no symbol for ");
	if (sum->samples)
		buffer_printf(out, "%" PRIu64 " sample%s (%.2f%%)%s", sum->samples,
			      plural(sum->samples), percent_of(sum, samples),
			      sum->callers ? " and " : "");
	if (sum->callers)
		buffer_printf(out, "%" PRIu64 " caller%s", sum->callers, plural(sum->callers));
}

static void put_gravest(const cause_vector *causes, uint64_t samples, struct buffer *out)
{
	const struct cause *cause = causes->items;
	while (cause < vector_last(causes) && !is_noticeable(&cause->sum, samples))
		cause++;
	if (!is_noticeable(&cause->sum, samples))
		cause = causes->items;
	const struct unresolved *first = cause->gravest[0];
	const char *chiefly = causes->count > 1 ? ", chiefly" : "";
	if (cause->count > 1)
		buffer_printf(out, "%s in %zu objects such as %s", chiefly, cause->count,
			      first->path);
	else if (!first->is_unmapped)
		buffer_printf(out, "%s in %s", chiefly, first->path);
	else if (causes->count > 1)
		buffer_put_string(out, ", chiefly for this cause");
	buffer_printf(out, ": %s.", first->cause);
	if (first->remedy)
		buffer_printf(out, " %s", first->remedy);
	if (causes->count > 1 || cause->count > 1)
		buffer_put_string(out, " (-v tells the rest)");
}

static void put_cause(const struct cause *cause, uint64_t samples, struct buffer *out)
{
	for (size_t i = 0; i < MIN(cause->count, OBJECTS_LISTED); i++) {
		const struct unresolved *gap = cause->gravest[i];
		if (gap->samples)
			buffer_printf(out, "\n  %6.2f%%", percent_of(gap, samples));
		else
			buffer_put_string(out, "\n  callers");
		buffer_printf(out, "  %s: %s", gap->path, gap->cause);
	}
	if (cause->count > OBJECTS_LISTED)
		buffer_printf(out,
			      "\n           and %zu more, %.2f%% with those above; "
			      "`pdata report --json` lists them all",
			      cause->count - OBJECTS_LISTED, percent_of(&cause->sum, samples));
	if (cause->gravest[0]->remedy)
		buffer_printf(out, "\n           %s", cause->gravest[0]->remedy);
}

void unresolved_describe(const unresolved_vector *all, uint64_t samples, bool in_brief,
			 struct buffer *out)
{
	struct unresolved sum = {0};
	vector_for_each(gap, all) {
		sum.samples += gap->samples;
		sum.callers += gap->callers;
	}
	AUTO(vector_deinit) cause_vector causes = {0};
	AUTO(error_guard) struct pdata_error *error = group_by_cause(all, &causes);
	out->failed |= error != NULL;
	if (error || !causes.count || (in_brief && !is_noticeable(&sum, samples)))
		return;

	put_totals(&sum, samples, out);
	if (in_brief) {
		put_gravest(&causes, samples, out);
	} else {
		buffer_put_byte(out, ':');
		for (size_t i = 0; i < MIN(causes.count, CAUSES_LISTED); i++)
			put_cause(&causes.items[i], samples, out);
		if (causes.count > CAUSES_LISTED)
			buffer_printf(out, "\n  and %zu more causes", causes.count - CAUSES_LISTED);
	}
	buffer_put_byte(out, '\0');
}
