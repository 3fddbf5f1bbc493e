#include "samples/query/caveats.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "samples/traces/gaps.h"

enum {
	LISTED = 8, // Files in one message; JSON has them all.
	MODES = MISC_MODE_MASK + 1,
};

// Samples and callers without a name in one object.
struct unnamed {
	struct object *object;
	enum cpu_mode mode;
	uint64_t samples, callers;
};

void caveats_deinit(struct caveats *caveats)
{
	vector_deinit(&caveats->unresolved);
	buffer_deinit(&caveats->gap_messages);
	vector_deinit(&caveats->missing_inlines);
	vector_deinit(&caveats->unverified);
	interner_deinit(&caveats->strings);
	interner_deinit(&caveats->unresolved_keys);
	interner_deinit(&caveats->unverified_keys);
}

// Replace each text that is not NULL with the caveats' own copy.
static struct pdata_error *keep_texts(struct caveats *caveats, const char **texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (texts[i] &&
		    !(texts[i] = interner_string(&caveats->strings, span_of_string(texts[i]))))
			return error_no_memory();
	return NULL;
}

static struct pdata_error *add_unresolved(struct caveats *caveats, struct unnamed unnamed)
{
	struct object *object = unnamed.object;
	struct shortfall why = unnamed_shortfall(object);
	const char *texts[] = {object ? object->path : "[unknown]", why.cause, why.remedy};
	TRY(keep_texts(caveats, texts, ARRAY_SIZE(texts)));
	// Samples outside every map have other causes than callers there.
	bool is_stray = !object && unnamed.mode == MODE_USER && unnamed.callers;
	const uintptr_t key[] = {(uintptr_t)texts[0], (uintptr_t)texts[1], (uintptr_t)texts[2],
				 object ? MODES : unnamed.mode, is_stray};
	uint32_t index;
	TRY(interner_add(&caveats->unresolved_keys, span_of(key, sizeof(key)), &index));
	if (index == caveats->unresolved.count)
		TRY(vector_append(&caveats->unresolved,
				  (struct unresolved){texts[0], texts[1], texts[2],
						      .mode = unnamed.mode,
						      .is_unmapped = !object}));
	caveats->unresolved.items[index].samples += unnamed.samples;
	caveats->unresolved.items[index].callers += unnamed.callers;
	return NULL;
}

static struct pdata_error *add_missing_inlines(struct caveats *caveats, struct object *object)
{
	struct shortfall why = object_missing_inlines(object);
	if (!why.cause)
		return NULL;
	const char *texts[] = {object->path, why.cause, why.remedy};
	TRY(keep_texts(caveats, texts, ARRAY_SIZE(texts)));
	return vector_append(&caveats->missing_inlines,
			     (struct missing_inlines){texts[0], {texts[1], texts[2]}});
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
	caveats->recorded_samples += MAX(replay_sample_count(replay),
					 reduction_of(replay_recording(replay)).recorded_samples);
	reductions_add(&caveats->reduction, replay_recording(replay));
	sum->lost_records = add_saturating(sum->lost_records, more->lost_records);
	sum->lost_samples = add_saturating(sum->lost_samples, more->lost_samples);
	sum->throttles += more->throttles;
	sum->truncated_aux += more->truncated_aux;
	sum->truncated_stacks += more->truncated_stacks;
	for (size_t i = 0; i < TRUNCATIONS; i++)
		sum->truncations[i] += more->truncations[i];
	if (more->truncations[TRUNCATED_BY_ARCH])
		caveats->unsupported_arch = recording_arch(replay_recording(replay));
	sum->deep_forks += more->deep_forks;
	sum->undecoded_trace += more->undecoded_trace;
	sum->map_timeouts += more->map_timeouts;
	if (more->trace_gaps) {
		caveats->trace_gaps += more->trace_gaps->total;
		gap_counts_describe(more->trace_gaps, &caveats->gap_messages);
		TRY(buffer_check(&caveats->gap_messages));
	}
	sum->stackless_waits = add_saturating(sum->stackless_waits, more->stackless_waits);
	for (size_t i = 0; i < DOUBTS; i++)
		sum->unaccounted[i] = add_saturating(sum->unaccounted[i], more->unaccounted[i]);

	const struct objects *objects = replay_objects(replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		struct object *object = objects_get(objects, i);
		TRY(add_missing_inlines(caveats, object));
		const char *path = object_unverified_file(object);
		if (path)
			TRY(add_unverified(caveats, path));
	}
	return NULL;
}

void unnamed_counts_add(struct unnamed_counts *counts, struct object *object, enum cpu_mode mode,
			uint64_t samples, uint64_t callers)
{
	size_t index = object ? object->index + MODES : mode;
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
	unnamed->mode = mode;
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
	vector_for_each(each, &counts->by_object) {
		if (each->samples)
			TRY(add_unresolved(caveats, (struct unnamed){each->object, each->mode,
								     .samples = each->samples}));
		if (each->callers)
			TRY(add_unresolved(caveats, (struct unnamed){each->object, each->mode,
								     .callers = each->callers}));
	}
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
					   profile->locations.items[i].mode,
					   by_location.items[i].samples,
					   by_location.items[i].callers);
	TRY(caveats_add_unnamed(caveats, &counts));
	return caveats_add_replay(caveats, profile->replay, samples);
}

static int compare_missing_inlines(const void *left, const void *right)
{
	const struct missing_inlines *a = left, *b = right;
	return strcmp(a->path, b->path) ?: strcmp(a->why.cause, b->why.cause);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Workers bring objects into use in any order.
static void settle(struct caveats *caveats)
{
	unresolved_settle(&caveats->unresolved, &caveats->losses);
	vector_sort(&caveats->missing_inlines, compare_missing_inlines);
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
	describe_if(losses->undecoded_trace, out,
		    "%" PRIu64 " bytes of hardware trace are not decoded into samples\n"
		    "  Add --itrace to script, report, annotate, diff or export.",
		    losses->undecoded_trace);
	describe_if(losses->map_timeouts, out,
		    "the recorder gave up reading a process's maps %" PRIu64 " time%s\n"
		    "  Record with a longer --proc-map-timeout.",
		    losses->map_timeouts, plural(losses->map_timeouts));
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

static const struct shortfall truncations[TRUNCATIONS] = {
	[TRUNCATED_BY_DEPTH] =
		{"the kernel follows no more frames",
		 "Raise kernel.perf_event_max_stack, and any depth given to --call-graph fp."},
	[TRUNCATED_BY_DEFERRAL] = {"the user part was deferred, and is not in the recording"},
	[TRUNCATED_BY_COPY] = {"the stack is deeper than the bytes that were saved",
			       "Save more, up to --call-graph dwarf,65528."},
	[TRUNCATED_BY_LARGEST_COPY] =
		{"the stack is deeper than the 64 KiB that a sample can save",
		 "Build with frame pointers and record with -g, which copies no stack."},
	[TRUNCATED_BY_TABLES] =
		{"no unwind tables were found for some code, and it keeps no frame pointer",
		 "Put missing binaries under --symfs, and build with -fasynchronous-unwind-tables."},
	[TRUNCATED_ASTRAY] =
		{"unwinding led to no code, or to stack that the kernel could not copy"},
	[TRUNCATED_BY_ARCH] =
		{"pdata cannot unwind the saved stacks of this architecture",
		 "Record with -g in place of --call-graph dwarf, or read it with perf on such a machine."},
};

static void describe_truncations(const struct caveats *caveats, bool in_brief, struct buffer *out)
{
	const uint64_t *counts = caveats->losses.truncations;
	uint64_t total = caveats->losses.truncated_stacks;
	if (!total)
		return;
	enum truncation gravest = TRUNCATED_NOT + 1;
	for (enum truncation why = gravest; why < TRUNCATIONS; why++)
		gravest = counts[why] > counts[gravest] ? why : gravest;
	buffer_printf(
		out,
		"%" PRIu64 " truncated stack%s (%.2f%%) stop%s short of the outermost caller%s",
		total, plural(total), percent((double)total, (double)caveats->samples),
		total == 1 ? "s" : "", in_brief && counts[gravest] < total ? ", chiefly as" : ":");
	for (enum truncation why = TRUNCATED_NOT + 1; why < TRUNCATIONS; why++) {
		if (!counts[why] || (in_brief && why != gravest))
			continue;
		if (!in_brief)
			buffer_printf(out, "\n  %6.2f%% ",
				      percent((double)counts[why], (double)caveats->samples));
		buffer_printf(out, " %s", truncations[why].cause);
		if (why == TRUNCATED_BY_ARCH && caveats->unsupported_arch != ARCH_UNKNOWN)
			buffer_printf(out, " (%s)", arch_name(caveats->unsupported_arch));
		if (truncations[why].remedy)
			buffer_printf(out, "%s%s", in_brief ? ". " : "\n           ",
				      truncations[why].remedy);
	}
	buffer_put_byte(out, '\0');
}

static void end_list(size_t left_out, bool in_brief, struct buffer *out)
{
	if (left_out && in_brief)
		buffer_printf(out, " (-v tells of %zu more)", left_out);
	else if (left_out)
		buffer_printf(out, "\n  and %zu more; `pdata report --json` lists them all",
			      left_out);
	buffer_put_byte(out, '\0');
}

static void describe_missing_inlines(const struct caveats *caveats, bool in_brief,
				     struct buffer *out)
{
	size_t count = MIN(caveats->missing_inlines.count, in_brief ? 1 : LISTED);
	buffer_put_string(out, "inlined calls are missing");
	for (size_t i = 0; i < count; i++) {
		const struct missing_inlines *each = &caveats->missing_inlines.items[i];
		buffer_printf(out, "%sfrom %s: %s. %s", in_brief ? " " : "\n  ", each->path,
			      each->why.cause, each->why.remedy ?: "");
	}
	end_list(caveats->missing_inlines.count - count, in_brief, out);
}

static void describe_unverified(const struct caveats *caveats, bool in_brief, struct buffer *out)
{
	size_t count = MIN(caveats->unverified.count, in_brief ? 1 : LISTED);
	buffer_put_string(out, "names from these files are unverified, since the recording has no "
			       "build id to check them by:");
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%s", in_brief ? " " : "\n  ", caveats->unverified.items[i]);
	end_list(caveats->unverified.count - count, in_brief, out);
}

// Put each remedy on the line of its message.
static void join_lines(struct buffer *messages, size_t from)
{
	size_t kept = from;
	for (size_t at = from; at < messages->size; at++) {
		if (messages->data[at] != '\n')
			messages->data[kept++] = messages->data[at];
		else if (messages->data[at++ - 1] != ':') // One space of the indent stays.
			messages->data[kept++] = '.';
	}
	messages->size = kept;
}

static void describe(struct caveats *caveats, bool in_brief, struct buffer *messages)
{
	settle(caveats);
	size_t start = messages->size;
	describe_if(caveats->recorded_samples && !caveats->samples, messages,
		    "no sample matches the selection");
	describe_losses(caveats, messages);
	buffer_put_span(messages, buffer_span(&caveats->gap_messages));
	describe_waits(&caveats->losses, messages);
	if (in_brief)
		join_lines(messages, start);
	if (caveats->reduction.lost) {
		buffer_printf(messages, "the recording was made smaller:%s",
			      in_brief ? " " : "\n  ");
		reductions_describe(&caveats->reduction, in_brief ? "; " : "\n  ", messages);
		buffer_put_byte(messages, '\0');
	}
	describe_truncations(caveats, in_brief, messages);
	unresolved_describe(&caveats->unresolved, caveats->samples, in_brief, messages);
	if (caveats->missing_inlines.count)
		describe_missing_inlines(caveats, in_brief, messages);
	if (caveats->unverified.count)
		describe_unverified(caveats, in_brief, messages);
}

void caveats_describe(struct caveats *caveats, struct buffer *messages)
{
	describe(caveats, false, messages);
}

void caveats_summarize(struct caveats *caveats, struct buffer *messages)
{
	describe(caveats, true, messages);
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
	json_unsigned(json, "trace_gaps", caveats->trace_gaps);
	json_unsigned(json, "map_timeouts", losses->map_timeouts);
	reductions_json(&caveats->reduction, json);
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
	json_open_array(json, "missing_inlines");
	vector_for_each(each, &caveats->missing_inlines) {
		json_open_object(json, NULL);
		json_string(json, "path", each->path);
		json_string(json, "cause", each->why.cause);
		json_string(json, "remedy", each->why.remedy);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "unverified");
	vector_for_each(path, &caveats->unverified)
		json_string(json, NULL, *path);
	json_close_array(json);
	json_close_object(json);
}
