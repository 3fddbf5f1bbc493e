// A Markdown block that introduces a recording in a bug report. It names no host, path or command.
#pragma once

#include "tools/verify/coverage.h"

MUST_USE struct pdata_error *summary_print(const struct profile *profile,
					   const struct coverage *coverage, struct buffer *out);
