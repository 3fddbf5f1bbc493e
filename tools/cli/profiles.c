#include "tools/cli/profiles.h"

#include "tools/cli/preamble.h"

struct pdata_error *profiles_gather(const struct input_settings *settings,
				    struct invocation *invocation, struct result *result,
				    struct caveats *caveats)
{
	struct input_settings each = *settings;
	each.counts_leaves = !result->query.stacks && !result->query.without_code;
	bool reads_option = settings->path || !invocation->operand_count;
	for (int i = reads_option ? -1 : 0; i < invocation->operand_count; i++) {
		each.path = i < 0 ? settings->path : invocation->operands[i];
		AUTO(input_deinit) struct input input = {0};
		TRY(preamble_open(&input, &each));
		if (input.replay)
			TRY(result_add(result, input.replay, caveats));
		TRY(input_finish(&input, invocation));
	}
	return NULL;
}
