#include "tools/live/capture/series.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/live/host/files.h"
#include "tools/live/host/signals.h"

// As perf names them: the local time, to a hundredth of a second.
static struct pdata_error *add_name(struct series *series)
{
	uint64_t hundredths = host_time(CLOCK_REALTIME) / (NSEC_PER_SEC / 100);
	series->last_stamp = MAX(hundredths, series->last_stamp + 1);
	time_t seconds = (time_t)(series->last_stamp / 100);
	struct tm parts;
	char date[32];
	strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&seconds, &parts));

	char *name, *unfinished;
	TRY(vector_reserve(&series->names, series->names.count + 1));
	if (asprintf(&name, "%s.%s%02d", series->path, date, (int)(series->last_stamp % 100)) < 0)
		return error_no_memory();
	series->names.items[series->names.count++] = name;
	if (asprintf(&unfinished, "%s-unfinished", series->path) < 0)
		return error_no_memory();
	free(series->unfinished);
	series->unfinished = unfinished;
	return NULL;
}

static struct pdata_error *move(const char *from, const char *to)
{
	return rename(from, to) ? error_system(errno, "cannot rename %s to %s", from, to) : NULL;
}

static void remove_oldest(struct series *series)
{
	char **names = series->names.items;
	unlink(names[0]);
	free(names[0]);
	memmove(names, names + 1, --series->names.count * sizeof(*names));
}

// Even a recording that could not be finished holds its samples.
static struct pdata_error *finish(struct series *series)
{
	const char *name = *vector_last(&series->names);
	AUTO(error_guard)
	struct pdata_error *failure = recorder_finish(series->recorder, &series->totals, name);
	TRY(move(series->unfinished, name));
	if (!failure && series->most_files && series->names.count > series->most_files)
		remove_oldest(series);
	return HAND_OVER(failure);
}

static void *run_thread(void *context)
{
	struct series *series = context;
	struct pdata_error *error = finish(series);
	series->is_busy = false;
	return error;
}

struct pdata_error *series_add(struct series *series, struct recorder **recorder,
			       const struct capture_totals *totals)
{
	TRY(recorder_flush(*recorder));
	TRY(series_wait(series));
	TRY(add_name(series));
	TRY(move(series->path, series->unfinished));
	series->recorder = HAND_OVER(*recorder);
	series->totals = *totals;
	series->is_busy = true;
	if (thread_start_without_signals(run_thread, series, &series->thread) == 0)
		return NULL;
	struct pdata_error *error = run_thread(series);
	recorder_destroy(HAND_OVER(series->recorder));
	return error;
}

struct pdata_error *series_wait(struct series *series)
{
	if (!series->recorder)
		return NULL;
	void *error = NULL;
	pthread_join(series->thread, &error);
	recorder_destroy(HAND_OVER(series->recorder));
	return error;
}

void series_deinit(struct series *series)
{
	error_destroy(series_wait(series));
	vector_for_each(name, &series->names)
		free(*name);
	vector_deinit(&series->names);
	free(series->unfinished);
}
