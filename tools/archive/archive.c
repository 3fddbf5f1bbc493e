#include "tools/archive/archive.h"

#include <sys/stat.h>

#include "format/sections/redaction.h"
#include "format/text/text.h"
#include "samples/replay/batch.h"
#include "samples/rewrite/chains.h"
#include "samples/rewrite/mend.h"
#include "samples/verify/checks.h"
#include "tools/cli/protection.h"
#include "tools/cli/rewriting.h"
#include "tools/live/sources/live.h"
#include "tools/output/console.h"
#include "tools/output/coverage.h"
#include "tools/output/warnings.h"

enum {
	SECTION_LEVEL = 9,
};

// Zeroed, it is empty.
struct archive {
	const struct archive_settings *settings;
	struct input input;
	struct record_filter filter;
	struct live *live;
	struct profile profile;
	struct embedding embedding;
	struct recording output;
	struct warnings warnings;

	struct buffer edited_bytes, chain;
	struct record edited;
};

static void archive_deinit(struct archive *archive)
{
	buffer_deinit(&archive->edited_bytes);
	warnings_deinit(&archive->warnings);
	recording_deinit(&archive->output);
	buffer_deinit(&archive->chain);
	embedding_deinit(&archive->embedding);
	profile_deinit(&archive->profile);
	record_filter_deinit(&archive->filter);
	input_deinit(&archive->input);
	live_destroy(archive->live);
}

static struct pdata_error *build_profile(struct archive *archive)
{
	struct input *input = &archive->input;
	struct replay_options options =
		input_replay_options(&archive->settings->input, input->reader);
	// A sample that reads its group stays for any member's sake, and then stands for them all.
	if (recording_reads_counters(input->recording))
		options.selection.events = NULL;
	if (archive->live)
		live_connect(archive->live, &options.objects);
	TRY(reader_rewind(input->reader));
	TRY(replay_open(input->reader, &options, &input->replay));
	protect_mapped_files(input->replay);
	return profile_build(&archive->profile, input->replay,
			     &(struct profile_options){.stacks = true, .merge_threads = true});
}

// BPF code that is taken from the kernel calls functions that need names too, so the recording
// that gains it is replayed again.
static struct pdata_error *add_loaded_bpf(struct archive *archive)
{
	struct recording *recording = archive->input.recording;
	size_t sections = recording->sections.count;
	TRY(live_add_bpf(archive->live, &archive->profile, recording));
	if (recording->sections.count == sections)
		return NULL;
	profile_deinit(&archive->profile);
	archive->profile = (struct profile){0};
	replay_close(HAND_OVER(archive->input.replay));
	return build_profile(archive);
}

static struct pdata_error *read_input(struct archive *archive)
{
	const struct input_settings *settings = &archive->settings->input;
	struct input *input = &archive->input;
	TRY(input_open(input, settings, &(struct reader_options){.rewindable = true}));
	TRY(reader_complete(input->reader));
	TRY(record_filter_init(&archive->filter, input->reader, settings));
	if (!settings->objects.file_only)
		TRY(live_create_for(input->recording, input_path(settings), &archive->live));
	TRY(build_profile(archive));
	return archive->live && !archive->settings->no_code ? add_loaded_bpf(archive) : NULL;
}

static bool saves_stacks(const struct recording *recording)
{
	vector_for_each(event, &recording->events) {
		if (event_saves_stacks(*event))
			return true;
	}
	return false;
}

static struct pdata_error *add_note(struct recording *recording, const char *text)
{
	struct note_section note;
	for (size_t at = 0; text && recording_next_section(recording, SECTION_NOTE, &at, &note);) {
		if (span_is(note.text, text))
			return NULL;
	}
	return text ? recording_add_section(recording, SECTION_NOTE, span_of_string(text)) : NULL;
}

static struct pdata_error *write_output(struct archive *archive, struct recording *recording,
					struct rewrite_options options)
{
	options.cut = cut_of_filter(&archive->filter);
	options.warnings = &archive->warnings;
	if (archive->filter.active)
		TRY(cut_measure(&options.cut, archive->input.reader, recording, &(bool){0}));
	TRY(mend_features(recording, options.warnings));
	TRY(add_note(recording, archive->settings->note));
	options.writer = (struct writer_options){
		.pipe = !strcmp(archive->settings->output, "-"),
		.level = archive->settings->level,
		.threads = input_threads(&archive->settings->input),
		.section_level = archive->settings->level ? SECTION_LEVEL : 0,
	};
	return rewrite_to_path(archive->input.reader, recording, archive->settings->output,
			       options);
}

static struct pdata_error *unwind_events(struct recording *recording)
{
	vector_for_each(each, &recording->events) {
		struct event *event = *each;
		struct attr attr = chain_attr(event);
		if (event_saves_stacks(event))
			TRY(recording_change_attr(recording, event, &attr));
	}
	return feature_describe_events(recording);
}

static struct pdata_error *unwind_record(void *context, const struct record **record)
{
	struct archive *archive = context;
	if ((*record)->type != RECORD_SAMPLE)
		return NULL;
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(archive->input.recording, *record, &sample, &event));
	if (!event_saves_stacks(event))
		return NULL;

	struct buffer *bytes = &archive->edited_bytes;
	bytes->size = 0;
	bytes->order = archive->chain.order = archive->output.order;
	TRY(chain_unwind(archive->input.replay, *record, &archive->chain, &sample.callchain));
	TRY(record_encode(bytes, RECORD_SAMPLE, chain_misc(event, (*record)->misc), &sample,
			  archive->output.events.items[event->index], NULL));
	archive->edited = record_at(bytes->data, bytes->order);
	*record = &archive->edited;
	return NULL;
}

static struct pdata_error *write_whole(struct archive *archive, bool unwind)
{
	TRY(rewrite_prepare(archive->input.reader, console_progress, &archive->output));
	TRY(embedding_store(&archive->embedding, &archive->output));

	if (unwind)
		TRY(unwind_events(&archive->output));
	struct rewrite_options options = {.edit = unwind ? unwind_record : NULL,
					  .context = archive};
	return write_output(archive, &archive->output, options);
}

static struct pdata_error *write_redacted(struct archive *archive)
{
	const struct archive_settings *settings = archive->settings;
	struct redact_input input = {
		.reader = archive->input.reader,
		.embedding = &archive->embedding,
		.removed = REDACTED_PRIVATE |
			   (settings->no_process_names ? REDACTED_PROCESS_NAMES : 0) |
			   (settings->no_symbol_names ? REDACTED_SYMBOL_NAMES : 0) |
			   (settings->no_code ? REDACTED_CODE : 0),
	};
	TRY(checks_compare_checksums(input.reader, console_progress, &(enum checksum_coverage){0}));
	AUTO(redactor_guard) struct redactor *redactor = NULL;
	TRY(redactor_create(&input, &archive->output, &redactor));
	struct rewrite_options options = {.edit = redact_record, .context = redactor};
	return write_output(archive, &archive->output, options);
}

static bool lacks_kernel(const struct coverage *coverage)
{
	vector_for_each(part, &coverage->objects) {
		if (!part->object || !kind_is_in_kernel(part->object->identity.kind))
			continue;
		if (part->counts.annotated < part->counts.samples)
			return true;
	}
	return false;
}

static struct pdata_error *tell_coverage(struct archive *archive)
{
	const struct archive_settings *settings = archive->settings;
	AUTO(coverage_deinit) struct coverage coverage = {0};
	TRY(coverage_measure(&coverage, &archive->profile, !settings->no_code));

	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(caveats_add_profile(&caveats, &archive->profile));
	TRY(caveats_warn(&caveats));
	if (archive->live && live_doubt(archive->live) && lacks_kernel(&coverage)) {
		console_warn("the running kernel was not read for %s: %s",
			     archive->input.recording->name, live_doubt(archive->live));
	}

	AUTO(buffer_deinit) struct buffer text = {0};
	struct stat status;
	if (strcmp(settings->output, "-") != 0 && !stat(settings->output, &status)) {
		buffer_printf(&text, "wrote %s, ", settings->output);
		text_size(&text, status.st_size);
		buffer_put_string(&text, settings->redact ? ", redacted\n" : "\n");
	}
	coverage_print(&coverage, &text);
	coverage_print_gaps(&coverage, &text);
	TRY(buffer_check(&text));
	console_note("%.*s", (int)text.size - 1, text.data);
	return NULL;
}

struct pdata_error *archive_make(const struct archive_settings *settings,
				 struct invocation *invocation)
{
	AUTO(archive_deinit) struct archive archive = {.settings = settings};
	TRY(read_input(&archive));

	bool unwind =
		(settings->unwind || settings->redact) && saves_stacks(archive.input.recording);
	struct embed_options options = {
		.no_code = settings->no_code,
		.no_unwind_rows = unwind,
		.with_source = settings->with_source,
		.with_bpf = settings->redact,
	};
	TRY(embedding_gather(&archive.embedding, &archive.profile, &options));

	TRY(settings->redact ? write_redacted(&archive) : write_whole(&archive, unwind));
	TRY(tell_coverage(&archive));
	return input_finish(&archive.input, invocation);
}
