// A small table that a view fills cell by cell, where its lines are not the groups of one event.
//
//	grid_add(&grid, "tid", "Thread", cell); ... grid_end_row(&grid);
//
// Every row must have the same columns. Like a buffer, a grid keeps a lack of memory to itself
// until it is printed.
#pragma once

#include "format/base/interner.h"
#include "samples/query/cell.h"

struct grid_column {
	const char *name;  // For programs.
	const char *title; // For people; NULL to leave the column out of the text.
};

// Zeroed, it is empty.
struct grid {
	VECTOR(struct grid_column) columns;
	VECTOR(struct cell) cells;
	size_t rows;
	struct interner strings;
	bool failed;
};

void grid_deinit(struct grid *grid);

// A text is copied. The name and the title must outlast the grid.
void grid_add(struct grid *grid, const char *name, const char *title, struct cell cell);

static inline void grid_end_row(struct grid *grid)
{
	grid->rows++;
}

// These print on standard output. The text leaves out the columns that are absent in every row.
MUST_USE struct pdata_error *grid_print(const struct grid *grid);
MUST_USE struct pdata_error *grid_print_csv(const struct grid *grid);
// An array of an object for each row, which lacks the members that are absent.
MUST_USE struct pdata_error *grid_write_json(const struct grid *grid, struct json *json,
					     const char *key);
