// Threads that wait in known ways: one sleeps, two contend for a mutex, and with `waiter FILE` one
// writes to the middle of that file. Prints the nanoseconds that each function took, on the wall
// and off the CPU, by the program's own clocks. $STRETCH, up to 30, multiplies its pauses.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define WAY __attribute__((noinline)) static void

enum {
	ROUNDS = 10,
	BLOCK_SIZE = 8 << 20,
};

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(4096) char block[BLOCK_SIZE];
static int disk = -1, stretch = 1;
static _Atomic int rounds;

struct way {
	const char *name;
	void (*wait)(void);
	_Atomic long long wall, off_cpu;
};

// Code that has no frame pointer hides its caller from a call chain, so each way has one to spare.
WAY pause_for(long milliseconds)
{
	nanosleep(&(struct timespec){0, milliseconds * stretch * 1000000}, NULL);
	rounds++;
}

WAY nap(void)
{
	pause_for(30);
	rounds++;
}

WAY lock_queue(void)
{
	pthread_mutex_lock(&queue_lock);
	rounds++;
}

WAY take_request(void)
{
	lock_queue();
	rounds++;
}

WAY serve_request(void)
{
	pause_for(20);
	pthread_mutex_unlock(&queue_lock);
	rounds++;
}

WAY write_block(void)
{
	if (pwrite(disk, block, BLOCK_SIZE, 32L * BLOCK_SIZE) != BLOCK_SIZE)
		exit(1);
}

WAY save(void)
{
	write_block();
	rounds++;
}

static struct way ways[] = {{"nap", nap},
			    {"take_request", take_request},
			    {"serve_request", serve_request},
			    {"save", save}};

static long long now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void measure(struct way *way)
{
	long long ran = now(CLOCK_THREAD_CPUTIME_ID), start = now(CLOCK_MONOTONIC);
	way->wait();
	long long wall = now(CLOCK_MONOTONIC) - start;
	way->wall += wall;
	way->off_cpu += wall - (now(CLOCK_THREAD_CPUTIME_ID) - ran);
}

static void *run(void *argument)
{
	struct way *way = argument;
	prctl(PR_SET_NAME, way == ways ? "sleeper" : way == &ways[1] ? "worker" : "writer");
	for (int i = 0; i < ROUNDS; i++) {
		measure(way);
		if (way == &ways[1])
			measure(way + 1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc > 1 && (disk = open(argv[1], O_WRONLY | O_DIRECT | O_SYNC)) < 0)
		return 1;
	const char *wanted = getenv("STRETCH");
	if (wanted)
		stretch = (int)strtol(wanted, NULL, 10);
	struct way *jobs[] = {&ways[0], &ways[1], &ways[1], &ways[3]};
	pthread_t threads[4];
	int count = disk < 0 ? 3 : 4;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, jobs[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < count; i++)
		printf("%s %lld %lld\n", ways[i].name, ways[i].wall, ways[i].off_cpu);
	return 0;
}
