// A recording with a hardware trace, through each decoder and every kind of sample.
#include "samples/traces/traced_code.h"
#include "tests/fuzz/fuzz.h"

static struct pdata_error *ignore(void *context, unsigned worker,
				  const struct replayed_sample *sample, struct buffer *out)
{
	return NULL;
}

static struct pdata_error *decode(struct span input, const char *letters, bool branches)
{
	const struct replay_options options = {
		.objects.file_only = true,
		.stages = {.itrace.letters = letters, .branches = branches},
		.threads = 1,
	};
	AUTO(reader_guard) struct reader *reader = NULL;
	AUTO(replay_guard) struct replay *replay = NULL;
	AUTO(vector_deinit) traced_code_vector code = {0};
	TRY(reader_open_memory(input, "input", &reader));
	TRY(replay_open(reader, &options, &replay));
	TRY(replay_run(replay, &(struct visitor){.stacks = true, .sample = ignore}));
	return branches ? trace_find_code(replay, &code) : NULL;
}

FUZZ(input)
{
	error_destroy(decode(input, "i1usD", false));
	error_destroy(decode(input, "i7ibg8l4e", false));
	error_destroy(decode(input, "i7ibefmtaM", false));
	return decode(input, "", true);
}
