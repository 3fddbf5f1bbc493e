// Two threads that each count in their own variable, of which both lie in one cache line; and
// variables of other kinds beside them.
#include <pthread.h>

#define LINE __attribute__((aligned(64)))

LINE char pages[64][4096];
LINE volatile struct {
	long reads, writes;
} statistics;
LINE volatile long limit = 1000;

void *count_reads(void *unused) // NOLINT(*-missing-prototypes)
{
	for (long n = 0; n < limit; n++)
		statistics.reads++;
	return 0;
}

void *count_writes(void *unused) // NOLINT(*-missing-prototypes)
{
	for (long n = 0; n < limit; n++)
		statistics.writes++;
	return 0;
}

int main(void)
{
	for (int page = 0; page < 64; page++)
		((volatile char *)pages)[page * 4096] = 1;
	pthread_t other;
	pthread_create(&other, 0, count_reads, 0);
	count_writes(0);
	return pthread_join(other, 0);
}
