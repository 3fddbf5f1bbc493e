#include "tools/output/warnings.h"

#include "tools/output/console.h"

struct pdata_error *caveats_warn(struct caveats *caveats)
{
	AUTO(buffer_deinit) struct buffer messages = {0};
	caveats_describe(caveats, &messages);
	TRY(buffer_check(&messages));
	TRY(console_flush());
	for (struct cursor c = cursor_over(buffer_span(&messages), ORDER_HOST); cursor_left(&c);)
		console_warn("%s", (const char *)cursor_string(&c).data);
	return NULL;
}
