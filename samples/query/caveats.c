#include "samples/query/caveats.h"

#include <inttypes.h>

#include "format/text/text.h"

enum {
	LISTED = 8, // Objects or files in one message; JSON has them all.
};

// Samples and callers without a name in one object.
struct unnamed {
	struct object *object;
	uint64_t samples, callers;
};

void caveats_deinit(struct caveats *caveats)
{
	vector_deinit(&caveats->unresolved);
	vector_deinit(&caveats->unverified);
	interner_deinit(&caveats->strings);
	interner_deinit(&caveats->unresolved_keys);
	interner_deinit(&caveats->unverified_keys);
}

struct shortfall unnamed_shortfall(struct object *object)
{
	if (!object)
		return (struct shortfall){
			"nothing was mapped at these addresses",
			"If they are callers, the code has no frame pointers: build it with "
			"-fno-omit-frame-pointer, or record with --call-graph dwarf."};
	struct shortfall shortfall = object_shortfall(object, NEED_NAMES);
	return shortfall.cause ? shortfall : (struct shortfall){"no symbol covers these addresses"};
}

static struct pdata_error *add_unresolved(struct caveats *caveats, struct object *object,
					  uint64_t samples, uint64_t callers)
{
	struct shortfall shortfall = unnamed_shortfall(object);
	const char *key[] = {object ? object->path : "[unknown]", shortfall.cause,
			     shortfall.remedy};
	for (size_t i = 0; i < ARRAY_SIZE(key) && key[i]; i++) {
		key[i] = interner_string(&caveats->strings, span_of_string(key[i]));
		if (!key[i])
			return error_no_memory();
	}
	uint32_t index;
	TRY(interner_add(&caveats->unresolved_keys, span_of(key, sizeof(key)), &index));
	if (index == caveats->unresolved.count)
		TRY(vector_append(&caveats->unresolved,
				  (struct unresolved){key[0], key[1], key[2]}));
	caveats->unresolved.items[index].samples += samples;
	caveats->unresolved.items[index].callers += callers;
	return NULL;
}

static struct pdata_error *add_unverified(struct caveats *caveats, const char *path)
{
	uint32_t index;
	TRY(interner_add(&caveats->unverified_keys, span_of_string(path), &index));
	return index < caveats->unverified.count
		       ? NULL
		       : vector_append(&caveats->unverified,
				       interner_key(&caveats->unverified_keys, index));
}

struct pdata_error *caveats_add_replay(struct caveats *caveats, struct replay *replay,
				       uint64_t samples)
{
	struct losses *sum = &caveats->losses;
	const struct losses *more = replay_losses(replay);
	caveats->samples += samples;
	caveats->recorded_samples += replay_sample_count(replay);
	sum->lost_records = add_saturating(sum->lost_records, more->lost_records);
	sum->lost_samples = add_saturating(sum->lost_samples, more->lost_samples);
	sum->throttles += more->throttles;
	sum->truncated_aux += more->truncated_aux;
	sum->truncated_stacks += more->truncated_stacks;
	sum->undecoded_trace += more->undecoded_trace;
	sum->map_timeouts += more->map_timeouts;
	sum->stackless_waits = add_saturating(sum->stackless_waits, more->stackless_waits);
	for (size_t i = 0; i < DOUBTS; i++)
		sum->unaccounted[i] = add_saturating(sum->unaccounted[i], more->unaccounted[i]);

	const struct objects *objects = replay_objects(replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		const char *path = object_unverified_file(objects_get(objects, i));
		if (path)
			TRY(add_unverified(caveats, path));
	}
	return NULL;
}

void unnamed_counts_add(struct unnamed_counts *counts, struct object *object, uint64_t samples,
			uint64_t callers)
{
	size_t index = object ? object->index + 1 : 0;
	if (index >= counts->by_object.count) {
		AUTO(error_guard)
		struct pdata_error *error = vector_resize(&counts->by_object, index + 1);
		if (error) {
			counts->failed = true;
			return;
		}
	}
	struct unnamed *unnamed = &counts->by_object.items[index];
	unnamed->object = object;
	unnamed->samples += samples;
	unnamed->callers += callers;
}

void unnamed_counts_deinit(struct unnamed_counts *counts)
{
	vector_deinit(&counts->by_object);
}

struct pdata_error *caveats_add_unnamed(struct caveats *caveats,
					const struct unnamed_counts *counts)
{
	vector_for_each(each, &counts->by_object)
		if (each->samples || each->callers)
			TRY(add_unresolved(caveats, each->object, each->samples, each->callers));
	return counts->failed ? error_no_memory() : NULL;
}

static bool has_name(const struct location *location)
{
	const struct symbol *symbol = location_symbol(location);
	return symbol && !symbol_is_unnamed(symbol);
}

struct pdata_error *caveats_add_profile(struct caveats *caveats, const struct profile *profile)
{
	AUTO(vector_deinit) VECTOR(struct unnamed) by_location = {0};
	TRY(vector_resize(&by_location, profile->locations.count));
	uint64_t samples = 0;
	vector_for_each(row, &profile->rows) {
		const struct stack *stack = &profile->stacks.items[row->stack];
		samples += row->samples;
		by_location.items[row->leaf].samples += row->samples;
		for (uint32_t i = 1; i < stack->depth; i++)
			by_location.items[stack->locations[i]].callers += row->samples;
	}

	AUTO(unnamed_counts_deinit) struct unnamed_counts counts = {0};
	for (size_t i = 0; i < profile->locations.count; i++)
		if (!has_name(&profile->locations.items[i]))
			unnamed_counts_add(&counts, profile->locations.items[i].object,
					   by_location.items[i].samples,
					   by_location.items[i].callers);
	TRY(caveats_add_unnamed(caveats, &counts));
	return caveats_add_replay(caveats, profile->replay, samples);
}

static int compare_unresolved(const void *left, const void *right)
{
	const struct unresolved *a = left, *b = right;
	return COMPARE(b->samples, a->samples)	 ?:
	       COMPARE(b->callers, a->callers) ?:
	       strcmp(a->path, b->path)	 ?:
						   strcmp(a->cause, b->cause);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Workers bring objects into use in any order.
static void settle(struct caveats *caveats)
{
	vector_sort(&caveats->unresolved, compare_unresolved);
	vector_sort(&caveats->unverified, compare_paths);
}

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

PRINTF_LIKE(3, 4)
static void describe_if(uint64_t count, struct buffer *out, const char *format, ...)
{
	if (!count)
		return;
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(out, format, arguments);
	va_end(arguments);
	buffer_put_byte(out, '\0');
}

static void describe_losses(const struct caveats *caveats, struct buffer *out)
{
	// perf counts the samples that a full buffer dropped a second time, as lost samples.
	const struct losses *losses = &caveats->losses;
	uint64_t lost = MAX(losses->lost_records, losses->lost_samples);
	describe_if(lost, out,
		    "lost %" PRIu64 " %s%s (%.2f%%) while recording\n"
		    "  Record with a larger buffer (-m) or a lower rate (-F).",
		    lost, lost == losses->lost_samples ? "sample" : "record", plural(lost),
		    percent((double)lost, (double)lost + (double)caveats->recorded_samples));
	describe_if(losses->throttles, out,
		    "the kernel throttled sampling %" PRIu64 " time%s, so busy moments are "
		    "under-counted\n"
		    "  Record at a lower rate (-F), or raise kernel.perf_event_max_sample_rate.",
		    losses->throttles, plural(losses->throttles));
	describe_if(losses->truncated_aux, out,
		    "the hardware trace was truncated %" PRIu64 " time%s\n"
		    "  Record with a larger AUX buffer (-m ,PAGES), or filter the trace.",
		    losses->truncated_aux, plural(losses->truncated_aux));
	describe_if(
		losses->undecoded_trace, out,
		"%" PRIu64 " bytes of hardware trace are not decoded into samples\n"
		"  `perf script --itrace` decodes them, and `pdata dump --aux` lists Intel PT packets.",
		losses->undecoded_trace);
	describe_if(losses->map_timeouts, out,
		    "the recorder gave up reading a process's maps %" PRIu64 " time%s\n"
		    "  Record with a longer --proc-map-timeout.",
		    losses->map_timeouts, plural(losses->map_timeouts));
	describe_if(
		losses->truncated_stacks, out,
		"%" PRIu64 " truncated stack%s (%.2f%%) stop%s short of the outermost caller\n"
		"  Save more of each (--call-graph dwarf,65528, or kernel.perf_event_max_stack), "
		"and keep the binaries for their unwind tables.",
		losses->truncated_stacks, plural(losses->truncated_stacks),
		percent((double)losses->truncated_stacks, (double)caveats->samples),
		losses->truncated_stacks == 1 ? "s" : "");
}

static const struct {
	const char *key, *cause;
} doubts[DOUBTS] = {
	[DOUBT_EDGE] = {"edges", "began before the recording, or outlasted it"},
	[DOUBT_LOST] = {"lost", "overlaps a loss of events; record with a larger buffer (-m)"},
	[DOUBT_UNPAIRED] = {"unpaired", "lacks the event at its start or at its end"},
};

static void describe_waits(const struct losses *losses, struct buffer *out)
{
	size_t start = out->size;
	for (size_t i = 0; i < DOUBTS; i++) {
		if (!losses->unaccounted[i])
			continue;
		if (out->size == start)
			buffer_put_string(out, "some of the threads' time is unaccounted for:");
		buffer_put_string(out, "\n  ");
		text_seconds(out, losses->unaccounted[i], 6);
		buffer_printf(out, " s %s", doubts[i].cause);
	}
	if (out->size > start)
		buffer_put_byte(out, '\0');
	describe_if(
		losses->stackless_waits, out,
		"the recording has no stacks at its switches, so it does not tell where threads "
		"waited\n"
		"  Record with `pdata capture --off-cpu`, as root or with "
		"kernel.perf_event_paranoid at most 1.");
}

static void end_list(size_t left_out, struct buffer *out)
{
	if (left_out)
		buffer_printf(out, "\n  and %zu more; `pdata report --json` lists them all",
			      left_out);
	buffer_put_byte(out, '\0');
}

// A stray sample or two, as in the padding between functions, is not worth a remedy.
static bool is_noticeable(const struct caveats *caveats, const struct unresolved *unresolved)
{
	return unresolved->samples >= MAX(caveats->samples / 10000, 1) ||
	       unresolved->callers >= MAX(caveats->samples / 100, 1);
}

static void describe_unresolved(const struct caveats *caveats, struct buffer *out)
{
	const struct unresolved *shown[LISTED];
	size_t count = 0;
	uint64_t samples = 0, callers = 0;
	vector_for_each(each, &caveats->unresolved) {
		samples += each->samples;
		callers += each->callers;
		if (count < LISTED && is_noticeable(caveats, each))
			shown[count++] = each;
	}
	buffer_put_string(out, "no symbol for ");
	if (samples)
		buffer_printf(out, "%" PRIu64 " sample%s (%.2f%%)%s", samples, plural(samples),
			      percent((double)samples, (double)caveats->samples),
			      callers ? " and " : "");
	if (callers)
		buffer_printf(out, "%" PRIu64 " caller%s", callers, plural(callers));
	buffer_put_string(out, count ? ":" : "");

	// Objects that want the same remedy have it once, after the last of them.
	for (size_t i = 0; i < count; i++) {
		if (shown[i]->samples)
			buffer_printf(out, "\n  %6.2f%%",
				      percent((double)shown[i]->samples, (double)caveats->samples));
		else
			buffer_put_string(out, "\n  callers");
		buffer_printf(out, "  %s: %s", shown[i]->path, shown[i]->cause);
		if (shown[i]->remedy &&
		    (i + 1 == count || shown[i + 1]->remedy != shown[i]->remedy))
			buffer_printf(out, "\n           %s", shown[i]->remedy);
	}
	end_list(count ? caveats->unresolved.count - count : 0, out);
}

static void describe_unverified(const struct caveats *caveats, struct buffer *out)
{
	size_t count = MIN(caveats->unverified.count, LISTED / 2);
	buffer_put_string(out, "names from these files are unverified, since the recording has no "
			       "build id to check them by:");
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "\n  %s", caveats->unverified.items[i]);
	end_list(caveats->unverified.count - count, out);
}

void caveats_describe(struct caveats *caveats, struct buffer *messages)
{
	settle(caveats);
	describe_if(caveats->recorded_samples && !caveats->samples, messages,
		    "no sample matches the selection");
	describe_losses(caveats, messages);
	describe_waits(&caveats->losses, messages);
	if (caveats->unresolved.count)
		describe_unresolved(caveats, messages);
	if (caveats->unverified.count)
		describe_unverified(caveats, messages);
}

void caveats_json(struct caveats *caveats, struct json *json)
{
	settle(caveats);
	const struct losses *losses = &caveats->losses;
	json_open_object(json, "caveats");
	json_unsigned(json, "lost_records", losses->lost_records);
	json_unsigned(json, "lost_samples", losses->lost_samples);
	json_unsigned(json, "throttles", losses->throttles);
	json_unsigned(json, "truncated_stacks", losses->truncated_stacks);
	json_unsigned(json, "truncated_aux", losses->truncated_aux);
	json_unsigned(json, "undecoded_trace", losses->undecoded_trace);
	json_unsigned(json, "map_timeouts", losses->map_timeouts);
	json_open_object(json, "unaccounted");
	for (size_t i = 0; i < DOUBTS; i++)
		json_id(json, doubts[i].key, losses->unaccounted[i]);
	json_close_object(json);
	json_open_array(json, "unresolved");
	vector_for_each(each, &caveats->unresolved) {
		json_open_object(json, NULL);
		json_string(json, "path", each->path);
		json_unsigned(json, "samples", each->samples);
		json_unsigned(json, "callers", each->callers);
		json_string(json, "cause", each->cause);
		json_string(json, "remedy", each->remedy);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "unverified");
	vector_for_each(path, &caveats->unverified)
		json_string(json, NULL, *path);
	json_close_array(json);
	json_close_object(json);
}
