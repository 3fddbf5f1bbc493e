#include "samples/memory/access_counts.h"

static void classify_hit(uint64_t *of, const struct data_source *source, bool is_remote)
{
	unsigned levels = source->levels;
	bool is_modified = source->snoop & SNOOP_HIT_MODIFIED;
	of[ACCESS_LOAD_UNCACHED] = !!(levels & LEVEL_UNCACHED);
	of[ACCESS_LOAD_IO] = !!(levels & LEVEL_IO);
	of[ACCESS_FILL_BUFFER_HIT] = !!(levels & LEVEL_FILL_BUFFER);
	of[ACCESS_L1_HIT] = !!(levels & LEVEL_L1);
	if (levels & LEVEL_L2)
		of[is_modified ? ACCESS_LOCAL_HITM : ACCESS_L2_HIT]++;
	if (levels & LEVEL_L3)
		of[is_modified ? ACCESS_LOCAL_HITM : ACCESS_LLC_HIT]++;
	of[ACCESS_LLC_HIT] += of[ACCESS_LOCAL_HITM];
	if (source->snoop & SNOOP_PEER)
		of[ACCESS_LOCAL_PEER] = __builtin_popcount(levels & (LEVEL_L2 | LEVEL_L3));
	of[ACCESS_LOCAL_DRAM] = !!(levels & LEVEL_LOCAL_RAM);
	of[ACCESS_REMOTE_DRAM] = levels & LEVEL_REMOTE_RAM || is_remote;
	of[source->snoop & SNOOP_HIT ? ACCESS_SHARED : ACCESS_EXCLUSIVE] =
		of[ACCESS_LOCAL_DRAM] + of[ACCESS_REMOTE_DRAM];
}

static void classify_remote(uint64_t *of, unsigned snoop)
{
	if (snoop & SNOOP_HIT)
		of[ACCESS_REMOTE_HIT] = 1;
	else if (snoop & SNOOP_HIT_MODIFIED)
		of[ACCESS_REMOTE_HITM] = 1;
	else if (snoop & SNOOP_PEER)
		of[ACCESS_REMOTE_HIT] = of[ACCESS_REMOTE_PEER] = 1;
}

static void classify_load(uint64_t *of, const struct data_source *source)
{
	// With hops, "remote" may mean only another core of the same node.
	bool is_remote = source->is_remote && !source->hops;
	if (source->levels & OUTCOME_HIT)
		classify_hit(of, source, is_remote);
	if (source->levels & LEVEL_REMOTE_CACHE || is_remote)
		classify_remote(of, source->snoop);
	of[ACCESS_LOAD_MISS] = !!(source->levels & OUTCOME_MISS);
	of[ACCESS_LLC_MISS] = of[ACCESS_LOCAL_DRAM] + of[ACCESS_REMOTE_DRAM] +
			      of[ACCESS_REMOTE_HIT] + of[ACCESS_REMOTE_HITM];
}

static void classify_store(uint64_t *of, unsigned levels)
{
	of[ACCESS_STORE_UNCACHED] = levels & OUTCOME_HIT && levels & LEVEL_UNCACHED;
	of[ACCESS_STORE_L1_HIT] = levels & OUTCOME_HIT && levels & LEVEL_L1;
	of[ACCESS_STORE_L1_MISS] = levels & OUTCOME_MISS && levels & LEVEL_L1;
	of[ACCESS_STORE_NO_LEVEL] = levels & NOT_TOLD;
}

struct access_counts access_classify(const struct data_source *source, bool has_address)
{
	bool is_load = source->operation & OPERATION_LOAD;
	bool is_store = !is_load && source->operation & OPERATION_STORE;
	struct access_counts counts = {{
		[ACCESS_RECORDS] = 1,
		[ACCESS_LOCKED] = !!(source->lock & LOCK_LOCKED),
		[ACCESS_BLOCKED_BY_DATA] = !!(source->blocked & BLOCKED_BY_DATA),
		[ACCESS_BLOCKED_BY_ADDRESS] = !!(source->blocked & BLOCKED_BY_ADDRESS),
		[ACCESS_LOADS] = is_load,
		[ACCESS_LOAD_NO_ADDRESS] = is_load && !has_address,
		[ACCESS_STORES] = is_store,
		[ACCESS_STORE_NO_ADDRESS] = is_store && !has_address,
		[ACCESS_UNKNOWN] = !is_load && !is_store,
	}};
	if (is_load && has_address)
		classify_load(counts.of, source);
	if (is_store && has_address)
		classify_store(counts.of, source->levels);
	return counts;
}

void access_counts_add(struct access_counts *sum, const struct access_counts *more, uint64_t times)
{
	for (size_t i = 0; i < ACCESS_CLASS_COUNT; i++)
		sum->of[i] += more->of[i] * times;
}

uint64_t access_counts_sum(const struct access_counts *counts, uint64_t classes)
{
	uint64_t sum = 0;
	for (; classes; classes &= classes - 1)
		sum += counts->of[__builtin_ctzll(classes)];
	return sum;
}
