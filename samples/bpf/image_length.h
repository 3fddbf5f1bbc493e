// Finds where an image ends. The kernel announces each as a whole page, although it may pack
// other code right behind it, and announces it before it has written it.
#pragma once

#include "samples/disasm/flow.h"

// The length of the code that control can reach from the first byte; 0 if that runs into filler
// or off the end, as it does in an image that is not yet whole.
size_t image_length(struct code code);

// Where the call or jump that starts the code goes, or 0.
uint64_t jump_target(struct code code);
