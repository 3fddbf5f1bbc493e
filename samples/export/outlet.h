// Where an export goes: a file that appears once it is whole, or standard output.
#pragma once

#include "samples/export/gzip.h"
#include "writers/output_file.h"

// Zeroed, it is closed. Append to `out`, and call outlet_spill() now and then.
struct outlet {
	struct buffer out;
	struct output_file file;
	bool compress;
	struct gzip gzip;
};

// `path` may be "-". A name that ends in .gz is compressed even without `compress`.
MUST_USE struct pdata_error *outlet_open(struct outlet *outlet, const char *path, bool compress);
MUST_USE struct pdata_error *outlet_spill(struct outlet *outlet);
MUST_USE struct pdata_error *outlet_commit(struct outlet *outlet);
void outlet_deinit(struct outlet *outlet);

// Whether the name ends in the extension, such as ".svg", in any case and before any ".gz".
bool has_extension(const char *path, const char *extension);
