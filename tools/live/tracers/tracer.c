#include "tools/live/tracers/tracer.h"

#include <fnmatch.h>

// Taken for counters, these would open and give nothing.
static const struct tracer intel_bts = {"intel_bts"}, hisi_ptt = {"hisi_ptt*"},
			   vpa_dtl = {"vpa_dtl"};

const struct tracer *tracer_of_pmu(const struct pmu *pmu)
{
	static const struct tracer *const tracers[] = {
		&intel_pt_tracer, &coresight_tracer, &arm_spe_tracer,
		&intel_bts,	  &hisi_ptt,	     &vpa_dtl,
	};
	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		if (fnmatch(tracers[i]->pmu, pmu->name, 0) == 0)
			return tracers[i];
	return NULL;
}
