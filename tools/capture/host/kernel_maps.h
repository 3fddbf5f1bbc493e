// Where the running kernel and its modules are.
#pragma once

#include "format/recording.h"

// Append an MMAP record with the event's trailer, and a BUILD_ID entry, for the kernel and each
// module. Where the kernel hides its addresses, this warns and gives only the kernel's id.
MUST_USE struct pdata_error *kernel_maps_describe(const struct event *event, struct buffer *records,
						  struct buffer *build_ids);
