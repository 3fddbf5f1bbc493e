#include "tools/live/bpf/watcher.h"

#include <sched.h>
#include <stdatomic.h>

#include "tools/live/bpf/tracker.h"
#include "tools/live/host/signals.h"
#include "tools/output/console.h"

struct bpf_watcher {
	struct sideband sideband;
	struct journal journal;
	struct kernel_memory *memory;
	struct notices for_recording;
	bool was_full;

	struct tracker tracker; // The thread's, while that runs.
	pthread_t thread;
	bool running;
	struct pdata_error *_Atomic failure; // What ended the thread.
};

// Some code lives for only milliseconds, so on a busy machine the thread must not wait its turn.
// It works only while something is being loaded.
static void ask_for_priority(void)
{
	struct sched_param lowest_real_time = {sched_get_priority_min(SCHED_FIFO)};
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest_real_time);
}

static struct pdata_error *follow(struct bpf_watcher *watcher)
{
	uint64_t wait = 0;
	while (sideband_wait(&watcher->sideband, wait))
		TRY(tracker_step(&watcher->tracker, &watcher->sideband, false, &wait));
	return tracker_step(&watcher->tracker, &watcher->sideband, true, &wait);
}

static void *run_thread(void *context)
{
	struct bpf_watcher *watcher = context;
	pthread_setname_np(pthread_self(), "pdata-bpf");
	ask_for_priority();
	watcher->failure = follow(watcher);
	return NULL;
}

static struct pdata_error *start_thread(struct bpf_watcher *watcher)
{
	int errnum = thread_start_without_signals(run_thread, watcher, &watcher->thread);
	watcher->running = !errnum;
	return errnum ? error_system(errnum, "cannot start the thread that follows BPF programs")
		      : NULL;
}

struct pdata_error *bpf_watcher_start(const struct bpf_watcher_options *options,
				      struct bpf_watcher **ret)
{
	AUTO(bpf_watcher_guard) struct bpf_watcher *watcher = calloc(1, sizeof(*watcher));
	if (!watcher)
		return error_no_memory();
	if (options->code)
		TRY(kernel_memory_create(&watcher->memory));
	tracker_init(&watcher->tracker, &watcher->journal, watcher->memory);
	TRY(sideband_init(&watcher->sideband, options->code ? options->attr : NULL));

	uint64_t wait;
	bool follows = bpf_watcher_follows(watcher);
	TRY(tracker_step(&watcher->tracker, &watcher->sideband, !follows, &wait));
	if (follows)
		TRY(start_thread(watcher));
	*ret = HAND_OVER(watcher);
	return NULL;
}

void bpf_watcher_destroy(struct bpf_watcher *watcher)
{
	if (!watcher)
		return;
	bpf_watcher_stop(watcher);
	if (watcher->failure)
		error_destroy(watcher->failure);
	tracker_deinit(&watcher->tracker);
	notices_deinit(&watcher->for_recording);
	kernel_memory_destroy(watcher->memory);
	journal_deinit(&watcher->journal);
	sideband_deinit(&watcher->sideband);
	free(watcher);
}

bool bpf_watcher_follows(const struct bpf_watcher *watcher)
{
	return watcher->sideband.rings.count;
}

struct pdata_error *bpf_watcher_drain(struct bpf_watcher *watcher, const struct capture_sink *sink,
				      const struct event *event)
{
	TRY(atomic_exchange(&watcher->failure, NULL));
	if (!watcher->was_full && journal_is_full(&watcher->journal)) {
		watcher->was_full = true;
		console_warn(
			"the recording holds as much BPF code as it can, so what is loaded from now on has only names; --switch-output gives each file the same room");
	}
	TRY(sideband_take(&watcher->sideband, FOR_RECORDING, &watcher->for_recording));
	return journal_write(&watcher->journal, &watcher->for_recording, sink, event);
}

struct pdata_error *bpf_watcher_add_cpu(struct bpf_watcher *watcher, int cpu)
{
	return watcher->running ? sideband_add_cpu(&watcher->sideband, cpu) : NULL;
}

void bpf_watcher_rewind(struct bpf_watcher *watcher)
{
	journal_rewind(&watcher->journal);
}

void bpf_watcher_stop(struct bpf_watcher *watcher)
{
	if (!watcher->running)
		return;
	sideband_interrupt(&watcher->sideband);
	pthread_join(watcher->thread, NULL);
	watcher->running = false;
}
