// Tells the user what a result leaves out.
#pragma once

#include "samples/query/caveats.h"

// Their messages as warnings on standard error: a line for each, or with -v in full.
MUST_USE struct pdata_error *caveats_warn(struct caveats *caveats);

// Append them in full, under a heading, as part of a result.
void caveats_print(struct caveats *caveats, const char *heading, struct buffer *out);

// For a file that carries its warnings: append one, ending in a NUL, if the reader met damage.
void warnings_add_damage(struct buffer *warnings, const struct reader *reader);
