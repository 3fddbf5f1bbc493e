// What the commands that are one table or one listing share: from their options to their output.
#pragma once

#include "samples/query/groups.h"
#include "tools/cli/input.h"

// A command's settings begin with these.
struct view_settings {
	struct input_settings input;
	bool json, csv;
};

extern const struct option_spec view_options[];

// The groups that follow the command's own.
#define VIEW_GROUPS \
	{"Output", view_options}, INPUT_GROUP(struct view_settings), \
		SELECTION_GROUP(struct view_settings), LOOKUP_GROUP(struct view_settings), \
	{ \
		0 \
	}

struct view_table {
	const char *member;		    // Of the JSON object.
	const char *keys, *columns, *where; // As in struct grouping.
	const char *const *titles;
	uint64_t most_rows; // 0 for all.
	// If its rows are not simply to be an array.
	struct pdata_error *(*write_json)(struct json *json, struct groups *groups);
};

// Count the samples of the last event, which a stage makes, and print tables of them. No key may be
// about the sampled code. The first table names all the fields that any has, unless `more_keys` do.
// CSV has only the first. The list ends with {0}.
MUST_USE struct pdata_error *view_print_tables(struct view_settings *settings,
					       const struct view_table *tables,
					       const char *more_keys,
					       struct invocation *invocation);

struct view_listing {
	const char *fields; // Of a line of JSON or CSV.
	const char *heading;
	bool stacks;
	bool is_followed; // By tables, which will tell of the caveats.
	void *context;
	// Append a sample's text. Calls come one at a time, in order.
	void (*print)(void *context, struct field_reader *reader,
		      const struct replayed_sample *sample, struct buffer *out);
};

// Print a line for each sample of a stage from samples/waits.
MUST_USE struct pdata_error *view_print_listing(struct view_settings *settings,
						const struct view_listing *listing,
						struct invocation *invocation);

// Nanoseconds as milliseconds with three decimals, in at least `width` columns.
void put_milliseconds(struct buffer *out, uint64_t nanoseconds, unsigned width);
