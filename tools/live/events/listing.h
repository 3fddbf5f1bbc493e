// pdata capture --list
#pragma once

#include "format/base/error.h"

// Print the events of this machine whose name or kind holds one of the globs, or with none, all.
// `globs` ends with NULL.
MUST_USE struct pdata_error *events_print_listing(char **globs, bool json);
