// What a conversion had to drop or could not keep right, counted and told to the user at the end.
#pragma once

#include "format/base/interner.h"

// Zeroed, it is empty.
struct omissions {
	struct interner texts;
	VECTOR(uint64_t) counts;
};

MUST_USE PRINTF_LIKE(2, 3) struct pdata_error *omissions_add(struct omissions *omissions,
							     const char *format, ...);

// One warning for each distinct text, after `heading`.
void omissions_warn(const struct omissions *omissions, const char *heading);
void omissions_deinit(struct omissions *omissions);
