// What a rewrite had to drop, or could not keep right, for its caller to tell the user.
#pragma once

#include "format/base/interner.h"

// Each distinct text is kept once, with the number of times that it came. Zeroed, it is empty.
struct warnings {
	struct interner texts;
	VECTOR(uint64_t) counts;
};

MUST_USE PRINTF_LIKE(2, 3) struct pdata_error *warnings_add(struct warnings *warnings,
							    const char *format, ...);
void warnings_deinit(struct warnings *warnings);
