#include "format/sections/redaction.h"

#include "format/recording.h"

static const struct bit_range redaction_bits[] = {
	{"private", 1}, {"process_names", 1}, {"symbol_names", 1}, {"code", 1}, {0},
};

DEFINE_LAYOUT(redaction_section, REDACTION_FIELDS)

uint64_t redaction_removed(const struct recording *recording)
{
	uint64_t removed = 0;
	struct redaction_section section;
	for (size_t at = 0; recording_next_section(recording, SECTION_REDACTION, &at, &section);)
		removed |= section.removed;
	return removed;
}
