// A comparison as a differential flame graph.
#pragma once

#include "samples/diff/comparison.h"
#include "samples/export/outlet.h"

// The results must have stacks.
MUST_USE struct pdata_error *comparison_svg(const struct comparison *comparison,
					    struct outlet *outlet);
