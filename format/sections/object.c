#include "format/sections/object.h"

static const struct bit_range object_flag_bits[] = {{"unverified", 1}, {"code_filtered", 1}, {0}};
static const struct bit_range function_flag_bits[] = {{"thumb", 1}, {0}};

DEFINE_LAYOUT(object_heading, OBJECT_HEADING_FIELDS)
DEFINE_LAYOUT(object_string, OBJECT_STRING_FIELDS)
DEFINE_LAYOUT(object_segment, OBJECT_SEGMENT_FIELDS)
DEFINE_LAYOUT(object_name, OBJECT_NAME_FIELDS)
DEFINE_LAYOUT(object_function, OBJECT_FUNCTION_FIELDS)
DEFINE_LAYOUT(object_bytes, OBJECT_BYTES_FIELDS)
DEFINE_LAYOUT(object_frame, OBJECT_FRAME_FIELDS)
DEFINE_LAYOUT(object_line, OBJECT_LINE_FIELDS)
DEFINE_LAYOUT(object_source_line, OBJECT_SOURCE_LINE_FIELDS)
DEFINE_LAYOUT(object_shortfall, OBJECT_SHORTFALL_FIELDS)
DEFINE_LAYOUT(object_extent, OBJECT_EXTENT_FIELDS)
DEFINE_LAYOUT(object_section, OBJECT_SECTION_FIELDS)

bool object_heading_decode(struct span section, struct object_heading *ret)
{
	struct cursor c = cursor_over(section, ORDER_LITTLE);
	struct cursor heading = cursor_over(cursor_span(&c, cursor_u32(&c)), ORDER_LITTLE);
	return layout_decode(object_heading_layout, NULL, &heading, ret);
}
