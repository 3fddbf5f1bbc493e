// The columns of a table, from the words of --sort and -F. A column is a key, which is any field,
// or one of these measures:
//
//	samples, period, overhead, overhead_children	each may name an event: period(cycles)
//	ratio(EVENT,EVENT), ipc				of the two events' periods
//	count, sum, min, max, mean, p50, p99.9, ...	of an integer field: sum(bytes)
//	max_at(FIELD)					the time at which it was greatest
//
// "NAME=" in front of a column renames it.
#pragma once

#include "format/base/arena.h"
#include "format/base/vector.h"

enum column_kind {
	COLUMN_KEY,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_OVERHEAD,
	COLUMN_CHILDREN,
	COLUMN_RATIO,
	COLUMN_COUNT, // From here on, they measure a field.
	COLUMN_SUM,
	COLUMN_MIN,
	COLUMN_MAX,
	COLUMN_MAX_AT,
	COLUMN_MEAN,
	COLUMN_PERCENTILE,
};

struct column_spec {
	enum column_kind kind;
	const char *name; // As typed.
	bool is_renamed;
	const char *field;     // Of a key or a field's measure.
	const char *events[2]; // NULL for the table's own event.
	double percentile;
};

// Zeroed, it has none.
struct column_specs {
	VECTOR(struct column_spec) list; // Those of `shown`, then the rest of `keys`.
	// If `keys` has a measure, rows are sorted by its columns up to that one: keys upward, and
	// the measure downward. They are if it starts with the time, too.
	VECTOR(uint32_t) order;
	struct arena arena;
};

// Either list may be NULL. Whether the fields exist is not checked.
MUST_USE struct pdata_error *column_specs_parse(struct column_specs *specs, const char *keys,
						const char *shown);
void column_specs_deinit(struct column_specs *specs);
