// Spins in leaf(), reached in the way that the argument names.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

volatile unsigned long counter[4];

void middle(void), realigned(size_t size), handler(int signal), deep(int levels), ask_time(void);
int compare(const void *a, const void *b);

KEEP static void leaf(void)
{
	for (unsigned long i = 0; i < 30000000; i++)
		counter[1] += i;
}

__attribute__((always_inline)) static inline void inner_inline(void)
{
	leaf(); // The call in inner_inline.
	counter[0]++;
}

__attribute__((always_inline)) static inline void outer_inline(void)
{
	inner_inline(); // The call in outer_inline.
	counter[0]++;
}

KEEP void middle(void)
{
	outer_inline(); // The call in middle.
	counter[0]++;
}

// A realigned frame of variable size needs DWARF expressions to unwind.
KEEP void realigned(size_t size)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *variable = __builtin_alloca(size);
	aligned[0] = variable[0] = 1;
	middle();
	counter[0] += aligned[0];
}

KEEP void handler(int signal)
{
	middle();
	counter[0] += signal;
}

KEEP int compare(const void *a, const void *b)
{
	middle();
	return *(const int *)a - *(const int *)b;
}

KEEP void deep(int levels) // NOLINT(misc-no-recursion)
{
	volatile char room[1024] = {0};
	if (levels)
		deep(levels - 1);
	else
		middle();
	counter[0] += room[0];
}

KEEP void ask_time(void)
{
	struct timespec now;
	for (int i = 0; i < 1000000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int count, char **arguments)
{
	const char *way = count > 1 ? arguments[1] : "";
	int pair[] = {2, 1};
	if (strcmp(way, "signal") == 0 && signal(SIGUSR1, handler) != SIG_ERR)
		raise(SIGUSR1);
	else if (strcmp(way, "callback") == 0)
		qsort(pair, 2, sizeof(*pair), compare);
	else if (strcmp(way, "deep") == 0)
		deep(20);
	else if (strcmp(way, "vdso") == 0)
		ask_time();
	else
		realigned(16 + strlen(way));
	return counter[3];
}
