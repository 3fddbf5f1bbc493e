#include "tools/output/warnings.h"

#include "format/text/text.h"
#include "tools/output/console.h"

struct pdata_error *caveats_warn(struct caveats *caveats)
{
	AUTO(buffer_deinit) struct buffer messages = {0};
	(console_is_verbose() ? caveats_describe : caveats_summarize)(caveats, &messages);
	TRY(buffer_check(&messages));
	TRY(console_flush());
	for (struct cursor c = cursor_over(buffer_span(&messages), ORDER_HOST); cursor_left(&c);)
		console_warn("%s", (const char *)cursor_string(&c).data);
	return NULL;
}

void caveats_print(struct caveats *caveats, const char *heading, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer messages = {0};
	caveats_describe(caveats, &messages);
	out->failed |= messages.failed;
	if (messages.size)
		buffer_printf(out, "%s\n", heading);
	const char *text = buffer_string(&messages);
	for (size_t at = 0, length; !messages.failed && at < messages.size; at += length + 1) {
		length = strcspn(text + at, "\n");
		buffer_put_string(out, "  ");
		text_safe(out, span_of(text + at, length));
		buffer_put_byte(out, '\n');
	}
}

void warnings_add_damage(struct buffer *warnings, const struct reader *reader)
{
	const struct faults *faults = reader_faults(reader);
	if (!faults->kept.count)
		return;
	buffer_put_string(warnings, "a recording is damaged; this is all that could be read");
	vector_for_each(fault, &faults->kept)
		buffer_printf(warnings, "\n%s", fault->message);
	buffer_put_byte(warnings, '\0');
}
