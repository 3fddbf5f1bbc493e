#include "tools/verify/summary.h"

#include <inttypes.h>

#include "format/sections/redaction.h"
#include "format/text/text.h"
#include "samples/query/groups.h"
#include "samples/query/reductions.h"

enum {
	EVENTS_SHOWN = 8,
	FUNCTIONS_SHOWN = 10,
	LONGEST_NAME = 100,
	LONGEST_NOTE = 400,
};

// Text from the recording, as a code span that can end neither itself nor its table cell.
static void put_literal(struct buffer *out, struct span text, size_t width)
{
	AUTO(buffer_deinit) struct buffer safe = {0};
	text_fitted(&safe, text.size ? text : span_of_string("unknown"), width, false);
	out->failed |= safe.failed;
	buffer_put_byte(out, '`');
	for (size_t i = 0; i < safe.size; i++) {
		if (safe.data[i] == '|')
			buffer_put_byte(out, '\\');
		buffer_put_byte(out, safe.data[i] == '`' ? '\'' : safe.data[i]);
	}
	buffer_put_byte(out, '`');
}

static void put_name(struct buffer *out, const char *name)
{
	put_literal(out, span_of_string(name), LONGEST_NAME);
}

static void print_machine(const struct recording *recording, struct buffer *out)
{
	buffer_put_string(out, "| Machine | ");
	put_literal(out, feature_text(recording, FEATURE_ARCH), LONGEST_NAME);
	struct span model = feature_text(recording, FEATURE_CPUDESC);
	if (model.size) {
		buffer_put_string(out, ", ");
		put_literal(out, model, LONGEST_NAME);
	}
	struct cpu_count_feature cpus;
	if (feature_decode(recording, FEATURE_NRCPUS, &cpus))
		buffer_printf(out, ", %" PRIu32 " CPUs", cpus.online);
	struct memory_feature memory;
	if (feature_decode(recording, FEATURE_TOTAL_MEM, &memory)) {
		buffer_put_string(out, ", ");
		text_size(out, memory.kilobytes << 10);
	}
	buffer_put_string(out, " |\n| Kernel | ");
	put_literal(out, feature_text(recording, FEATURE_OSRELEASE), LONGEST_NAME);
	buffer_put_string(out, " |\n");
}

static void print_events(const struct result *named, struct buffer *out)
{
	size_t sampled = 0;
	buffer_put_string(out, "| Events | ");
	vector_for_each(event, &named->events) {
		if (!event->samples || ++sampled > EVENTS_SHOWN)
			continue;
		buffer_put_string(out, sampled > 1 ? ", " : "");
		put_name(out, event->name);
		buffer_printf(out, " (%" PRIu64 " sample%s)", event->samples,
			      plural(event->samples));
	}
	if (sampled > EVENTS_SHOWN)
		buffer_printf(out, " and %zu more", sampled - EVENTS_SHOWN);
	buffer_put_string(out, sampled ? " |\n" : "no samples |\n");
	buffer_printf(out, "| Duration | %.3f s |\n", (double)named->duration / NSEC_PER_SEC);
}

static void print_losses(const struct losses *losses, struct buffer *out)
{
	const struct {
		uint64_t count;
		const char *what;
	} kinds[] = {
		{losses->lost_records, "records lost"},
		{losses->lost_samples, "samples lost"},
		{losses->throttles, "throttles"},
		{losses->truncated_stacks, "stacks truncated"},
		{losses->truncated_aux, "traces truncated"},
	};
	size_t shown = 0;
	buffer_put_string(out, "| Loss | ");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].count)
			buffer_printf(out, "%s%" PRIu64 " %s", shown++ ? ", " : "", kinds[i].count,
				      kinds[i].what);
	}
	buffer_put_string(out, shown ? " |\n" : "none |\n");
}

static void print_file(const struct recording *recording, const struct coverage *coverage,
		       struct buffer *out)
{
	const struct coverage_counts *counts = &coverage->counts;
	buffer_printf(out, "| Self-contained | names %.1f%% of the samples, annotates %.1f%% |\n",
		      share_of(counts->named, counts->samples),
		      share_of(counts->annotated, counts->samples));
	buffer_printf(out, "| Redacted | %s |\n", redaction_removed(recording) ? "yes" : "no");
	struct reduction_section reduction = reduction_of(recording);
	if (reduction.lost) {
		buffer_put_string(out, "| Made smaller | ");
		reductions_describe(&reduction, "; ", out);
		buffer_put_string(out, " |\n");
	}
	struct note_section note;
	for (size_t at = 0; recording_next_section(recording, SECTION_NOTE, &at, &note);) {
		buffer_put_string(out, "| Note | ");
		put_literal(out, note.text, LONGEST_NOTE);
		buffer_put_string(out, " |\n");
	}
}

// Of the event with the most samples.
static struct pdata_error *print_functions(const struct result *named, struct buffer *out)
{
	const struct named_event *busiest = NULL;
	vector_for_each(event, &named->events) {
		if (event->samples > (busiest ? busiest->samples : 0))
			busiest = event;
	}
	if (!busiest)
		return NULL;

	AUTO(groups_deinit) struct groups hot = {0};
	TRY(groups_init(&hot, named, &(struct grouping){"dso,symbol"}));
	TRY(groups_build(&hot, busiest));

	buffer_put_string(out, "\n| Share of ");
	put_name(out, busiest->name);
	buffer_put_string(out, " | Samples | Function | Object |\n|---:|---:|---|---|\n");
	for (size_t rank = 0; rank < MIN(hot.list.count, FUNCTIONS_SHOWN); rank++) {
		const struct group *group = groups_ranked(&hot, rank);
		const struct named_function *function = named_frame_function(named, group->frame);
		buffer_printf(out, "| %.1f%% | %" PRIu64 " | ",
			      share_of(tally_weight(group->self, hot.total),
				       tally_weight(hot.total, hot.total)),
			      group->self.samples);
		put_name(out, function->name ?: "[unknown]");
		buffer_put_string(out, " | ");
		put_name(out, function->dso);
		buffer_put_string(out, " |\n");
	}
	return NULL;
}

struct pdata_error *summary_print(const struct profile *profile, const struct coverage *coverage,
				  const char *status, struct buffer *out)
{
	AUTO(result_deinit) struct result named = {0};
	TRY(result_add_profile(&named, profile));

	const struct recording *recording = replay_recording(profile->replay);
	buffer_put_string(out, "| Recording | |\n|---|---|\n");
	print_machine(recording, out);
	print_events(&named, out);
	print_losses(replay_losses(profile->replay), out);
	buffer_printf(out, "| File | %s |\n", status);
	print_file(recording, coverage, out);
	TRY(print_functions(&named, out));
	return buffer_check(out);
}
