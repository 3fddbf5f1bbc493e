#include "format/base/memory.h"

#include <string.h>
#include <sys/mman.h>

#include "format/base/macros.h"

#define HUGE_PAGE MIB(2)

// A block that grows is left alone: moving its pages is cheap only while they are all alike.
void *memory_resize(void *block, size_t count, size_t width)
{
	size_t size;
	if (__builtin_mul_overflow(count, width, &size))
		return NULL;
	if (block || size < HUGE_PAGE || size > SIZE_MAX / 2)
		return realloc(block, size);
	size = ALIGN_UP(size, HUGE_PAGE);
	block = aligned_alloc(HUGE_PAGE, size);
	if (block)
		madvise(block, size, MADV_HUGEPAGE);
	return block;
}

void *memory_zeroed(size_t count, size_t width)
{
	void *block = memory_resize(NULL, count, width);
	return block ? memset(block, 0, count * width) : NULL;
}
