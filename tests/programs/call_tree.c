// Spends its time in some hundreds of different stacks, in two processes, and in no library.
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long counter;

KEEP static void spin(unsigned rounds)
{
	while (rounds--)
		counter++;
}

static void left(unsigned path), right(unsigned path);

// The bits of the path choose each turn.
#define DEFINE_TURN(name) \
	KEEP static void name(unsigned path) /* NOLINT(misc-no-recursion) */ \
	{ \
		for (int i = 0; i < 40000; i++) \
			counter++; \
		if (path > 1) \
			(path & 1 ? left : right)(path >> 1); \
		spin(sizeof(#name) * 8000); \
	}

DEFINE_TURN(left)
DEFINE_TURN(right)

int main(void)
{
	pid_t child = fork();
	for (unsigned path = 1; path < 256; path++)
		(child ? left : right)(path);
	return child > 0 && wait(NULL) < 0;
}
