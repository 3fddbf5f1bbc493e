// What the commands that write a recording out of another share.
#pragma once

#include "samples/rewrite/rewrite.h"
#include "tools/cli/record_filter.h"

// The cut that keeps what the filter takes.
struct cut cut_of_filter(const struct record_filter *filter);

// rewrite_to_file(), with progress, to a path or to "-". Then the warnings are printed.
MUST_USE struct pdata_error *rewrite_to_path(struct reader *reader, struct recording *recording,
					     const char *path, struct rewrite_options options);

// Its first and last steps, for a command that does more between them.
MUST_USE struct pdata_error *rewrite_open_output(struct output_file *file, const char *path);
void rewrite_print_warnings(const struct warnings *warnings);
