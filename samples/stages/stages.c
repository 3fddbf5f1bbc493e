#include "samples/stages/stages.h"

#include "samples/branches/branch.h"
#include "samples/branches/history.h"
#include "samples/counters/counters.h"
#include "samples/memory/access.h"
#include "samples/traces/trace_stage.h"
#include "samples/waits/stages.h"

static struct pdata_error *add_wait_stage(struct replay *replay,
					  const struct stage_options *options)
{
	if (options->off_cpu && options->wall)
		return error_new(
			ERROR_USAGE,
			"--off-cpu and --wall cannot be combined: --wall includes the other");
	if (options->off_cpu || options->wall || options->wakers)
		return off_cpu_stage_add(replay, options->wall, options->wakers);
	if (options->turns)
		return turn_stage_add(replay, options);
	if (options->syscalls)
		return syscall_stage_add(replay, options);
	return options->locks ? lock_stage_add(replay, options) : NULL;
}

struct pdata_error *stages_add(struct replay *replay, const struct stage_options *options)
{
	bool times_waits = options->off_cpu || options->wall || options->wakers || options->turns ||
			   options->syscalls || options->locks;
	if (!times_waits || options->itrace.letters)
		TRY(trace_stage_add(replay, options));
	if (options->counters)
		TRY(counter_stage_add(replay, options->counters));
	TRY(add_wait_stage(replay, options));
	if (options->accesses)
		TRY(access_stage_add(replay));
	if (options->branch_history)
		TRY(history_stage_add(replay));
	if (options->branches)
		TRY(branch_stage_add(replay));
	if (options->by_cycles)
		TRY(cycles_stage_add(replay));
	return NULL;
}
