// Finds all the code that a trace ran through, so that it can be embedded.
#pragma once

#include "samples/replay/replay.h"

// Some bytes of an object that a trace ran through.
struct traced_code {
	struct object *object;
	uint64_t offset, size;
	bool in_kernel;
};

typedef VECTOR(struct traced_code) traced_code_vector;

// All the code that decoding needs, by object and offset, with no two items touching. It is nothing
// if the recording has no trace that this build can decode. Any stages are left out.
MUST_USE struct pdata_error *trace_find_code(struct replay *replay, traced_code_vector *ret);
