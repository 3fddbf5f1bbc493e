// The names of system calls, their arguments and their errors on each architecture, whatever the
// reading host is. Each gives NULL for what it does not know. These search: ask once for each.
#pragma once

#include "format/arch.h"

const char *syscall_name(enum arch arch, int64_t number);
// Separated by spaces, as in "fd *buf count". A star marks one that is best read in hexadecimal.
const char *syscall_argument_names(const char *name);
// This one is cheap.
const char *errno_name(enum arch arch, unsigned number);
