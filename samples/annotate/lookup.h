// From the name that a user gives to the functions that it means.
#pragma once

#include "samples/annotate/functions.h"

struct wanted {
	const char *name; // NULL for every function.
	const char *dsos; // The objects to look in, separated by commas; NULL for all.
};

// Copies of functions, which borrow their hits.
struct matches {
	VECTOR(struct function) all;
};

// A profile that tells places apart only in the objects that have a function that the query means.
MUST_USE struct pdata_error *wanted_profile(const struct wanted *query, struct replay *replay,
					    struct profile *profile);

// Hottest first, except that the sampled versions of generated code are in order of time, and then
// the others are. `sampled` must be gathered from the query's profile.
MUST_USE struct pdata_error *wanted_find(const struct wanted *query, struct replay *replay,
					 const struct functions *sampled, struct matches *matches);

// The functions into which it was inlined, at places that the profile has. Hottest first.
MUST_USE struct pdata_error *wanted_find_inlined(const struct wanted *query,
						 const struct profile *profile,
						 const struct functions *sampled,
						 struct matches *matches);

// The error for a query that finds nothing, with the names that are near.
MUST_USE struct pdata_error *wanted_not_found(const struct wanted *query, struct replay *replay,
					      const struct functions *sampled);
