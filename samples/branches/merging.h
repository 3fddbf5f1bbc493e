// A program takes the same few branches over and over. For a visitor that allows it, this stage
// counts the entries of branch stacks as they stand, and only then looks up each distinct one and
// gives it as one sample. For any other visitor it passes its source's samples on.
#pragma once

#include "samples/replay/replay.h"

MUST_USE struct pdata_error *merging_stage_add(struct replay *replay);
