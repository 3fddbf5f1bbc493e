// A profile's samples, gathered by the function that they fell in.
#pragma once

#include "samples/query/profile.h"

// Samples of one event at one address. Several hits may share both.
struct hit {
	uint64_t address;
	uint32_t event;
	struct tally tally;
};

struct function {
	struct object *object;
	const struct symbol *symbol;
	VECTOR(struct hit) hits;
	double share; // The greatest fraction that it has of any event's period.
};

static inline void function_deinit(struct function *function)
{
	vector_deinit(&function->hits);
}

// For sorting, hottest first.
int function_compare(const void *left, const void *right);

// Zeroed, it is empty.
struct functions {
	VECTOR(struct function) all;
	VECTOR(struct tally) totals; // By event, of the whole profile.
	struct table by_symbol;
};

void functions_deinit(struct functions *functions);

// Gather the functions of every sampled object, hottest first. Unless `only` is NULL, it says which
// process's or thread's samples count; either id may be -1 for any.
MUST_USE struct pdata_error *functions_gather(struct functions *functions,
					      const struct profile *profile,
					      const struct thread *only);

// NULL if the function has no samples.
const struct function *functions_find(const struct functions *functions,
				      const struct symbol *symbol);
