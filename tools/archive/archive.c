#include "tools/archive/archive.h"

#include "format/sections/redaction.h"
#include "samples/reduce/reduce.h"
#include "samples/replay/batch.h"
#include "samples/rewrite/chains.h"
#include "samples/rewrite/mend.h"
#include "samples/verify/checks.h"
#include "tools/archive/outcome.h"
#include "tools/cli/protection.h"
#include "tools/cli/rewriting.h"
#include "tools/live/sources/live.h"
#include "tools/output/console.h"

// Levels of zstd. Where size is what the user asked about, it is worth more time.
enum {
	RECORD_LEVEL = 6,
	SECTION_LEVEL = 9,
	SMALL_SECTION_LEVEL = 16,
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
	struct output_file file;

	// How to write the copy at hand, and where: to the file unless there is a draft.
	struct rewrite_options options;
	struct draft *draft;

	struct buffer edited_bytes, chain;
	struct record edited;
};

static void archive_deinit(struct archive *archive)
{
	output_file_deinit(&archive->file);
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

static bool is_reduced(const struct archive_settings *settings)
{
	return settings->merge || settings->max_size;
}

// Stacks are a loss only where the user did not ask for them to go.
static struct pdata_error *note_lost_stacks(struct archive *archive)
{
	const struct archive_settings *settings = archive->settings;
	if (settings->unwind || settings->redact)
		return NULL;
	struct reduction_section reduction = reduction_of(&archive->output);
	reduction.lost |= REDUCED_STACKS;
	return recording_set_reduction(&archive->output, reduction);
}

static struct pdata_error *write_output(struct archive *archive,
					struct pdata_error *(*edit)(void *context,
								    const struct record **record),
					void *context)
{
	struct recording *recording = &archive->output;
	struct reader *reader = archive->input.reader;
	struct rewrite_options options = archive->options;
	options.cut = cut_of_filter(&archive->filter);
	options.edit = edit;
	options.context = context;
	options.warnings = &archive->warnings;
	options.progress = console_progress;
	if (archive->filter.active)
		TRY(cut_measure(&options.cut, reader, recording, &(bool){0}));
	TRY(mend_features(recording, options.warnings));
	TRY(add_note(recording, archive->settings->note));
	return archive->draft ? draft_write(archive->draft, reader, recording, &options)
			      : rewrite_to_file(reader, recording, &archive->file, &options);
}

static struct pdata_error *unwind_events(struct recording *recording)
{
	vector_for_each(each, &recording->events) {
		struct event *event = *each;
		struct attr attr = chain_attr(event);
		if (event_saves_stacks(event) || attr.flags != event->attr.flags)
			TRY(recording_change_attr(recording, event, &attr));
	}
	return feature_describe_events(recording);
}

static struct pdata_error *unwind_record(void *context, const struct record **record)
{
	struct archive *archive = context;
	if ((*record)->type == RECORD_CALLCHAIN_DEFERRED)
		*record = NULL;
	if (!*record || (*record)->type != RECORD_SAMPLE)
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
	if (!unwind)
		return write_output(archive, NULL, NULL);
	TRY(unwind_events(&archive->output));
	TRY(note_lost_stacks(archive));
	return write_output(archive, unwind_record, archive);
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
	return write_output(archive, redact_record, redactor);
}

// A self-contained copy of the input. It may be made again, with other options.
static struct pdata_error *write_copy(struct archive *archive, bool unwind,
				      struct rewrite_options options, struct draft *draft)
{
	const struct archive_settings *settings = archive->settings;
	unwind = unwind && saves_stacks(archive->input.recording);
	struct embed_options wanted = {
		.no_code = settings->no_code,
		.no_unwind_rows = unwind,
		.with_source = settings->with_source,
		.with_bpf = settings->redact,
	};
	recording_deinit(&archive->output);
	warnings_deinit(&archive->warnings);
	embedding_deinit(&archive->embedding);
	archive->warnings = (struct warnings){0};
	archive->embedding = (struct embedding){0};
	TRY(embedding_gather(&archive->embedding, &archive->profile, &wanted));

	archive->options = options;
	archive->draft = draft;
	struct pdata_error *error =
		settings->redact ? write_redacted(archive) : write_whole(archive, unwind);
	archive->draft = NULL;
	return error;
}

static struct writer_options choose_form(const struct archive *archive)
{
	const struct archive_settings *settings = archive->settings;
	bool is_small = is_reduced(settings);
	int level = settings->level == LEVEL_UNSET ? RECORD_LEVEL : (int)settings->level;
	return (struct writer_options){
		.pipe = archive->file.is_stream,
		.level = level,
		.threads = input_threads(&settings->input),
		.section_level =
			level ? MAX(level, is_small ? SMALL_SECTION_LEVEL : SECTION_LEVEL) : 0,
	};
}

static struct pdata_error *write_reduced(struct archive *archive, struct draft *ret)
{
	const struct archive_settings *settings = archive->settings;
	struct reduce_options goal = {
		.most_bytes = settings->max_size,
		.merges = settings->merge,
		.time_quantum = settings->time_quantum,
		.writer = choose_form(archive),
		.warnings = &archive->warnings,
		.progress = console_progress,
	};
	if (!settings->merge && !settings->unwind && !settings->redact &&
	    saves_stacks(archive->input.recording)) {
		TRY(write_copy(archive, false,
			       (struct rewrite_options){goal.writer, .most_bytes = goal.most_bytes},
			       ret));
		if (ret->size <= goal.most_bytes)
			return NULL;
		draft_deinit(ret);
	}
	AUTO(draft_deinit) struct draft whole = {0};
	TRY(write_copy(archive, true, (struct rewrite_options){0}, &whole));
	return reduce(&whole, &goal, ret);
}

static struct pdata_error *deliver_reduced(struct archive *archive, struct draft *reduced)
{
	const struct archive_settings *settings = archive->settings;
	TRY(write_reduced(archive, reduced));
	if (settings->max_size && reduced->size > settings->max_size) {
		rewrite_print_warnings(&archive->warnings);
		return outcome_too_large(settings, reduced->size);
	}
	return draft_deliver(reduced, &archive->file);
}

// A reduced archive speaks for itself, since it no longer has all that the input's objects do.
static struct pdata_error *tell_outcome(struct archive *archive, struct draft *reduced)
{
	const char *doubt = archive->live ? live_doubt(archive->live) : NULL;
	rewrite_print_warnings(&archive->warnings);
	if (!reduced->size)
		return outcome_tell(archive->settings, &archive->profile, doubt);
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(draft_open(reduced, input_threads(&archive->settings->input)));
	TRY(profile_build(&profile, reduced->replay,
			  &(struct profile_options){.stacks = true, .merge_threads = true}));
	return outcome_tell(archive->settings, &profile, doubt);
}

struct pdata_error *archive_make(const struct archive_settings *settings,
				 struct invocation *invocation)
{
	AUTO(archive_deinit) struct archive archive = {.settings = settings};
	AUTO(draft_deinit) struct draft reduced = {0};
	TRY(read_input(&archive));
	TRY(rewrite_open_output(&archive.file, settings->output));
	if (is_reduced(settings))
		TRY(deliver_reduced(&archive, &reduced));
	else
		TRY(write_copy(&archive, settings->unwind || settings->redact,
			       (struct rewrite_options){choose_form(&archive)}, NULL));
	TRY(output_file_commit(&archive.file));
	TRY(tell_outcome(&archive, &reduced));
	return input_finish(&archive.input, invocation);
}
