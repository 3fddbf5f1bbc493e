// Finds the same function in two profiles, across builds, load addresses and BPF tags.
#pragma once

#include "samples/query/result.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

// A function of either profile or of both.
struct match {
	const char *symbol; // Without what changes from build to build; NULL where unknown.
	const char *dso;    // As the later profile has it.
	const char *label;  // The symbol, or else the object in brackets.
	enum code_kind kind;
};

// Zeroed, it is empty.
struct matching {
	VECTOR(struct match) matches;
	index_vector of_function[SIDES];
	struct interner strings, keys;
};

MUST_USE struct pdata_error *matching_build(struct matching *matching,
					    const struct result *const profiles[SIDES]);
void matching_deinit(struct matching *matching);
