// The REDACTION section: the recording was rewritten for strangers, and this is what went.
#pragma once

#include "format/layout.h"

enum {
	// All that identifies the host and its users, and the real address layout. Always set.
	REDACTED_PRIVATE = 1 << 0,
	REDACTED_PROCESS_NAMES = 1 << 1,
	REDACTED_SYMBOL_NAMES = 1 << 2, // With file names, lines and build ids.
	REDACTED_CODE = 1 << 3,
};

#define REDACTION_FIELDS(F) F(u64, removed, HEX, .bits = redaction_bits)
DECLARE_LAYOUT(redaction_section, REDACTION_FIELDS);

struct recording;

// The REDACTED_ bits of a recording; 0 if it was never redacted.
uint64_t redaction_removed(const struct recording *recording);
