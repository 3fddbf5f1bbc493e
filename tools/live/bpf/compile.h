// Turns a C file into a BPF object with clang, or with the compiler that $CLANG names.
#pragma once

#include "format/base/buffer.h"

#define LIMIT_BPF_OBJECT_SIZE MIB(1024)

// Append the object. The compiler's messages go to standard error. With `type_name`, the object
// gains a variable of that type, which puts the type in its BTF.
MUST_USE struct pdata_error *bpf_compile(const char *path, const char *type_name,
					 struct buffer *object);
