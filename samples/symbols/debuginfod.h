// Files from the servers in $DEBUGINFOD_URLS. libdebuginfod is loaded at the first call: linking
// it would add 10 ms to every start.
#pragma once

#include "format/base/error.h"

enum debuginfod_kind {
	DEBUGINFOD_EXECUTABLE,
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_SOURCE,
};

// Gives the path of the cached copy, which the caller frees, or NULL if no server has the file.
// `source` is the path of a DEBUGINFOD_SOURCE.
MUST_USE struct pdata_error *debuginfod_fetch(enum debuginfod_kind kind, const char *hex_id,
					      const char *source, char **ret);
