// A row for each sample. Workers read the fields, and one thread gathers them into batches.
#pragma once

#include "samples/tables/inquiry.h"

struct sample_rows;

// Open the inquiry, and give its builder the columns that the query names.
MUST_USE struct pdata_error *sample_rows_create(struct inquiry *inquiry, struct sample_rows **ret);
void sample_rows_destroy(struct sample_rows *rows);
DEFINE_GUARD(sample_rows_guard, struct sample_rows, sample_rows_destroy)

// Replay the recording, once. `take` gets each batch on the calling thread, and must drop it.
MUST_USE struct pdata_error *sample_rows_run(struct sample_rows *rows,
					     struct pdata_error *(*take)(void *context,
									 struct arrow_array *batch),
					     void *context);
