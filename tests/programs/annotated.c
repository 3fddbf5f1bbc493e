// Functions with what an annotation must show: a loop, an inlined call, a call through the PLT
// and a variable. Spins for as many milliseconds of CPU time as its argument says.
#include <stdlib.h>
#include <time.h>

volatile unsigned long total;

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long value)
{
	return value * 2654435761u ^ value >> 7;
}

__attribute__((noinline)) static void hot_loop(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		total += scramble(i);
}

__attribute__((noinline)) static void warm_loop(unsigned long rounds)
{
	while (rounds--)
		total ^= rounds;
}

int main(int count, char **arguments)
{
	long milliseconds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
	while (clock() / (CLOCKS_PER_SEC / 1000) < milliseconds) {
		hot_loop(500000 * count);
		warm_loop(100000 * count);
	}
	return 0;
}
