// Prints groups: as text laid out as `perf report --stdio` has it, as JSON and as CSV.
// A view chooses a query, builds its groups, and gives them to one of these.
#pragma once

#include "samples/query/groups.h"

// Zeroed, it pads its columns and has titles.
struct table_style {
	const char *separator;	   // Between columns that are not padded; or NULL.
	const char *const *titles; // One for each column, in place of their own; or NULL.
	unsigned width;		   // To fit the columns into; 0 for no limit.
	bool without_titles;
};

// Print the `count` first groups, as text or as CSV, on standard output.
MUST_USE struct pdata_error *table_print(struct groups *groups, size_t count,
					 const struct table_style *style);
// `event` puts a column of the event's name in front.
MUST_USE struct pdata_error *table_print_csv(struct groups *groups, size_t count, bool with_titles,
					     bool with_event);
// An array of an object for each group. The JSON must be going to standard output.
MUST_USE struct pdata_error *table_write_json(struct json *json, const char *key,
					      struct groups *groups, size_t count);
// A column's member of an open object, named as it was typed; nothing if the value is absent.
void table_write_member(struct json *json, struct groups *groups, const struct group *group,
			const struct group_column *column);

// The text in steps, for those who put something between its lines.
struct table_layout {
	struct groups *groups;
	struct table_style style;
	VECTOR(size_t) widths;
	struct buffer cell, measured;
};

MUST_USE struct pdata_error *table_layout_init(struct table_layout *layout, struct groups *groups,
					       size_t count, const struct table_style *style);
void table_layout_deinit(struct table_layout *layout);
void table_put_titles(struct buffer *out, struct table_layout *layout);
// Only their first line, after `lead`. It is left dim, and without its end.
void table_put_title_line(struct buffer *out, struct table_layout *layout, const char *lead);
void table_put_line(struct buffer *out, struct table_layout *layout, const struct group *group);
// The line's measures and only its last key, both moved right by `level` steps.
void table_put_nested_line(struct buffer *out, struct table_layout *layout,
			   const struct group *group, size_t level);

// A cell as the text shows it. It still needs text_safe().
struct span table_cell_text(struct buffer *text, struct groups *groups, const struct group *group,
			    const struct group_column *column);
