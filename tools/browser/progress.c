#include "tools/browser/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "tools/browser/terminal.h"
#include "tools/live/host/signals.h"

enum {
	FIRST_TICK_MS = 30,
	TICK_MS = 100,
};

static struct {
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; // Guards the rest.
	pthread_cond_t ended;
	bool is_working;
	const char *what; // NULL where nothing says how far it is.
	uint64_t done, total;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

// With the lock held. False once the work has ended.
static bool wait_for_tick(long milliseconds)
{
	struct timespec until;
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += milliseconds * 1000000;
	until.tv_sec += until.tv_nsec / (long)NSEC_PER_SEC;
	until.tv_nsec %= (long)NSEC_PER_SEC;
	while (progress.is_working &&
	       !pthread_cond_timedwait(&progress.ended, &progress.lock, &until))
		continue;
	return progress.is_working;
}

static void *tick(void *unused)
{
	pthread_mutex_lock(&progress.lock);
	for (unsigned ticks = 0; wait_for_tick(ticks ? TICK_MS : FIRST_TICK_MS); ticks++) {
		char text[80], spinner = "|/-\\"[ticks % 4];
		if (progress.what && progress.done + 1 < progress.total)
			snprintf(text, sizeof(text), "%c Working: %s, %.0f%%", spinner,
				 progress.what,
				 100.0 * (double)progress.done / (double)progress.total);
		else
			snprintf(text, sizeof(text), "%c Working", spinner);
		// A slow terminal must not hold up the workers.
		pthread_mutex_unlock(&progress.lock);
		struct area area = terminal_area();
		terminal_put(area, area.height - 1, span_of_string(text), LOOK_SELECTED);
		terminal_show();
		pthread_mutex_lock(&progress.lock);
	}
	pthread_mutex_unlock(&progress.lock);
	return NULL;
}

// Without a thread, the work is merely not shown.
void progress_begin(void)
{
	progress.is_working = true;
	progress.what = NULL;
	progress.has_thread = !thread_start_without_signals(tick, NULL, &progress.thread);
}

void progress_end(void)
{
	pthread_mutex_lock(&progress.lock);
	progress.is_working = false;
	pthread_cond_signal(&progress.ended);
	pthread_mutex_unlock(&progress.lock);
	if (progress.has_thread)
		pthread_join(progress.thread, NULL);
}

void progress_note(const char *what, uint64_t done, uint64_t total)
{
	pthread_mutex_lock(&progress.lock);
	progress.what = what;
	progress.done = done;
	progress.total = total;
	pthread_mutex_unlock(&progress.lock);
}
