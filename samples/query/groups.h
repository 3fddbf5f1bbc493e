// Groups: a result's rows added up by keys, and ranked. These are the lines of every table.
//
//	AUTO(groups_deinit) struct groups groups = {0};
//	TRY(groups_init(&groups, &result, &(struct grouping){0}));
//	TRY(groups_build(&groups, event));
//	... groups_cell(&groups, groups_ranked(&groups, rank), column) ...
//
// One result can be grouped in many ways, without reading its recordings again.
#pragma once

#include "samples/query/columns.h"
#include "samples/query/condition.h"
#include "samples/query/result.h"

// Zeroed, it groups as the result's query says. Its texts must outlast the groups.
struct grouping {
	// These may name the fields that the query did, and any other of a thread or of code that
	// the result tells apart. If both are NULL, they are the query's.
	const char *keys, *columns;
	const char *where; // Only these rows count, in the totals too. It may name the same fields.
	bool children;	   // Also count each sample for its callers.
	// Put the event's whole group in the table, with columns for each member. If the
	// recording has no groups, all of its events are one.
	bool joins_events;
	bool keeps_columns; // Have overhead_children even for an event without stacks.

	// These only hide lines, and leave the totals as they are.
	const char *symbols, *dsos; // See patterns.h.
	const char *search;	    // Part of a function's or an object's name, in either case.
	bool only_known, hides_kernel, hides_user;
};

// A field as a result has it.
struct result_field {
	struct bound_field bound;
	uint32_t index; // Among the result's kept fields, or for a measure its measured ones.
};

struct group_column {
	struct column_spec spec;
	const char *title;
	enum cell_type type;
	struct result_field field; // Zeroed unless the spec has one.
	uint64_t events[2];	   // Which of the joined events it is about, a bit for each.
};

// Its keys have the values that they have in one row at one frame.
struct group {
	uint32_t row, frame;
	uint32_t thread;	  // Under the name that suits the group best.
	uint32_t last_row;	  // Plus 1; a recursive function counts once in a stack.
	struct tally self, total; // Of the table's own event. The total includes any callees.
};

// Zeroed, it is empty.
struct groups {
	const struct result *result;
	struct grouping grouping;

	// Of the table last built.
	const struct named_event *event;
	struct tally total; // Of its rows that count.
	bool has_children;
	VECTOR(struct group_column) columns;
	VECTOR(struct group) list;
	index_vector ranking; // Indexes of the list, heaviest first unless the keys say otherwise.
	VECTOR(struct joined_event) joined; // The table's own event first.

	// The rest is private.
	struct column_specs specs;
	VECTOR(struct group_column) given; // The columns before they are fitted to an event.
	// Rows and frames that the keys do not tell apart share a class.
	index_vector row_classes, frame_classes;
	struct table by_classes;
	VECTOR(struct tally) joined_tallies; // By group and later joined event: self, total.
	VECTOR(struct statistic) statistics; // By group and measured field.
	VECTOR(struct cell) percentiles;     // By group and column.
	struct buffer scratch;
	struct arena arena;
};

struct joined_event {
	const struct named_event *event;
	struct tally total;
};

MUST_USE struct pdata_error *groups_init(struct groups *groups, const struct result *result,
					 const struct grouping *grouping);
void groups_deinit(struct groups *groups);

// Replace the table by that of one event.
MUST_USE struct pdata_error *groups_build(struct groups *groups, const struct named_event *event);

static inline struct group *groups_ranked(const struct groups *groups, size_t rank)
{
	return &groups->list.items[groups->ranking.items[rank]];
}

// Move the groups whose totals are below a percentage to the end of the ranking, and give how many
// are left before them.
size_t groups_move_light_last(struct groups *groups, double percent);

// The group that a frame of a row counts for, or NULL.
struct group *groups_find(const struct groups *groups, size_t row, uint32_t frame);

// Whether that would be this group.
static inline bool group_has(const struct groups *groups, const struct group *group, size_t row,
			     uint32_t frame)
{
	return groups->frame_classes.items[frame] == groups->frame_classes.items[group->frame] &&
	       groups->row_classes.items[row] == groups->row_classes.items[group->row];
}

// Whether a row meets the grouping's condition, and whether a frame is one that it does not hide.
bool groups_count_row(const struct groups *groups, size_t row);
bool groups_show_frame(const struct groups *groups, uint32_t frame);

// A fleeting text lasts until the next call.
struct cell groups_cell(struct groups *groups, const struct group *group,
			const struct group_column *column);

// The first column that is a key of this field of the registry, or NULL.
const struct group_column *groups_key(const struct groups *groups, const char *field);
