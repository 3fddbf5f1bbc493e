#include "samples/rewrite/warnings.h"

#include <stdarg.h>
#include <stdio.h>

struct pdata_error *warnings_add(struct warnings *warnings, const char *format, ...)
{
	char text[256];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	uint32_t id;
	TRY(interner_add(&warnings->texts, span_of_string(text), &id));
	TRY(vector_resize(&warnings->counts, warnings->texts.keys.count));
	warnings->counts.items[id]++;
	return NULL;
}

void warnings_deinit(struct warnings *warnings)
{
	interner_deinit(&warnings->texts);
	vector_deinit(&warnings->counts);
}
