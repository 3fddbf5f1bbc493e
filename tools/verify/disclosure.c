#include "tools/verify/disclosure.h"

#include <inttypes.h>

#include "format/text/text.h"

enum {
	LABEL_WIDTH = 38,
	EXAMPLE_WIDTH = 60,
};

#define AS_DESCRIPTION(name, words, unit) {#name, words, unit},
static const struct {
	const char *name, *words, *unit;
} descriptions[] = {DISCLOSURE_KINDS(AS_DESCRIPTION)};

void disclosure_print(const struct disclosure *disclosure, struct buffer *out)
{
	buffer_put_string(out,
			  disclosure->removed ? "Discloses, after redaction:\n" : "Discloses:\n");
	for (int kind = 0; kind < DISCLOSURE_KIND_COUNT; kind++) {
		uint64_t amount = disclosure->kinds[kind].count;
		struct span example = disclosure->kinds[kind].example;
		const char *unit = descriptions[kind].unit;
		if (!amount)
			continue;
		buffer_printf(out, "  %-*s ", LABEL_WIDTH, descriptions[kind].words);
		if (unit && (amount > 1 || !example.size)) {
			// The unit is in the plural.
			buffer_printf(out, "%" PRIu64 " %.*s%s", amount,
				      (int)strlen(unit) - (amount == 1), unit,
				      example.size ? ", such as " : "");
		}
		text_fitted(out, example, EXAMPLE_WIDTH, false);
		buffer_put_byte(out, '\n');
	}
	buffer_printf(out, "  %-*s always\n", LABEL_WIDTH, "hardware, kernel version, pids, times");
}

void disclosure_print_json(const struct disclosure *disclosure, struct json *json)
{
	json_bool(json, "redacted", disclosure->removed);
	json_open_object(json, "discloses");
	for (int kind = 0; kind < DISCLOSURE_KIND_COUNT; kind++) {
		if (!disclosure->kinds[kind].count)
			continue;
		json_open_object(json, descriptions[kind].name);
		json_unsigned(json, "count", disclosure->kinds[kind].count);
		if (disclosure->kinds[kind].example.size)
			json_text(json, "example", disclosure->kinds[kind].example);
		json_close_object(json);
	}
	json_close_object(json);
}
