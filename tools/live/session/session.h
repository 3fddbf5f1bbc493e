// A capture session: events opened on a target, and the stream that they give.
//
//	session_open, session_describe, session_start,
//	then session_wait and session_drain until session_ended,
//	then session_stop, session_drain, session_report_losses and session_close.
//
// A session leaves signals but SIGCHLD to its caller, and calls a sink only on the caller's thread.
#pragma once

#include "tools/live/session/settings.h"
#include "tools/live/session/sink.h"

struct session;

// Open the events, and fork the command, which waits for session_start(). `command` ends with
// NULL, and may be NULL or empty. With no command and no target, the target is the whole system.
// The settings must outlast the session. Fallbacks are reported on standard error.
MUST_USE struct pdata_error *session_open(const struct capture_settings *settings, char **command,
					  struct session **ret);
// Ends the command if it still runs.
void session_close(struct session *session);
DEFINE_GUARD(session_guard, struct session, session_close)

// The events, and the features and sections known from the start. It does not change: a sink
// that adds to it takes a recording_copy().
const struct recording *session_recording(const struct session *session);

// Describe what exists already: the kernel, modules, BPF programs, threads and maps. Call it again
// to begin another recording of the same session.
MUST_USE struct pdata_error *session_describe(struct session *session,
					      const struct capture_sink *sink);

// Start sampling, and let the command run.
MUST_USE struct pdata_error *session_start(struct session *session);

// Pause or resume the events of one name, or with NULL all; ERROR_NOT_FOUND if none is called so.
// With `starts_late` they begin paused. Threads and maps are followed all the while.
MUST_USE struct pdata_error *session_set_sampling(struct session *session, const char *event,
						  bool on);

// Sleep until a buffer wants draining, the target ends, a signal is handled, `fd` is readable
// or the time is up. `fd` may be -1.
MUST_USE struct pdata_error *session_wait(struct session *session, int fd, int milliseconds);

// Hand the sink all that the buffers hold. Records are in order within one CPU only.
MUST_USE struct pdata_error *session_drain(struct session *session,
					   const struct capture_sink *sink);

// With `overwrite`, a drain leaves the samples where they are. This hands over the newest, less
// those that it has handed over before.
MUST_USE struct pdata_error *session_snapshot(struct session *session,
					      const struct capture_sink *sink);

// Whether the command, or without one every thread of the target, has exited.
bool session_ended(struct session *session);

// Stop sampling. A command that still runs is sent SIGTERM.
void session_stop(struct session *session);

// Since the last session_describe().
// With -S, write what the trace buffers hold now. Otherwise it does nothing.
MUST_USE struct pdata_error *session_snapshot_traces(struct session *session,
						     const struct capture_sink *sink);

const struct capture_totals *session_totals(const struct session *session);

// After the last drain: add a LOST_SAMPLES record for each event that the kernel says lost some.
MUST_USE struct pdata_error *session_report_losses(struct session *session,
						   const struct capture_sink *sink);

// After session_stop(): wait for the command, and give its exit status as a shell would. That is
// 0 if there is no command, or if the session had to end it.
int session_command_status(struct session *session);
