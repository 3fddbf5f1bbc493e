// switcher SWITCHES WORK: two threads on one CPU take turns, and count to WORK in each. Prints the
// seconds that this took. Without WORK, prints the WORK that makes it take one second.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static sem_t turns[2];
static long switches, work;

static void *take_turns(void *argument)
{
	sem_t *own = argument;
	for (long i = 0; i < switches / 2; i++) {
		sem_wait(own);
		for (volatile long count = 0; count < work; count++) {
		}
		sem_post(&turns[own == turns]);
	}
	return NULL;
}

static double seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double run(long with_work)
{
	work = with_work;
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	double start = seconds();
	pthread_t other;
	pthread_create(&other, NULL, take_turns, &turns[1]);
	take_turns(&turns[0]);
	pthread_join(other, NULL);
	return seconds() - start;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	cpu_set_t cpus = {0};
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	// A woken thread then waits for the other to block, so each turn is one switch.
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
	switches = strtol(argv[1], NULL, 10);
	if (argc > 2)
		return printf("%f\n", run(strtol(argv[2], NULL, 10))) < 0;
	double idle = run(0), busy = run(10000);
	return printf("%.0f\n", idle < 1 ? 10000 * (1 - idle) / (busy - idle) : 0) < 0;
}
