// The features that describe this machine.
#pragma once

#include "format/recording.h"
#include "tools/live/events/pmu.h"

// The system, the processor, the PMUs and pdata's own command line.
MUST_USE struct pdata_error *host_describe(struct recording *recording, const struct pmus *pmus);

// Sockets, cores, NUMA nodes and caches. NRCPUS must have been set.
MUST_USE struct pdata_error *host_describe_topology(struct recording *recording);

// How the events' clock relates to the wall clock.
MUST_USE struct pdata_error *host_describe_clock(struct recording *recording, int clock);
