// Memory accesses, counted by what became of them, as `perf c2c` counts them. One access may count
// under several heads.
#pragma once

#include "samples/memory/data_source.h"

// F(constant, name in JSON, perf's words)
#define ACCESS_CLASSES(F) \
	F(RECORDS, "records", "Total records") \
	F(LOCKED, "locked", "Locked Load/Store Operations") \
	F(LOADS, "loads", "Load Operations") \
	F(LOAD_UNCACHED, "load_uncached", "Loads - uncacheable") \
	F(LOAD_IO, "load_io", "Loads - IO") \
	F(LOAD_MISS, "load_miss", "Loads - Miss") \
	F(LOAD_NO_ADDRESS, "load_no_address", "Loads - no mapping") \
	F(FILL_BUFFER_HIT, "fill_buffer_hit", "Load Fill Buffer Hit") \
	F(L1_HIT, "l1_hit", "Load L1D hit") \
	F(L2_HIT, "l2_hit", "Load L2D hit") \
	F(LLC_HIT, "llc_hit", "Load LLC hit") \
	F(LOCAL_HITM, "local_hitm", "Load Local HITM") \
	F(REMOTE_HITM, "remote_hitm", "Load Remote HITM") \
	F(REMOTE_HIT, "remote_hit", "Load Remote HIT") \
	F(LOCAL_DRAM, "local_dram", "Load Local DRAM") \
	F(REMOTE_DRAM, "remote_dram", "Load Remote DRAM") \
	F(EXCLUSIVE, "exclusive", "Load MESI State Exclusive") \
	F(SHARED, "shared", "Load MESI State Shared") \
	F(LLC_MISS, "llc_miss", "Load LLC Misses") \
	F(BLOCKED_BY_DATA, "blocked_by_data", "Load access blocked by data") \
	F(BLOCKED_BY_ADDRESS, "blocked_by_address", "Load access blocked by address") \
	F(LOCAL_PEER, "local_peer", "Load HIT Local Peer") \
	F(REMOTE_PEER, "remote_peer", "Load HIT Remote Peer") \
	F(STORES, "stores", "Store Operations") \
	F(STORE_UNCACHED, "store_uncached", "Store - uncacheable") \
	F(STORE_NO_ADDRESS, "store_no_address", "Store - no mapping") \
	F(STORE_L1_HIT, "store_l1_hit", "Store L1D Hit") \
	F(STORE_L1_MISS, "store_l1_miss", "Store L1D Miss") \
	F(STORE_NO_LEVEL, "store_no_level", "Store No available memory level") \
	F(UNKNOWN, "unknown", "Unable to parse data source")

#define AS_ACCESS_CLASS(constant, name, words) ACCESS_##constant,
enum access_class {
	ACCESS_CLASSES(AS_ACCESS_CLASS) ACCESS_CLASS_COUNT
};

// Masks of classes. A load hits a modified line (HITM) when another CPU's cache had to give it up.
#define ACCESS_HITM (BIT(ACCESS_LOCAL_HITM) | BIT(ACCESS_REMOTE_HITM))
#define ACCESS_PEER (BIT(ACCESS_LOCAL_PEER) | BIT(ACCESS_REMOTE_PEER))

// Zeroed, it has none.
struct access_counts {
	uint64_t of[ACCESS_CLASS_COUNT];
};

// The counts of one access.
struct access_counts access_classify(const struct data_source *source, bool has_address);

void access_counts_add(struct access_counts *sum, const struct access_counts *more, uint64_t times);
uint64_t access_counts_sum(const struct access_counts *counts, uint64_t classes);
