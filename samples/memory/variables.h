// The variables that a recording's samples touched, so that their names can be embedded.
#pragma once

#include "samples/replay/replay.h"

struct touched_variable {
	struct object *object;
	uint64_t address;
	const char *name; // As object_data_name() gives it.
};

typedef VECTOR(struct touched_variable) variable_vector;

// Append them in no order; one may come more than once. The samples are read only if some event
// has data addresses.
MUST_USE struct pdata_error *variables_find(struct replay *replay, variable_vector *ret);
