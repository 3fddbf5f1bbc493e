// The command of a capture. It is forked first and held, so that its events can be opened before
// its first instruction.
#pragma once

#include "format/base/error.h"

// A command that a signal ends has this status plus the signal's number, as in a shell.
enum {
	STATUS_SIGNAL_BASE = 128,
};

// Zeroed, there is no command.
struct workload {
	const char *name;
	int32_t pid;
	int socket;  // Takes the word to go, and gives the errno of a failed exec.
	int exit_fd; // Readable once it has exited; -1 on a kernel without pidfds.
	bool started, ended, was_stopped;
	int status; // As a shell gives it.
};

// The command is sent SIGTERM if the calling thread dies.
MUST_USE struct pdata_error *workload_fork(struct workload *workload, char **command,
					   bool stdout_to_stderr);
MUST_USE struct pdata_error *workload_start(struct workload *workload);

// Without waiting.
bool workload_ended(struct workload *workload);

// If it still runs, send it and its descendants SIGTERM.
void workload_stop(struct workload *workload);

// Stop it, give it a few seconds before SIGKILL, and return its status: 0 if it was stopped.
int workload_finish(struct workload *workload);
void workload_deinit(struct workload *workload);
