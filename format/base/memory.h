// Allocation of blocks that may be large and are about to be filled. Faulting in such a block page
// by page costs more than filling it, so it is given huge pages where the system has them.
// Release with free().
#pragma once

#include <stddef.h>

// Like reallocarray().
void *memory_resize(void *block, size_t count, size_t width);
// Like calloc(), whose untouched pages would each fault twice if they were read and then written.
void *memory_zeroed(size_t count, size_t width);
