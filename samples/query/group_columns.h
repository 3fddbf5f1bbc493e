// The part of groups that finds their columns' fields and events. Private to this folder.
#pragma once

#include "samples/query/groups.h"

MUST_USE struct pdata_error *result_find_field(const struct result *result, struct span name,
					       struct result_field *ret);
struct cell result_field_read(const struct result *result, const struct result_field *field,
			      const struct named_row *row, uint32_t thread, uint32_t frame,
			      struct buffer *scratch);

// Set `given`.
MUST_USE struct pdata_error *groups_find_fields(struct groups *groups);
// Set `columns` and `joined` for the table's event.
MUST_USE struct pdata_error *groups_fit_columns(struct groups *groups);
// Set `percentiles`, once the rest is counted.
MUST_USE struct pdata_error *groups_find_percentiles(struct groups *groups);
