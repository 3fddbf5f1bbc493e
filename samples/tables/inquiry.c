#include "samples/tables/inquiry.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "format/text/words.h"

static const struct {
	const char *word;
	size_t flag;
} stage_words[] = {
	{"off-cpu", offsetof(struct stage_options, off_cpu)},
	{"wall", offsetof(struct stage_options, wall)},
	{"wakers", offsetof(struct stage_options, wakers)},
	{"turns", offsetof(struct stage_options, turns)},
	{"syscalls", offsetof(struct stage_options, syscalls)},
	{"locks", offsetof(struct stage_options, locks)},
	{"branches", offsetof(struct stage_options, branches)},
};

void inquiry_deinit(struct inquiry *inquiry)
{
	builder_deinit(&inquiry->builder);
	buffer_deinit(&inquiry->notes);
	caveats_deinit(&inquiry->caveats);
	replay_close(inquiry->replay);
	reader_close(inquiry->reader);
}

void inquiry_poll(struct inquiry *inquiry)
{
	const struct pdata_query *query = inquiry->query;
	struct timespec clock = {0};
	clock_gettime(CLOCK_MONOTONIC, &clock);
	uint64_t now = clock.tv_sec * NSEC_PER_SEC + clock.tv_nsec;
	if (!query->should_stop || inquiry->is_stopped || now < inquiry->next_poll)
		return;
	inquiry->next_poll = now + POLL_INTERVAL;
	if (query->should_stop(query->context))
		inquiry->is_stopped = true;
}

struct pdata_error *inquiry_check(const struct inquiry *inquiry)
{
	return inquiry->is_stopped ? error_system(ECANCELED, "reading %s", inquiry->path) : NULL;
}

static struct pdata_error *before_read(void *context)
{
	struct inquiry *inquiry = context;
	if (inquiry->caller_reads && pthread_equal(inquiry->caller, pthread_self()))
		inquiry_poll(inquiry);
	return inquiry_check(inquiry);
}

struct pdata_error *inquiry_open(struct inquiry *inquiry)
{
	inquiry->caller = pthread_self();
	inquiry->caller_reads = true;
	struct reader_options options = {.rewindable = true, .watch = {before_read, inquiry}};
	return reader_open(inquiry->path, &options, &inquiry->reader);
}

static struct pdata_error *choose_stage(struct span word, struct stage_options *stages)
{
	AUTO(buffer_deinit) struct buffer choices = {0};
	for (size_t i = 0; i < ARRAY_SIZE(stage_words); i++) {
		if (span_is(word, stage_words[i].word)) {
			*((bool *)stages + stage_words[i].flag) = true;
			return NULL;
		}
		buffer_printf(&choices, "%s%s", i ? ", " : "", stage_words[i].word);
	}
	return error_remedy(error_new(ERROR_USAGE, "there is no stage '%.*s'", SPAN_ARGS(word)),
			    "Choose from %s.", buffer_string(&choices));
}

static struct pdata_error *choose_stages(const struct pdata_query *query,
					 struct stage_options *stages)
{
	size_t count = 0;
	for_each_word(word, query->stage) {
		TRY(choose_stage(word, stages));
		count++;
	}
	if (count > 1 && !(count == 2 && stages->wakers && (stages->wall || stages->off_cpu)))
		return error_new(ERROR_USAGE, "the stages '%s' cannot be combined", query->stage);
	stages->itrace.letters = query->itrace;
	if (query->kind != PDATA_TABLE_IMAGES)
		stages->itrace.usual =
			query->kind == PDATA_TABLE_INSTRUCTIONS ? ITRACE_COUNTS : ITRACE_PROFILE;
	return NULL;
}

struct pdata_error *inquiry_open_replay(struct inquiry *inquiry)
{
	const struct pdata_query *query = inquiry->query;
	struct replay_options options = {
		.selection = {.where = query->where, .events = query->events, .time = query->time},
		.threads = query->threads,
	};
	TRY(choose_stages(query, &options.stages));
	TRY(inquiry_open(inquiry));
	options.objects = public_object_options(inquiry->lookup, inquiry->reader);
	return replay_open(inquiry->reader, &options, &inquiry->replay);
}

static void tell(const struct pdata_query *query, enum pdata_warning kind, struct span messages)
{
	const char *text = (const char *)messages.data;
	for (size_t at = 0; query->warn && at < messages.size; at += strlen(text + at) + 1)
		query->warn(query->context, kind, text + at);
}

struct pdata_error *inquiry_warn(struct inquiry *inquiry)
{
	TRY(inquiry_check(inquiry));
	if (inquiry->replay)
		TRY(objects_check(replay_objects(inquiry->replay)));
	const struct faults *faults = reader_faults(inquiry->reader);
	AUTO(buffer_deinit) struct buffer damage = {0};
	vector_for_each(fault, &faults->kept)
		buffer_put(&damage, fault->message, strlen(fault->message) + 1);
	if (faults->total > faults->kept.count)
		buffer_printf(&damage, "%s: and %" PRIu64 " more faults%c", inquiry->path,
			      faults->total - faults->kept.count, '\0');
	caveats_describe(&inquiry->caveats, &inquiry->notes);
	TRY(buffer_check(&damage));
	TRY(buffer_check(&inquiry->notes));
	tell(inquiry->query, PDATA_WARNING_DAMAGE, buffer_span(&damage));
	tell(inquiry->query, PDATA_WARNING_CAVEAT, buffer_span(&inquiry->notes));
	return NULL;
}
