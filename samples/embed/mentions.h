// What samples mention outside their stacks and their branches: the kernel functions that a
// tracepoint's print format names.
#pragma once

#include "samples/query/profile.h"

typedef VECTOR(struct location) location_vector;

// Append each such location once. The samples are read only if some event can have any.
MUST_USE struct pdata_error *mentions_find(struct replay *replay, location_vector *ret);
