// The ORIGIN section: which boot was recorded, and what its kernel would not tell.
// A recording may have several; what they say is withheld adds up.
#pragma once

#include "format/layout.h"

enum withheld {
	WITHHELD_KERNEL_SYMBOLS = 1,
	WITHHELD_KERNEL_CODE,
	WITHHELD_BPF_PROGRAMS,
	WITHHELD_BPF_IMAGES,
};

// what: an enum withheld. cause: for the user, such as "kernel.kptr_restrict is 2".
#define WITHHOLDING_FIELDS(F) \
	F(u32, what, COUNT) \
	F(bytes, cause, TEXT, .prefix = 4)
DECLARE_LAYOUT(withholding, WITHHOLDING_FIELDS);

// boot_id: the text of the kernel's boot_id file, less its newline; or empty.
#define ORIGIN_FIELDS(F) \
	F(bytes, boot_id, TEXT, .prefix = 4) \
	F(list, withheld, ITEMS, .prefix = 4, .of = withholding_layout)
DECLARE_LAYOUT(origin_section, ORIGIN_FIELDS);

struct recording;

// From an ORIGIN section or perf's BOOT_ID feature. Empty if the recording does not say.
struct span origin_boot_id(const struct recording *recording);

// Why the kernel withheld something. Empty if it did not.
struct span origin_withheld(const struct recording *recording, enum withheld what);

// Append a section that says only that something was withheld.
void origin_put_withheld(struct buffer *out, enum withheld what, const char *cause);
