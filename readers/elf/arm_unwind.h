// The unwind tables of 32-bit Arm, .ARM.exidx and .ARM.extab. They describe the body of a
// function, after its prologue, and are all that a stripped file of that architecture has.
#pragma once

#include "format/sections/unwind_row.h"
#include "readers/elf/file.h"

// *found is false if the tables do not cover the address, or say that it cannot be unwound.
MUST_USE struct pdata_error *arm_unwind_row(struct elf_file *file, uint64_t address,
					    struct unwind_row *ret, bool *found);
