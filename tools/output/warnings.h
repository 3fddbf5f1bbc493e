// Tells the user what a result leaves out.
#pragma once

#include "samples/query/caveats.h"

// Their messages as warnings on standard error.
MUST_USE struct pdata_error *caveats_warn(struct caveats *caveats);
