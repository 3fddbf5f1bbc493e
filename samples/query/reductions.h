// What recordings gave up to be small, in words and in JSON.
#pragma once

#include "format/sections/reduction.h"
#include "format/text/json.h"

// Add a recording's reduction to a zeroed sum. The list of events is left out.
void reductions_add(struct reduction_section *sum, const struct recording *recording);

// A clause for each loss, with `gap` between them. Nothing if there is none.
void reductions_describe(const struct reduction_section *sum, const char *gap, struct buffer *out);

// The member "reduced" of an open object, if there is a loss.
void reductions_json(const struct reduction_section *sum, struct json *json);
