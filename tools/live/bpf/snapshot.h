// Completes an existing recording with the BPF code that is still loaded.
#pragma once

#include "samples/bpf/generated_code.h"

// The recording must be from this boot, and `code` must have been given all its records. For
// each version among `wanted` that lacks bytes and can be shown to be the one loaded now, add
// its IMAGE section; and for each such program, its features and PROGRAM section. They go to
// `out`, which may be the recording itself. Whatever cannot be had is left as it was.
MUST_USE struct pdata_error *bpf_snapshot_add(const struct generated_code *code,
					      struct object *const *wanted, size_t count,
					      struct recording *out);
