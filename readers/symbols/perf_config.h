// The one setting of perf's that tells where things are: buildid.dir.
#pragma once

#include "format/base/error.h"

// The folder that perf's settings give its build-id cache, or NULL. The caller frees it.
MUST_USE struct pdata_error *perf_config_find_cache(char **ret);
