// What branch stacks add to an annotation: columns of the listing, and members of the JSON.
#pragma once

#include "format/text/json.h"
#include "samples/annotate/annotation.h"

enum branch_column {
	COLUMN_RUNS,
	COLUMN_TAKEN,
	COLUMN_TAKEN_SHARE,
	COLUMN_MISPREDICTED,
	COLUMN_CYCLES,
	COLUMN_IPC,
	BRANCH_COLUMNS,
};

// A column that would be empty has the width 0.
struct branch_columns {
	unsigned widths[BRANCH_COLUMNS];
};

struct branch_columns branch_columns_measure(const struct annotation *annotation);
unsigned branch_columns_width(const struct branch_columns *columns);
void branch_columns_put_titles(struct buffer *out, const struct branch_columns *columns);
// `runs` is an instruction's, and so may be NULL.
void branch_columns_put(struct buffer *out, const struct branch_columns *columns,
			const struct instruction_runs *runs);

// Members of an instruction's open object, and of a function's.
void instruction_runs_json(struct json *json, const struct instruction_runs *runs);
void function_runs_json(struct json *json, const struct function_runs *runs);
