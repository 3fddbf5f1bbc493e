// Coverage, as verify and archive show it.
#pragma once

#include "format/text/json.h"
#include "samples/verify/coverage.h"

// The paragraph "Coverage".
void coverage_print(const struct coverage *coverage, struct buffer *out);
// The paragraph "Not covered", if there is anything to say.
void coverage_print_gaps(const struct coverage *coverage, struct buffer *out);
// The member "coverage" of an open object.
void coverage_print_json(const struct coverage *coverage, struct json *json);
