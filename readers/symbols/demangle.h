// C++, Rust, Java and OCaml names as perf shows them: without parameters or Rust's hashes.
#pragma once

#include "format/base/buffer.h"

// Append the readable form, keeping a suffix such as "@plt" or "+0x8". False, with nothing
// appended, for a name that is not mangled. C++ and Rust need libiberty.
bool demangle(const char *name, struct buffer *out);
// A quick test. If it is false, so is demangle().
bool may_be_mangled(const char *name);
