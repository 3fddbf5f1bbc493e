#include "samples/traces/decoder.h"

#include <inttypes.h>

struct pdata_error *decoder_open(struct traces *traces, struct replay *replay, struct decoder **ret)
{
	const char *name = replay_recording(replay)->name;
	TRY(traces_load(traces, replay));
	if (!traces->type || !traces->event || !traces->size)
		return error_new(ERROR_FORMAT,
				 "%s: no AUXTRACE_INFO record and event tell what its trace is",
				 name);
	switch (traces->type) {
	case AUXTRACE_INTEL_PT:
		return intel_pt_create(traces, ret);
	case AUXTRACE_CS_ETM:
		return error_prefix(coresight_create(traces, ret), "%s", name);
	case AUXTRACE_ARM_SPE:
		return arm_spe_create(traces, ret);
	default:
		return error_remedy(error_new(ERROR_UNSUPPORTED,
					      "%s: its trace is of type %" PRIu32
					      ", not Intel PT, CoreSight or Arm SPE",
					      name, traces->type),
				    "`perf inject --itrace` may make samples of it.");
	}
}
