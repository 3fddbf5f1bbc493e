// An embedded object as an ELF file, with its symbols, code and build id.
#pragma once

#include "samples/embed/excerpt.h"
#include "tools/extract/folder.h"

// A mapped file keeps its offsets, since perf goes by those, and has holes for all that was not
// embedded. Other code gets a section for each function.
MUST_USE struct pdata_error *elf_write(struct folder *folder, const char *name,
				       const struct excerpt *excerpt, enum byte_order order);
