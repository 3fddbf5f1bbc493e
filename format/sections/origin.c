#include "format/sections/origin.h"

#include "format/recording.h"

DEFINE_LAYOUT(withholding, WITHHOLDING_FIELDS)
DEFINE_LAYOUT(origin_section, ORIGIN_FIELDS)

struct span origin_boot_id(const struct recording *recording)
{
	struct origin_section origin;
	for (size_t at = 0; recording_next_section(recording, SECTION_ORIGIN, &at, &origin);) {
		if (origin.boot_id.size)
			return origin.boot_id;
	}
	return feature_text(recording, FEATURE_BOOT_ID);
}

struct span origin_withheld(const struct recording *recording, enum withheld what)
{
	struct origin_section origin;
	for (size_t at = 0; recording_next_section(recording, SECTION_ORIGIN, &at, &origin);) {
		struct list_items items = list_items(&origin.withheld, withholding_layout, NULL);
		for (struct withholding item; list_next(&items, &item);) {
			if (item.what == what)
				return item.cause;
		}
	}
	return span_of(NULL, 0);
}

void origin_put_withheld(struct buffer *out, enum withheld what, const char *cause)
{
	AUTO(buffer_deinit) struct buffer items = {0};
	struct withholding item = {.what = what, .cause = span_of_string(cause)};
	layout_encode(withholding_layout, NULL, &item, &items);

	struct origin_section origin = {.withheld = list_of_buffer(&items, 1)};
	layout_encode(origin_section_layout, NULL, &origin, out);
	out->failed |= items.failed;
}
