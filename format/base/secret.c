#include "format/base/secret.h"

#include <sys/auxv.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

// Every process starts with 16 random bytes, so this needs no system call and keeps no state.
uint64_t secret_for(const void *address)
{
	const void *random =
		(const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
	return XXH3_64bits_withSeed(random, random ? 16 : 0, (uintptr_t)address) | 1;
}
