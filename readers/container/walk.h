// One pass over all the records of a rewindable reader, from its start.
#pragma once

#include "readers/container/reader.h"

typedef struct pdata_error *record_fn(void *context, const struct record *record);

// An ERROR_FORMAT from `visit` becomes a fault of that record, and the pass goes on.
MUST_USE struct pdata_error *walk_records(struct reader *reader, record_fn *visit, void *context);
