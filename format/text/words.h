// Lists that users write with commas.
#pragma once

#include "format/base/bytes.h"

// Cut the next item off the front of `rest`, without the spaces around it. A comma within brackets
// separates nothing, as in "ratio(a,b)" and "map<int, int>::find". False at the end of the list.
bool words_next(struct span *rest, struct span *ret);

#define for_each_word(word, list) \
	for (struct span word, word##_rest = span_of_string(list); words_next(&word##_rest, &word);)

// Whether the word is the whole list or one of its items. A NULL list has every word.
bool list_has_word(const char *list, const char *word);
