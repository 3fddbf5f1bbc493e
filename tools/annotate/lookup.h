// From the name that a user gives to the functions that it means.
#pragma once

#include "samples/annotate/functions.h"

// Copies of functions, which borrow their hits.
struct matches {
	VECTOR(struct function) all;
};

struct lookup {
	struct replay *replay;
	const struct functions *sampled;
	const struct object_filter *filter;
};

// Hottest first, except that the versions of generated code are in order of time. If there are
// none, the error suggests names that are near.
MUST_USE struct pdata_error *lookup_functions(const struct lookup *lookup, const char *name,
					      struct matches *matches);
