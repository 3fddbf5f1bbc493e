#include "tools/live/host/cpus.h"

#include <unistd.h>

#include "tools/live/host/files.h"

int cpus_next(const struct cpus *cpus, int cpu)
{
	while (++cpu < LIMIT_CPUS)
		if (cpus_has(cpus, cpu))
			return cpu;
	return -1;
}

unsigned cpus_count(const struct cpus *cpus)
{
	unsigned count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		count += __builtin_popcountll(cpus->words[i]);
	return count;
}

void cpus_intersect(struct cpus *cpus, const struct cpus *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		cpus->words[i] &= other->words[i];
}

static void add_range(struct cpus *cpus, uint64_t first, uint64_t last)
{
	for (uint64_t cpu = first; cpu <= last && cpu < LIMIT_CPUS; cpu++)
		cpus_add(cpus, (int)cpu);
}

static bool take_cpu(const char **text, uint64_t *ret)
{
	struct span digits = span_of(*text, strspn(*text, "0123456789"));
	*text += digits.size;
	return number_from_text(digits, ret) && *ret < LIMIT_CPUS;
}

bool cpus_parse(const char *text, struct cpus *ret)
{
	*ret = (struct cpus){0};
	do {
		uint64_t first, last;
		if (!take_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_cpu(&text, &last) || last < first)
				return false;
		}
		add_range(ret, first, last);
	} while (*text++ == ',');
	return text[-1] == '\0';
}

struct cpus cpus_online(void)
{
	struct host_text list;
	struct cpus cpus = {0};
	if (!host_read(&list, "/sys/devices/system/cpu/online") || !cpus_parse(list.text, &cpus)) {
		long count = sysconf(_SC_NPROCESSORS_CONF);
		add_range(&cpus, 0, MAX(count, 1) - 1);
	}
	return cpus;
}

struct cpus cpus_present(void)
{
	struct host_text list;
	struct cpus cpus = cpus_online(), present;
	if (host_read(&list, "/sys/devices/system/cpu/present") && cpus_parse(list.text, &present))
		cpus_for_each(cpu, &present)
			cpus_add(&cpus, cpu);
	return cpus;
}
