#include "tools/convert/omissions.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "tools/output/console.h"

struct pdata_error *omissions_add(struct omissions *omissions, const char *format, ...)
{
	char text[256];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	uint32_t id;
	TRY(interner_add(&omissions->texts, span_of_string(text), &id));
	TRY(vector_resize(&omissions->counts, omissions->texts.keys.count));
	omissions->counts.items[id]++;
	return NULL;
}

void omissions_warn(const struct omissions *omissions, const char *heading)
{
	for (uint32_t id = 0; id < omissions->counts.count; id++) {
		const char *text = interner_key(&omissions->texts, id);
		uint64_t count = omissions->counts.items[id];
		if (count > 1)
			console_warn("%s: %s (%" PRIu64 " times)", heading, text, count);
		else
			console_warn("%s: %s", heading, text);
	}
}

void omissions_deinit(struct omissions *omissions)
{
	interner_deinit(&omissions->texts);
	vector_deinit(&omissions->counts);
}
