// Works out what generated code lay where, and when, from the KSYMBOL records, the programs and
// the IMAGE sections. Private to samples/bpf/.
#pragma once

#include "samples/bpf/place.h"
#include "samples/bpf/programs.h"

// What a KSYMBOL says.
struct symbol_event {
	struct place place;
	const char *name;
	uint32_t size;
	bool unregisters, is_bpf;
	bool spent; // Its life is over, and of no more interest.
};

struct image {
	struct place place; // Of its code.
	struct image_section section;
	bool spent;
};

// One stay of one piece of code at one address. TEXT_POKEs may still divide it into versions.
struct life {
	struct place place;
	uint64_t until;
	uint64_t size;
	const char *name;
	bool is_bpf;
	bool placed; // The recording proves that it held its addresses.

	const struct program *program; // Any of these may be NULL.
	const struct program_function *function;
	const struct image_section *image; // Moves at the next update.
};

typedef VECTOR(struct life) life_list;

// What the lives are made from. Zeroed, it is empty.
struct history {
	VECTOR(struct symbol_event) symbols;
	VECTOR(struct image) images;
	struct programs programs;
	uint64_t horizon; // What ended before this time is dropped.
};

void history_deinit(struct history *history);

// Fill an empty list, in order of address and then of time.
MUST_USE struct pdata_error *history_lives(struct history *history, life_list *ret);

// The bytes that the recording has for a life, before any TEXT_POKE is taken into account.
static inline struct span life_code(const struct life *life)
{
	if (life->function)
		return life->function->code;
	return life->image ? life->image->code : span_of(NULL, 0);
}
