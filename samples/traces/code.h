// The code that a traced thread saw at a moment: its bytes, and the blocks that they make.
#pragma once

#include "samples/replay/locator.h"
#include "samples/traces/path.h"
#include "samples/traces/traced_code.h"
#include "samples/traces/traces.h"

enum {
	BLOCK_INSTRUCTIONS = 64, // At most.
};

// Blocks and strides that have been made. It lives until the last path that uses them is done with.
struct code_cache;

struct code_cache *code_cache_hold(struct code_cache *cache);
void code_cache_release(struct code_cache *cache);

// For one thread at a time. Failure is sticky: without memory, code seems to be missing.
struct code_finder {
	const struct traces *traces;
	struct locator locator;
	struct code_cache *cache;
	bool lacks_memory;
	bool notes_code;
	traced_code_vector noted; // If it does, each block that it makes.

	// Set by code_finder_follow().
	uint64_t moment;
	struct instruction_set set;
	struct code_space *space; // Blocks by address, for as long as no map or poke changes them.
	struct interval unpoked;

	struct {
		struct object *object;
		uint64_t offset;
		struct span bytes;
	} function; // The one that was last read.
};

void code_finder_init(struct code_finder *finder, const struct traces *traces);
void code_finder_deinit(struct code_finder *finder);

// Call between paths. Starts a new cache if there is none or it has grown large.
MUST_USE struct pdata_error *code_finder_refresh(struct code_finder *finder);

void code_finder_follow(struct code_finder *finder, int32_t pid, int32_t tid, uint64_t moment,
			struct instruction_set set);

// Copy up to `size` bytes from an address, and tell how many there were.
size_t code_finder_read(struct code_finder *finder, uint64_t ip, uint8_t *bytes, size_t size);

// The block that starts at an address; or NULL, and why not.
struct block *code_finder_block(struct code_finder *finder, uint64_t ip, enum gap_cause *why);

// The one stride that is like this; NULL without memory.
struct stride *code_finder_stride(struct code_finder *finder, const struct stride *like);
