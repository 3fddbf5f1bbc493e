#include "tools/output/listing/branches.h"

#include <inttypes.h>
#include <stdio.h>

#include "tools/output/console.h"

enum {
	GAP = 2,
};

static const char *const titles[BRANCH_COLUMNS] = {"Runs",     "Taken",	 "Taken%",
						   "Mispred%", "Cycles", "IPC"};

struct cell_text {
	char text[32];
};

// The count stands at the top of each block, and wherever it changes within one.
static bool shows_runs(const struct instruction_runs *runs)
{
	return runs->runs && (runs->starts_block || runs[-1].runs != runs->runs);
}

// Empty if the column has nothing to say of the instruction.
static struct cell_text cell_of(const struct instruction_runs *runs, enum branch_column column)
{
	struct cell_text cell = {""};
	const struct branch_tally *branches = &runs->branches;
	// An interrupt shows as a branch from whichever instruction was next.
	bool is_branch = runs->kind != FLOW_NEXT;
	if (column == COLUMN_RUNS && shows_runs(runs))
		snprintf(cell.text, sizeof(cell), "%" PRIu64, runs->runs);
	if (column == COLUMN_TAKEN && is_branch && branches->taken)
		snprintf(cell.text, sizeof(cell), "%" PRIu64, branches->taken);
	if (column == COLUMN_TAKEN_SHARE && runs->kind == FLOW_BRANCH && runs->runs)
		snprintf(cell.text, sizeof(cell), "%.1f", 100.0 * runs->exits / runs->runs);
	if (column == COLUMN_MISPREDICTED && is_branch && branches->mispredicted)
		snprintf(cell.text, sizeof(cell), "%.1f",
			 100.0 * branches->mispredicted / branches->taken);
	if (column == COLUMN_CYCLES && is_branch && branches->timed)
		snprintf(cell.text, sizeof(cell), "%.1f",
			 (double)branches->cycles / branches->timed);
	if (column == COLUMN_IPC && is_branch && runs->timed_cycles)
		snprintf(cell.text, sizeof(cell), "%.2f",
			 (double)runs->timed_length / runs->timed_cycles);
	return cell;
}

struct branch_columns branch_columns_measure(const struct annotation *annotation)
{
	struct branch_columns columns = {0};
	vector_for_each(runs, &annotation->runs.instructions) {
		for (int column = 0; column < BRANCH_COLUMNS; column++) {
			size_t size = strlen(cell_of(runs, column).text);
			size_t width = size ? MAX(size, strlen(titles[column])) + GAP : 0;
			columns.widths[column] = MAX(columns.widths[column], width);
		}
	}
	return columns;
}

unsigned branch_columns_width(const struct branch_columns *columns)
{
	unsigned width = 0;
	for (int column = 0; column < BRANCH_COLUMNS; column++)
		width += columns->widths[column];
	return width;
}

void branch_columns_put_titles(struct buffer *out, const struct branch_columns *columns)
{
	for (int column = 0; column < BRANCH_COLUMNS; column++)
		if (columns->widths[column])
			buffer_printf(out, "%*s", (int)columns->widths[column], titles[column]);
}

void branch_columns_put(struct buffer *out, const struct branch_columns *columns,
			const struct instruction_runs *runs)
{
	for (int column = 0; runs && column < BRANCH_COLUMNS; column++) {
		if (!columns->widths[column])
			continue;
		console_style(out, column == COLUMN_MISPREDICTED ? STYLE_RED : STYLE_CYAN);
		buffer_printf(out, "%*s", (int)columns->widths[column], cell_of(runs, column).text);
		console_style(out, STYLE_PLAIN);
	}
}

static void put_cycles(struct json *json, const struct branch_tally *tally)
{
	if (!tally->timed)
		return;
	json_unsigned(json, "timed", tally->timed);
	json_unsigned(json, "cycles", tally->cycles);
}

void instruction_runs_json(struct json *json, const struct instruction_runs *runs)
{
	json_unsigned(json, "runs", runs->runs);
	if (!runs->branches.taken && runs->kind != FLOW_BRANCH)
		return;
	json_unsigned(json, "taken", runs->branches.taken);
	json_unsigned(json, "not_taken", runs->runs - runs->exits);
	json_unsigned(json, "mispredicted", runs->branches.mispredicted);
	put_cycles(json, &runs->branches);
}

void function_runs_json(struct json *json, const struct function_runs *runs)
{
	static const char *const faults[RANGE_FAULTS] = {"outside", "backwards", "across_functions",
							 "at_odds_with_code"};
	json_open_array(json, "ranges");
	vector_for_each(range, &runs->ranges) {
		json_open_object(json, NULL);
		json_unsigned(json, "first", range->first);
		json_unsigned(json, "last", range->last);
		json_unsigned(json, "runs", range->tally.taken);
		put_cycles(json, &range->tally);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_object(json, "ranges_left_out");
	for (size_t fault = 0; fault < RANGE_FAULTS; fault++)
		json_unsigned(json, faults[fault], runs->census.faults[fault]);
	json_close_object(json);
}
