// What a decoder makes of a part of a trace: the path that the processor took.
//
// A program takes few distinct *strides*, each a run of instructions and the way that it ended, and
// takes them again and again. So a path is only a list of pointers to strides, with *marks* that
// tell who took them and when.
#pragma once

#include "samples/branches/kind.h"
#include "samples/traces/gaps.h"

struct block;
struct code_space;

struct stride {
	struct block *next;	   // The block that was last found at `to`, or NULL.
	const struct block *block; // Its first `count` instructions ran. NULL if none did.
	uint32_t count;
	uint16_t kind; // KIND_ bits; 0 if it ended without a taken branch.
	// The last instruction, or the one that an interrupt put off; and where control went.
	// Either is 0 where it lies outside the trace.
	uint64_t from, to;
};

// What a decoder must learn from the trace to get past the end of a block.
enum block_exit {
	EXIT_NONE,	  // Nothing: it ends without a branch.
	EXIT_DIRECT,	  // Nothing: the instruction names its target.
	EXIT_CONDITIONAL, // Whether it was taken.
	EXIT_RETURN,	  // Its target, or that this is the address after the last call.
	EXIT_INDIRECT,	  // Its target.
};

struct instruction_set {
	enum arch arch;
	bool thumb;
};

// Instructions from one that control came to, up to the next branch at most.
struct block {
	const struct code_space *space; // Where it holds. NULL if that depends on the time.
	enum block_exit exit;
	bool is_near_call;
	struct stride ways[2];	     // On to the next instruction, and to the target.
	struct stride *last_way_out; // To a target that only the trace tells.

	uint64_t start;
	struct object *object;
	struct instruction_set set;
	uint32_t count;
	const uint8_t *bytes;
	uint16_t offsets[]; // Of each instruction, and of the end.
};

static inline uint64_t block_address(const struct block *block, size_t index)
{
	return block->start + block->offsets[index];
}

// Who ran, where and when.
struct setting {
	uint64_t time; // 0 if it is not known.
	uint64_t moment;
	int32_t pid, tid, cpu;
	bool in_transaction;
	const void *program; // Changes when the thread's does, by exec.
};

// What happened to an operation that Arm SPE sampled. The bits are those of its events packet.
enum {
	OPERATION_L1D_ACCESS = 1 << 2,
	OPERATION_L1D_MISS = 1 << 3,
	OPERATION_TLB_ACCESS = 1 << 4,
	OPERATION_TLB_MISS = 1 << 5,
	OPERATION_NOT_TAKEN = 1 << 6,
	OPERATION_MISPREDICTED = 1 << 7,
	OPERATION_LLC_ACCESS = 1 << 8,
	OPERATION_LLC_MISS = 1 << 9,
	OPERATION_REMOTE = 1 << 10,
};

struct operation {
	uint64_t ip, target, address, physical_address;
	uint64_t data_source; // As a sample has it; 0 unless it is a load or a store.
	uint32_t events;
	uint16_t latency, kind;
};

enum mark_type {
	MARK_STRIDES,
	MARK_GAP,
	MARK_OPERATION,
};

struct mark {
	struct setting setting;
	enum mark_type type;
	union {
		struct {
			uint32_t first, count, instructions;
		} strides;
		struct {
			enum gap_cause cause;
			uint64_t ip;
			struct object *object; // At the ip.
		} gap;
		size_t operation;
	};
};

struct path {
	VECTOR(struct mark) marks;
	VECTOR(const struct stride *) strides;
	VECTOR(struct operation) operations;
};
