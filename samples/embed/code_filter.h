// The form that x86 code has under OBJECT_CODE_FILTERED. Distances become the addresses that they
// lead to, which repeat, so the code compresses a tenth better.
#pragma once

#include "format/base/bytes.h"

// Both work in place, on any bytes, and each undoes the other.
void code_filter_apply(uint8_t *code, size_t size, uint64_t address);
void code_filter_undo(uint8_t *code, size_t size, uint64_t address);
