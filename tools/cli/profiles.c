#include "tools/cli/profiles.h"

#include "tools/cli/preamble.h"

struct pdata_error *profiles_absorb(struct input *input, const struct profile_options *options,
				    struct result *named, struct caveats *caveats)
{
	AUTO(profile_deinit) struct profile profile = {0};
	struct profile_options coarsest = *options;
	coarsest.merge_functions = naming_needs_only_functions(&named->options, input->recording);
	coarsest.merge_namesakes = !named->options.by_thread;
	TRY(profile_build(&profile, input->replay, &coarsest));
	TRY(result_add_profile(named, &profile));
	return caveats_add_profile(caveats, &profile);
}

struct pdata_error *profiles_gather(const struct input_settings *settings,
				    struct invocation *invocation,
				    const struct profile_options *options, struct result *named,
				    struct caveats *caveats)
{
	struct input_settings each = *settings;
	bool reads_option = settings->path || !invocation->operand_count;
	for (int i = reads_option ? -1 : 0; i < invocation->operand_count; i++) {
		each.path = i < 0 ? settings->path : invocation->operands[i];
		AUTO(input_deinit) struct input input = {0};
		TRY(preamble_open(&input, &each));
		if (input.replay)
			TRY(profiles_absorb(&input, options, named, caveats));
		TRY(input_finish(&input, invocation));
	}
	return NULL;
}
