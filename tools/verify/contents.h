// What a recording can explain unaided, and what it gives away.
#pragma once

#include "format/text/json.h"
#include "tools/cli/input.h"

struct contents;

// The reader must be rewindable and outlast the result. It is rewound and read to its end.
MUST_USE struct pdata_error *contents_survey(struct reader *reader,
					     const struct input_settings *settings,
					     struct contents **ret);
void contents_destroy(struct contents *contents);
DEFINE_GUARD(contents_guard, struct contents, contents_destroy)

// The paragraphs "Coverage" and "Discloses".
void contents_print(const struct contents *contents, struct buffer *out);

// The members "coverage" and "discloses" of an open object.
void contents_print_json(const struct contents *contents, struct json *json);

// A Markdown block for a bug report: machine, kernel, events, duration, loss, top functions.
MUST_USE struct pdata_error *contents_print_summary(const struct contents *contents,
						    const char *status, struct buffer *out);
