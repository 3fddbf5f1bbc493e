#include "format/text/words.h"

// A bracket that never closes, as in "operator<", hides no comma.
static size_t item_size(struct span text)
{
	size_t depth = 0, first_comma = text.size;
	for (size_t i = 0; i < text.size; i++) {
		uint8_t character = text.data[i];
		if (character == '(' || character == '<')
			depth++;
		else if (depth && (character == ')' || character == '>'))
			depth--;
		else if (character == ',' && !depth)
			return i;
		else if (character == ',')
			first_comma = MIN(first_comma, i);
	}
	return depth ? first_comma : text.size;
}

bool words_next(struct span *rest, struct span *ret)
{
	if (!rest->size)
		return false;
	size_t start = 0, end = item_size(*rest), next = end + 1;
	while (start < end && rest->data[start] == ' ')
		start++;
	while (start < end && rest->data[end - 1] == ' ')
		end--;
	*ret = span_of(rest->data + start, end - start);
	*rest = span_slice(*rest, next, rest->size);
	return true;
}

bool list_has_word(const char *list, const char *word)
{
	if (!list || strcmp(list, word) == 0)
		return true;
	for_each_word(item, list)
		if (span_is(item, word))
			return true;
	return false;
}
