// A Markdown block that introduces a recording in a bug report. It names no host, path or command.
#pragma once

#include "samples/verify/coverage.h"

// `status` says whether the file is whole.
MUST_USE struct pdata_error *summary_print(const struct profile *profile,
					   const struct coverage *coverage, const char *status,
					   struct buffer *out);
