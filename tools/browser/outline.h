// The table, with the callers and callees of the lines that are unfolded.
#pragma once

#include "tools/browser/scroll.h"
#include "tools/browser/tree.h"
#include "tools/output/table.h"

struct browser;

// The trees under one line of the table.
struct calls {
	struct tree trees[2]; // Its callers, and its callees.
	uint32_t tops[2];     // The nodes that stand for the line itself.
};

struct outline_line {
	uint32_t rank;	// Of the group that it is, or is under.
	uint32_t node;	// 0 in a group's own line.
	uint16_t depth; // How far it is indented.
	bool is_callee;
};

// Zeroed, it is empty.
struct outline {
	// These outlast a table.
	struct table unfolded; // By mark; the value is 0 if it has been folded again.
	uint64_t cursor_mark;  // Of the line at the cursor; 0 to stay at the top.
	struct scroll scroll;

	VECTOR(struct outline_line) lines;
	struct table calls; // By rank.
	struct table_layout layout;
};

void outline_deinit(struct outline *outline);
// Let go of the table, which is about to be replaced.
void outline_forget(struct outline *outline);

// The group that the cursor is on or under, or NULL.
const struct group *outline_group(const struct browser *browser);
// Whether the line at the cursor is of one sampled or calling function.
bool outline_is_on_function(const struct browser *browser);
// The name of another function that the line has as a key, such as a branch's source; or NULL.
const char *outline_function_name(struct browser *browser);
