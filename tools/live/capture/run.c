#include "tools/live/capture/run.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tools/live/capture/control.h"
#include "tools/live/capture/series.h"
#include "tools/live/host/files.h"
#include "tools/live/host/signals.h"
#include "tools/live/session/session.h"
#include "tools/live/session/workload.h"
#include "tools/output/console.h"

#define NSEC_PER_MSEC (NSEC_PER_SEC / 1000)
#define FLUSH_INTERVAL_NS (NSEC_PER_SEC / 5)

enum {
	LONGEST_WAIT_MS = 100,
	SERIES_WAIT_MS = 10,
};

struct run {
	const struct capture_plan *plan;
	struct session *session;
	struct recorder *recorder;
	struct series series;
	struct control control;
	bool has_command, is_delayed;
	bool stop_asked;
	bool owes_answer; // To `snapshot` or `stop`, until the file is there.
	uint64_t start_time, file_time, flush_time;
	uint64_t described_size; // Of the current file, before its first sample.
};

static atomic_int stop_signal, stop_second;
static atomic_bool switch_asked;

// One request often comes as two signals. Only a later Ctrl-C gives up on finishing the file.
static void on_stop(int number)
{
	int second = (int)(host_time(CLOCK_MONOTONIC) / NSEC_PER_SEC);
	if (!stop_signal) {
		stop_second = second;
		stop_signal = number;
	} else if (number == SIGINT && second - stop_second > 1) {
		signal(SIGINT, SIG_DFL);
		raise(SIGINT);
	}
}

static void on_switch(int number)
{
	switch_asked = true;
}

static void run_deinit(struct run *run)
{
	series_deinit(&run->series);
	control_deinit(&run->control);
	recorder_guard(&run->recorder);
	session_guard(&run->session);
}

// A file has its name only once it would open.
static struct pdata_error *begin_file(struct run *run)
{
	TRY(recorder_create(&run->plan->recorder, session_recording(run->session), &run->recorder));
	struct destination *destination = recorder_destination(run->recorder);
	if (destination->is_stream && run->plan->switching.enabled)
		return error_new(ERROR_USAGE, "--switch-output needs a file, which %s is not",
				 destination->name);
	TRY(session_describe(run->session, recorder_sink(run->recorder)));
	TRY(recorder_flush(run->recorder));
	run->described_size = recorder_size(run->recorder);
	run->file_time = run->flush_time = host_time(CLOCK_MONOTONIC);
	return destination_publish(destination);
}

// A command that is sampled from its start needs no word of that. Otherwise someone may be waiting
// for it, to start a load or to send a signal.
static void announce_sampling(const struct run *run)
{
	const struct capture_plan *plan = run->plan;
	if (plan->capture.snapshots.enabled)
		console_note("tracing has begun; `kill -USR2 %d` writes a snapshot", getpid());
	else if (plan->capture.overwrite || plan->switching.enabled)
		console_note("sampling has begun; `kill -USR2 %d` %s", getpid(),
			     plan->capture.overwrite ? "writes the newest samples"
						     : "starts a new file");
	else if (!run->has_command && !plan->duration_ns && isatty(STDERR_FILENO))
		console_note("sampling has begun; press Ctrl-C to stop");
	else if (!run->has_command || plan->control || plan->delay_ms)
		console_note("sampling has begun");
}

static struct pdata_error *begin(struct run *run)
{
	// Opening a FIFO waits for its reader, and a signal must end that.
	signals_handle_stops(on_stop, 0);
	TRY(begin_file(run));
	signals_handle_stops(on_stop, SA_RESTART);
	recorder_settle(run->recorder);
	struct pdata_error *error = session_start(run->session);
	if (error)
		destination_withdraw(recorder_destination(run->recorder));
	else if (!run->plan->capture.starts_late)
		announce_sampling(run);
	else if (run->plan->starts_paused)
		console_note("sampling is paused until the command `enable`");
	run->start_time = host_time(CLOCK_MONOTONIC);
	run->is_delayed = run->plan->delay_ms;
	return error;
}

static bool is_time_to_switch(const struct run *run, uint64_t now)
{
	const struct switching *switching = &run->plan->switching;
	uint64_t growth = recorder_size(run->recorder) - run->described_size;
	return atomic_exchange(&switch_asked, false) ||
	       (switching->size && growth >= switching->size) ||
	       (switching->interval_ns && now - run->file_time >= switching->interval_ns);
}

// Write every sample that has been taken up to now.
static struct pdata_error *catch_up(struct run *run)
{
	const struct capture_sink *sink = recorder_sink(run->recorder);
	TRY(session_drain(run->session, sink));
	return run->plan->capture.overwrite ? session_snapshot(run->session, sink) : NULL;
}

static struct pdata_error *switch_output(struct run *run)
{
	TRY(session_snapshot_traces(run->session, recorder_sink(run->recorder)));
	TRY(catch_up(run));
	if (!run->plan->switching.enabled)
		return recorder_flush(run->recorder);
	TRY(series_add(&run->series, &run->recorder, session_totals(run->session)));
	return begin_file(run);
}

// How long to sleep, or -1 if the capture is over.
static int next_wait(struct run *run)
{
	const struct capture_plan *plan = run->plan;
	uint64_t elapsed = host_time(CLOCK_MONOTONIC) - run->start_time;
	uint64_t duration = plan->duration_ns ?: UINT64_MAX;
	if (stop_signal || run->stop_asked || session_ended(run->session) ||
	    (elapsed >= duration && !run->is_delayed))
		return -1;
	if (plan->max_size && recorder_size(run->recorder) >= plan->max_size) {
		console_note("stopping: the recording has reached --max-size");
		return -1;
	}
	uint64_t left = run->is_delayed
				? plan->delay_ms - MIN(elapsed / NSEC_PER_MSEC, plan->delay_ms)
				: (duration - elapsed) / NSEC_PER_MSEC + 1;
	return (int)MIN(left, run->owes_answer ? SERIES_WAIT_MS : LONGEST_WAIT_MS);
}

// The duration counts from here.
static struct pdata_error *end_delay(struct run *run, uint64_t now)
{
	if ((now - run->start_time) / NSEC_PER_MSEC < run->plan->delay_ms)
		return NULL;
	run->is_delayed = false;
	run->start_time = now;
	TRY(session_set_sampling(run->session, NULL, true));
	announce_sampling(run);
	return NULL;
}

static struct pdata_error *set_sampling(struct run *run, const char *event, bool on)
{
	AUTO(error_guard) struct pdata_error *error = session_set_sampling(run->session, event, on);
	if (error && error->code != ERROR_NOT_FOUND)
		return HAND_OVER(error);
	if (error)
		console_warn("--control: %s", error->message);
	else
		console_note("sampling%s%s %s", event ? " of " : "", event ?: "",
			     on ? "has begun" : "is paused");
	return NULL;
}

static struct pdata_error *obey(struct run *run, const struct control_command *command)
{
	switch (command->verb) {
	case CONTROL_ENABLE:
	case CONTROL_DISABLE:
		return set_sampling(run, command->event, command->verb == CONTROL_ENABLE);
	case CONTROL_SNAPSHOT:
		return switch_output(run);
	case CONTROL_STOP:
		run->stop_asked = true;
		return NULL;
	case CONTROL_EVLIST:
		vector_for_each(event, &session_recording(run->session)->events)
			console_note("%s", (*event)->name);
		return NULL;
	case CONTROL_PING:
		return NULL;
	}
	return NULL;
}

// One command at a time. Whoever has the answer to `snapshot` or `stop` can open the file.
static struct pdata_error *serve_control(struct run *run)
{
	struct control_command command;
	if (!run->owes_answer && control_take(&run->control, &command)) {
		TRY(obey(run, &command));
		if (command.verb == CONTROL_SNAPSHOT || command.verb == CONTROL_STOP)
			run->owes_answer = true;
		else
			control_acknowledge(&run->control);
	}
	if (run->owes_answer && !run->stop_asked && !run->series.is_busy) {
		run->owes_answer = false;
		control_acknowledge(&run->control);
	}
	return NULL;
}

static struct pdata_error *record(struct run *run)
{
	for (int milliseconds; (milliseconds = next_wait(run)) >= 0;) {
		TRY(session_wait(run->session, run->owes_answer ? -1 : run->control.fd,
				 milliseconds));
		TRY(session_drain(run->session, recorder_sink(run->recorder)));
		uint64_t now = host_time(CLOCK_MONOTONIC);
		if (run->is_delayed)
			TRY(end_delay(run, now));
		if (now - run->flush_time >= FLUSH_INTERVAL_NS) {
			run->flush_time = now;
			TRY(recorder_flush(run->recorder));
		}
		if (is_time_to_switch(run, now))
			TRY(switch_output(run));
		TRY(serve_control(run));
	}
	return NULL;
}

static struct pdata_error *finish(struct run *run)
{
	session_stop(run->session);
	if (run->plan->capture.snapshots.at_exit)
		TRY(session_snapshot_traces(run->session, recorder_sink(run->recorder)));
	TRY(catch_up(run));
	TRY(session_report_losses(run->session, recorder_sink(run->recorder)));

	const struct capture_totals *totals = session_totals(run->session);
	if (!run->plan->switching.enabled)
		return recorder_finish(run->recorder, totals,
				       recorder_destination(run->recorder)->name);
	TRY(series_add(&run->series, &run->recorder, totals));
	return series_wait(&run->series);
}

static struct pdata_error *explain(struct run *run, struct pdata_error *error)
{
	int errnum = error ? error->errnum : 0;
	if (errnum != ENOSPC && errnum != EDQUOT && errnum != EFBIG)
		return error;
	bool has_samples =
		run->start_time && run->recorder && !recorder_destination(run->recorder)->is_stream;
	return error_remedy(error,
			    "%sFree some space, choose another place with -o, or write less with "
			    "-z, -F or --max-size.",
			    has_samples
				    ? "The file holds the samples up to here, and `pdata repair` "
				      "finishes it. "
				    : "");
}

struct pdata_error *capture_run(struct capture_plan *plan, const struct event_argument *events,
				struct invocation *invocation)
{
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_switch, .sa_flags = SA_RESTART},
		  NULL);
	TRY(capture_plan_complete(plan, events));
	AUTO(run_deinit)
	struct run run = {
		plan,
		.series = {plan->recorder.path, plan->switching.most_files},
		.control = CONTROL_CLOSED,
		.has_command = invocation->operand_count,
	};
	if (plan->control)
		TRY(control_open(&run.control, plan->control));
	TRY(session_open(&plan->capture, invocation->operands, &run.session));
	struct pdata_error *error = begin(&run) ?: record(&run) ?: finish(&run);
	if (run.owes_answer)
		control_acknowledge(&run.control);
	TRY(explain(&run, error));

	// Ctrl-C reaches the command too, which may or may not have died of it by now.
	int status = session_command_status(run.session);
	invocation->status = stop_signal && status == STATUS_SIGNAL_BASE + stop_signal ? 0 : status;
	return NULL;
}
