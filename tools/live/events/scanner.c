#include "tools/live/events/scanner.h"

#include "tools/live/host/files.h"

bool scanner_accept(struct scanner *scanner, const char *text)
{
	size_t size = strlen(text);
	if (strncmp(scanner->at, text, size) != 0)
		return false;
	scanner->at += size;
	return true;
}

struct span scanner_until(struct scanner *scanner, const char *stops)
{
	struct span taken = span_of(scanner->at, strcspn(scanner->at, stops));
	scanner->at += taken.size;
	return taken;
}

struct pdata_error *scanner_number(struct scanner *scanner, const char *stops, const char *what,
				   uint64_t *ret)
{
	struct span digits = scanner_until(scanner, stops);
	if (!number_from_text(digits, ret))
		return scanner_mistake(scanner, digits, "expected %s, in decimal or after 0x",
				       what);
	return NULL;
}

static size_t count_characters(struct span text)
{
	size_t count = 0;
	for (size_t i = 0; i < text.size; i++)
		count += (text.data[i] & 0xc0) != 0x80;
	return count;
}

struct pdata_error *scanner_point(const struct scanner *scanner, struct span culprit,
				  struct pdata_error *error)
{
	if (!error || error->code == ERROR_NO_MEMORY)
		return error;
	struct span before = span_of(scanner->text, (const char *)culprit.data - scanner->text);
	AUTO(buffer_deinit) struct buffer message = {0};
	buffer_printf(&message, "%s\n    %s\n    ", error->message, scanner->text);
	buffer_fill(&message, ' ', count_characters(before));
	buffer_fill(&message, '^', MAX(count_characters(culprit), 1));
	const char *text = buffer_string(&message);

	AUTO(error_guard) struct pdata_error *plain = error;
	TRY(buffer_check(&message));
	struct pdata_error *marked = error_new(plain->code, "%s", text);
	return plain->remedy ? error_remedy(marked, "%s", plain->remedy) : marked;
}
