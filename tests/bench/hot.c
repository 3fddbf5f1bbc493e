// A function to annotate, under a call chain of some depth.
#include <stdint.h>
#include <stdlib.h>

__attribute__((noinline)) static uint64_t shuffle(uint64_t state)
{
	for (int i = 0; i < 1000; i++) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
	}
	return state;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static uint64_t descend(uint64_t state, unsigned depth)
{
	return depth ? descend(state, depth - 1) + 1 : shuffle(state);
}

int main(int count, char **arguments)
{
	uint64_t state = 1;
	for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left--)
		state = descend(state, state % 16);
	return !state;
}
