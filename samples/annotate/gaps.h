// What the listings lack, with the cause and the remedy: source lines, the names of functions that
// they call, and bytecode. Each is told once. Zeroed, there are none.
#pragma once

#include "format/base/interner.h"
#include "samples/annotate/annotation.h"

struct gaps {
	struct interner messages;
};

void gaps_deinit(struct gaps *gaps);

MUST_USE struct pdata_error *gaps_note(struct gaps *gaps, const struct annotation *annotation,
				       const struct annotation_options *options);

// Add "no WHAT WHOSE" with the cause and the remedy, unless there is no cause.
MUST_USE struct pdata_error *gaps_add(struct gaps *gaps, const char *what, const char *whose,
				      struct shortfall shortfall);
