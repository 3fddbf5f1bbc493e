// Follows the code that the kernel generates, for the whole system, while a capture runs.
//
// The watcher has events and a thread of its own, so reading code never holds up the capture's
// rings. It gives the recording its KSYMBOL, BPF_EVENT and TEXT_POKE records, the BPF_PROG_INFO
// and BPF_BTF features, and the IMAGE and PROGRAM sections. What the kernel refuses is not an
// error: the recording says what is missing and why.
#pragma once

#include "tools/live/session/sink.h"

struct bpf_watcher;

struct bpf_watcher_options {
	// Without this the watcher only names what is already loaded: it opens no event, reads no
	// kernel memory and loads no program.
	bool code;
	const struct attr *attr; // Any of the capture's, for its clock.
};

// Describe what is loaded, and start to follow. Call it before the events are enabled, and only
// if they sample the kernel.
MUST_USE struct pdata_error *bpf_watcher_start(const struct bpf_watcher_options *options,
					       struct bpf_watcher **ret);
void bpf_watcher_destroy(struct bpf_watcher *watcher);
DEFINE_GUARD(bpf_watcher_guard, struct bpf_watcher, bpf_watcher_destroy)

// If it does, the KSYMBOL and BPF_EVENT records of the capture's own events are repeats, and are to
// be dropped.
bool bpf_watcher_follows(const struct bpf_watcher *watcher);

// Write all that is new, without waiting for anything. Call it before the first sample is written
// and then once a round, after the rings and before FINISHED_ROUND. The records get the trailer
// of `event`.
MUST_USE struct pdata_error *bpf_watcher_drain(struct bpf_watcher *watcher,
					       const struct capture_sink *sink,
					       const struct event *event);

// Follow a CPU that has come online too.
MUST_USE struct pdata_error *bpf_watcher_add_cpu(struct bpf_watcher *watcher, int cpu);

// The next drain starts a new file, and so must describe all that is loaded again.
void bpf_watcher_rewind(struct bpf_watcher *watcher);

// Finish the reads in hand and end the thread. A last drain follows.
void bpf_watcher_stop(struct bpf_watcher *watcher);
