// Contended cache lines as text, JSON and CSV, on standard output.
#pragma once

#include "samples/memory/sharing.h"

struct sharing_view {
	const struct sharing *sharing;
	const struct sharing_options *options;
	size_t shown;	// How many of the lines.
	bool all_users; // Also those who only loaded what no other cache held.
};

MUST_USE struct pdata_error *sharing_print_totals(const struct sharing_view *view);
MUST_USE struct pdata_error *sharing_print_lines(const struct sharing_view *view);
MUST_USE struct pdata_error *sharing_print_csv(const struct sharing_view *view);
// Members of an open object.
MUST_USE struct pdata_error *sharing_write_json(const struct sharing_view *view, struct json *json);
