// The words of `script -F` that the query engine reads: all of them for --csv, and otherwise those
// that perf has no column for. Zeroed, there are none.
#pragma once

#include "samples/query/field_set.h"
#include "tools/script/fields.h"

enum script_format {
	SCRIPT_TEXT,
	SCRIPT_JSON,
	SCRIPT_CSV,
};

struct script_column {
	uint32_t field;
	unsigned classes; // As in a chosen_word.
};

struct script_columns {
	enum script_format format;
	struct field_set *fields;
	VECTOR(struct script_column) list;
};

MUST_USE struct pdata_error *script_columns_init(struct script_columns *columns,
						 const struct field_choice *choice,
						 enum script_format format, struct replay *replay);
void script_columns_deinit(struct script_columns *columns);

void script_columns_put_titles(const struct script_columns *columns, struct buffer *out);

// Append a sample's values: each as "name=value ", as members of an open object, or as a line of
// CSV. `json` is only for the second.
void script_columns_put(const struct script_columns *columns, unsigned worker,
			const struct replayed_sample *sample, struct buffer *out,
			struct json *json);
