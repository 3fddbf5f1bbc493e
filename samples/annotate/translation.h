// The bytecode that a BPF function's machine code was translated from.
#pragma once

#include "samples/annotate/annotation.h"

// The annotation must have a version, and its instructions if it is to have any.
MUST_USE struct pdata_error *annotation_add_bytecode(struct annotation *annotation);
