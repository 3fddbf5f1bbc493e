// Makes 100 writes, on two CPUs in turn. Then prints "CPU BEFORE AFTER" for each, with times on the
// monotonic clock, under another name so that this is not counted.
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
	WRITES = 100,
};

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
	long long before[WRITES], after[WRITES];
	int null = open("/dev/null", O_WRONLY);
	for (int i = 0; i < WRITES; i++) {
		cpu_set_t cpus;
		CPU_ZERO(&cpus);
		CPU_SET(i % 2, &cpus);
		before[i] = now();
		if (sched_setaffinity(0, sizeof(cpus), &cpus) || write(null, "", 1) != 1)
			return 1;
		after[i] = now();
	}
	prctl(PR_SET_NAME, "printer");
	for (int i = 0; i < WRITES; i++)
		printf("%d %lld %lld\n", i % 2, before[i], after[i]);
	return 0;
}
