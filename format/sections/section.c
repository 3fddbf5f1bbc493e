#include "format/sections/section.h"

DEFINE_LAYOUT(section_entry, SECTION_ENTRY_FIELDS)
DEFINE_LAYOUT(tail_trailer, TAIL_TRAILER_FIELDS)
DEFINE_LAYOUT(note_section, NOTE_FIELDS)

#define AS_LAYOUT_DECLARATION(number, name, layout) layout_fn layout##_layout;
SECTION_KINDS(AS_LAYOUT_DECLARATION)

#define AS_KIND_ENTRY(number, name, layout) [number] = {#name, layout##_layout},
static const struct {
	const char *name;
	layout_fn *layout;
} kinds[] = {SECTION_KINDS(AS_KIND_ENTRY)};

const char *section_name(uint32_t kind)
{
	return kind < ARRAY_SIZE(kinds) ? kinds[kind].name : NULL;
}

layout_fn *section_layout(uint32_t kind)
{
	return kind < ARRAY_SIZE(kinds) ? kinds[kind].layout : NULL;
}
