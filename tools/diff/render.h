// A comparison as a table, as JSON and as a differential flame graph.
#pragma once

#include "samples/export/outlet.h"
#include "samples/query/caveats.h"
#include "tools/diff/comparison.h"

// Rows of noise whose shares are both below `percent_limit` are left out.
void comparison_text(struct buffer *out, const struct comparison *comparison, double percent_limit,
		     bool colour);
void comparison_json(struct buffer *out, const struct comparison *comparison,
		     struct caveats *caveats);
MUST_USE struct pdata_error *comparison_svg(const struct comparison *comparison,
					    struct outlet *outlet);
