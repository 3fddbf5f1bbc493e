#include "tools/verify/contents.h"

#include "tools/verify/coverage.h"
#include "tools/verify/disclosure.h"
#include "tools/verify/summary.h"

struct contents {
	struct replay *replay;
	struct profile profile;
	struct coverage coverage;
	struct disclosure disclosure;
};

struct pdata_error *contents_survey(struct reader *reader, const struct input_settings *settings,
				    struct contents **ret)
{
	AUTO(contents_guard) struct contents *contents = calloc(1, sizeof(*contents));
	if (!contents)
		return error_no_memory();
	TRY(disclosure_survey(&contents->disclosure, reader));

	struct replay_options options = input_replay_options(settings, reader);
	options.objects = (struct object_options){.file_only = true};
	TRY(reader_rewind(reader));
	TRY(replay_open(reader, &options, &contents->replay));
	TRY(profile_build(&contents->profile, contents->replay,
			  &(struct profile_options){.stacks = true, .merge_threads = true}));
	TRY(coverage_measure(&contents->coverage, &contents->profile, true));
	*ret = HAND_OVER(contents);
	return NULL;
}

void contents_destroy(struct contents *contents)
{
	if (!contents)
		return;
	disclosure_deinit(&contents->disclosure);
	coverage_deinit(&contents->coverage);
	profile_deinit(&contents->profile);
	replay_guard(&contents->replay);
	free(contents);
}

void contents_print(const struct contents *contents, struct buffer *out)
{
	coverage_print(&contents->coverage, out);
	coverage_print_gaps(&contents->coverage, out);
	buffer_put_byte(out, '\n');
	disclosure_print(&contents->disclosure, out);
}

void contents_print_json(const struct contents *contents, struct json *json)
{
	coverage_print_json(&contents->coverage, json);
	disclosure_print_json(&contents->disclosure, json);
}

struct pdata_error *contents_print_summary(const struct contents *contents, const char *status,
					   struct buffer *out)
{
	return summary_print(&contents->profile, &contents->coverage, status, out);
}
