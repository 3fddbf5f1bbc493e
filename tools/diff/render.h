// A comparison as a table, as JSON and as CSV.
#pragma once

#include "samples/diff/comparison.h"
#include "samples/query/caveats.h"

// Rows of noise whose percentages are both below `percent_limit` are left out.
void comparison_text(struct buffer *out, const struct comparison *comparison, double percent_limit,
		     bool colour);
void comparison_json(struct buffer *out, const struct comparison *comparison,
		     struct caveats *caveats);
void comparison_csv(struct buffer *out, const struct comparison *comparison);

// The keys of a row, for a message.
void compared_row_name(struct buffer *out, const struct comparison *comparison,
		       const struct compared_row *row);
