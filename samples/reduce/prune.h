// Pruning: once samples are gone, so can be what described only them. In a small file the records
// of processes and maps would otherwise take all the room.
#pragma once

#include "samples/reduce/draft.h"

// Leave out the threads, user maps and build ids that no sample needs, and the description of a
// large machine's topology. The draft must be open.
MUST_USE struct pdata_error *draft_prune(struct draft *from, struct rewrite_options options,
					 struct draft *ret);
