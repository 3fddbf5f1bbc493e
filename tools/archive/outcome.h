// What archive tells the user at its end.
#pragma once

#include "tools/archive/archive.h"

// What was written, what it gave up and what it covers. `kernel_doubt` is why the running kernel
// was not read, or NULL.
MUST_USE struct pdata_error *outcome_tell(const struct archive_settings *settings,
					  const struct profile *profile, const char *kernel_doubt);

// The error for a size that cannot be met.
NEW_ERROR struct pdata_error *outcome_too_large(const struct archive_settings *settings,
						uint64_t least_size);
