// Stands in for tools/live/host/kernel.c. The folder $STANDIN holds:
//
//	sys/		what is seen in place of /sys; its PMUs bring their rules (refusals.c)
//	release		the kernel's version, such as 5.15, if it is not the newest
//	unprivileged	if it is there, the caller is an ordinary user at perf_event_paranoid 2
//	refusals	lines of ERRNO OFFSET MASK: refuse an attr whose word there has such a bit
//	signal		the number of a signal that comes when the first file of /sys is opened
//	trace/CPU.N	the Nth burst of a CPU's trace; one that fills the buffer is truncated
//	trace/CPU.done	made here, once every burst has been drained
//	sys/devices/system/cpu/seen	made here, each time that the online CPUs are read
//	calls		made here: a line of JSON for each call
#pragma once

#include <linux/perf_event.h>

#include "format/base/macros.h"

// What perf_event_open() is asked for.
struct request {
	struct perf_event_attr attr;
	int pid, cpu;
	bool follows_loads_aux; // An earlier event of its group is mem-loads-aux.
};

// Open a file of the folder.
PRINTF_LIKE(2, 3) int standin_open(int flags, const char *format, ...);

bool request_is_loads_aux(const struct request *request);

// The errno that the kernel would give, or 0.
int refusal_of_open(const struct request *request);
int refusal_of_map(const struct request *request);
int refusal_of_filter(const struct request *request, const char *filter);
