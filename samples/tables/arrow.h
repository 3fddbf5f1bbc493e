// Finished columns, and handing them out through Arrow's C data interface.
#pragma once

#include <stdatomic.h>

#include "format/base/buffer.h"
#include "format/base/vector.h"
#include "format/public/pdata.h"

enum arrow_type {
	ARROW_BOOL,
	ARROW_SIGNED,
	ARROW_UNSIGNED,
	ARROW_REAL,
	ARROW_DATE, // Nanoseconds since 1970.
	ARROW_BYTES,
	ARROW_NAME,  // An index into a dictionary of texts.
	ARROW_STACK, // A list of names.

	// These are never a column's own.
	ARROW_TEXT,
	ARROW_BATCH,
};

// Its buffers never change, so any number of consumers can share it.
struct arrow_array {
	atomic_size_t references;
	enum arrow_type type;
	size_t length, null_count;
	struct buffer validity, values, bytes;
	VECTOR(struct arrow_array *) parts; // Its children, or a name's dictionary.
};

// With one reference. A part belongs to its parent, which may be NULL.
MUST_USE struct pdata_error *arrow_array_create(enum arrow_type type, size_t length,
						struct arrow_array *parent,
						struct arrow_array **ret);
void arrow_array_drop(struct arrow_array *array);
DEFINE_GUARD(arrow_array_guard, struct arrow_array, arrow_array_drop)

// Both of these leave nothing to release if they fail.
MUST_USE struct pdata_error *arrow_export_array(struct arrow_array *array, struct ArrowArray *ret);
// `names` are those of the batch's columns, each followed by a NUL.
MUST_USE struct pdata_error *arrow_export_schema(const struct arrow_array *batch, const char *names,
						 struct ArrowSchema *ret);
