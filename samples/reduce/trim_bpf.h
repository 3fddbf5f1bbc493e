// The part of trimming that concerns BPF programs and images, which are not in OBJECT sections.
#pragma once

#include "format/recording.h"

// Keep the programs and images that start at an address in `starts`. A program keeps its BTF, and
// so its lines, only if the value of such an address is not 0.
MUST_USE struct pdata_error *trim_bpf(struct recording *recording, const struct table *starts);
