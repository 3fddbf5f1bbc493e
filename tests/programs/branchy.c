// A program whose branches are worth profiling: a biased test, a call through a pointer, and
// a function inlined into another that is inlined. It prints a sum that depends on all of them.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static volatile long total;

APART static void rare(long n)
{
	total += n * n;
}

APART static void even(long n)
{
	total += n;
}

APART static void odd(long n)
{
	total ^= n;
}

static void (*volatile handlers[])(long) = {even, odd};

INLINED void check(long n)
{
	if (n % 10 == 0)
		rare(n);
}

INLINED void step(long n)
{
	check(n);
	handlers[n % 4 == 3](n);
}

APART void work(long rounds) // NOLINT(*-missing-prototypes)
{
	for (long n = 0; n < rounds; n++)
		step(n);
}

int main(int argc, char **argv)
{
	work(argc > 1 ? atol(argv[1]) : 200);
	printf("%ld\n", total);
	return 0;
}
