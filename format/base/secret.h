// Keys for the hash tables. A file cannot be built to collide under a key that it cannot know.
#pragma once

#include <stdint.h>

// An odd number that differs from run to run, and from one address to another. No output may
// depend on it.
uint64_t secret_for(const void *address);
