// Sets of CPUs.
#pragma once

#include "format/base/error.h"

enum {
	LIMIT_CPUS = 8192, // The most that Linux can be built for.
};

// Zeroed, it is empty.
struct cpus {
	uint64_t words[LIMIT_CPUS / 64];
};

static inline bool cpus_has(const struct cpus *cpus, int cpu)
{
	return cpus->words[cpu / 64] & BIT(cpu % 64);
}

static inline void cpus_add(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] |= BIT(cpu % 64);
}

static inline void cpus_remove(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] &= ~BIT(cpu % 64);
}

// The first CPU after this one, or -1.
int cpus_next(const struct cpus *cpus, int cpu);
#define cpus_for_each(cpu, cpus) for (int cpu = -1; (cpu = cpus_next((cpus), cpu)) >= 0;)

unsigned cpus_count(const struct cpus *cpus);
void cpus_intersect(struct cpus *cpus, const struct cpus *other);

// From a list such as "0-3,8".
bool cpus_parse(const char *text, struct cpus *ret);

struct cpus cpus_online(void);
// Those that are online, and those that are there to be brought online.
struct cpus cpus_present(void);
