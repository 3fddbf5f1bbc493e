// What a recording discloses, as verify shows it.
#pragma once

#include "format/text/json.h"
#include "samples/verify/disclosure.h"

// The paragraph "Discloses".
void disclosure_print(const struct disclosure *disclosure, struct buffer *out);
// The members "redacted" and "discloses" of an open object.
void disclosure_print_json(const struct disclosure *disclosure, struct json *json);
