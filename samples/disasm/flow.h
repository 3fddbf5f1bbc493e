// The length of each instruction, where it sends control and what address it names. This needs no
// library, and alone decides where instructions start, so every build of pdata agrees on that.
//
//	struct flow_walk walk = {.code = code};
//	for (struct flow flow; flow_next(&walk, &flow);) ...
#pragma once

#include "format/arch.h"

// A run of machine code that starts on an instruction.
struct code {
	enum arch arch;
	enum byte_order order; // Of its machine. Only ppc64 has code in both orders.
	bool thumb;	       // On arm.
	uint64_t address;
	struct span bytes;
};

// The byte order of its instruction words.
enum byte_order code_order(const struct code *code);

enum flow_kind {
	FLOW_NEXT, // Goes on to the next instruction.
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, // A conditional jump or return.
	FLOW_RETURN,
	FLOW_TRAP,    // Such as int3, ud2 and brk.
	FLOW_LITERAL, // A constant among the instructions, on arm.
	FLOW_INVALID, // Bytes that start no instruction, or one that the code's end cuts short.
};

// What an instruction's `target` is.
enum flow_reference {
	REFERS_NOWHERE,
	REFERS_CODE,	 // Where a call or a jump goes.
	REFERS_DATA,	 // An address relative to the program counter.
	REFERS_CONSTANT, // A constant that may be an address, such as a BPF map's.
};

// A number that an x86 instruction spells in whole bytes. Its length does not depend on them.
struct flow_number {
	int64_t value;	      // Sign-extended.
	uint8_t offset, size; // The size is 0 if there is none.
};

struct flow {
	uint64_t address;
	struct span bytes; // Never empty.
	enum flow_kind kind;
	enum flow_reference refers;
	// An address that is built up in a register (adrp and add, movk and blr, auipc and jalr)
	// belongs to the instruction that completes it.
	uint64_t target;
	bool through_register;
	struct flow_number displacement, immediate; // A jump's distance is its immediate.
};

// Set `code` and zero the rest.
struct flow_walk {
	struct code code;
	size_t offset;
	union { // What the preceding instructions have told.
		struct {
			uint32_t known; // A bit for each register.
			uint64_t values[32];
		} registers;
		struct {
			unsigned conditional;  // How many instructions an IT has yet to govern.
			uint64_t literals[32]; // A bit for each word ahead that is loaded as data.
		} arm;
	};
};

// False at the end of the code. The instructions cover all of it, whatever it holds.
bool flow_next(struct flow_walk *walk, struct flow *ret);

// Whether control never passes to the instruction that follows.
static inline bool flow_stops(enum flow_kind kind)
{
	return kind == FLOW_JUMP || kind == FLOW_RETURN || kind == FLOW_TRAP;
}
