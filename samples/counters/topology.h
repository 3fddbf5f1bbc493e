// Where each CPU of the recorded machine sat.
#pragma once

#include "format/recording.h"

// -1 where the recording does not tell.
struct cpu_home {
	int32_t socket, die, core, node;
};

// Zeroed, it knows no CPU.
struct topology {
	VECTOR(struct cpu_home) cpus;
};

MUST_USE struct pdata_error *topology_load(struct topology *topology,
					   const struct recording *recording);
static inline void topology_deinit(struct topology *topology)
{
	vector_deinit(&topology->cpus);
}

struct cpu_home topology_find(const struct topology *topology, uint32_t cpu);
