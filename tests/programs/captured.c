// A workload for the tests of capture. Its arguments are steps, taken in order:
//
//	spin:MS		use that much CPU time in spin()
//	call:N		call counted() N times; each writes `counter` once and calls getppid()
//	clock:N		read the clock N times, in the vdso
//	write:N		write 1, 2, ... N bytes to /dev/null
//	fork, thread	take the next step in a child or a thread, and wait for it
//	background	take the next step in a thread, and go on
//	exec		take the remaining steps after an exec
//	run		run the remaining words as a command
//	user:UID, touch:PATH, await:PATH, cpu:N, signal:N (to the parent), exit:N
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The tests know these by name.
volatile long counter;
void spin(long milliseconds);
void counted(void);
void *take_step(void *argument);

__attribute__((noinline)) void spin(long milliseconds)
{
	struct timespec start, now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (volatile int i = 0; i < 200000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
		 milliseconds);
}

__attribute__((noinline)) void counted(void)
{
	counter = getppid();
}

static void write_bytes(long count)
{
	static const char bytes[4096];
	int fd = open("/dev/null", O_WRONLY);
	for (long size = 1; size <= count; size++)
		if (write(fd, bytes, size) != size)
			abort();
}

static void move_to_cpu(long cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static int is(const char *step, const char *name)
{
	return strncmp(step, name, strlen(name)) == 0;
}

__attribute__((noinline)) void *take_step(void *argument)
{
	const char *step = argument, *value = strchr(step, ':') + 1;
	long number = strtol(value, NULL, 10);
	if (is(step, "spin:"))
		spin(number);
	for (long i = 0; is(step, "call:") && i < number; i++)
		counted();
	for (long i = 0; is(step, "clock:") && i < number; i++)
		clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
	if (is(step, "write:"))
		write_bytes(number);
	if (is(step, "touch:"))
		close(creat(value, 0644));
	while (is(step, "await:") && access(value, F_OK) != 0)
		usleep(2000);
	if (is(step, "cpu:"))
		move_to_cpu(number);
	if (is(step, "signal:"))
		kill(getppid(), (int)number);
	if (is(step, "user:") && (setgid(number) != 0 || setuid(number) != 0))
		abort();
	if (is(step, "exit:"))
		exit((int)number);
	return NULL;
}

int main(int count, char **steps)
{
	pthread_t thread;
	for (char **step = steps + 1; *step; step++) {
		if (is(*step, "exec")) {
			*step = steps[0];
			execv("/proc/self/exe", step);
		} else if (is(*step, "run")) {
			execvp(step[1], step + 1);
			abort();
		} else if (is(*step, "fork")) {
			step++;
			if (fork() == 0)
				_exit(take_step(*step) != NULL);
			wait(NULL);
		} else if (is(*step, "thread") || is(*step, "background")) {
			pthread_create(&thread, NULL, take_step, step[1]);
			if (is(*step++, "thread"))
				pthread_join(thread, NULL);
		} else {
			take_step(*step);
		}
	}
	return 0;
}
