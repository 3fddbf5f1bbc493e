#include "samples/stages/stages.h"

#include "samples/branches/branch.h"
#include "samples/branches/history.h"

struct pdata_error *stages_add(struct replay *replay, const struct stage_options *options)
{
	if (options->branch_history)
		TRY(history_stage_add(replay));
	if (options->branches)
		TRY(branch_stage_add(replay));
	return NULL;
}
