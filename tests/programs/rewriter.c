// Runs two different functions at one address, as a JIT compiler does when it reuses memory.
// Their bytes are the arguments, in hexadecimal.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define CODE ((unsigned char *)0x7f0000000000)

static unsigned char bodies[2][64];

__attribute__((noinline)) int rewrite(void) // NOLINT(*-missing-prototypes)
{
	int sum = 0;
	for (int i = 0; i < 2; i++) {
		memcpy(CODE, bodies[i], sizeof(bodies[i]));
		sum += ((int (*)(void))CODE)();
	}
	return sum;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 2 && i + 1 < argc; i++)
		for (size_t at = 0; at < strlen(argv[i + 1]) / 2 && at < sizeof(bodies[i]); at++)
			sscanf(argv[i + 1] + 2 * at, "%2hhx", &bodies[i][at]);
	if (mmap(CODE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != CODE)
		return 1;
	return !rewrite();
}
