// Which samples to take, in perf's syntax.
#pragma once

#include "format/recording.h"

// As the user wrote it. NULL takes all. Lists are separated by commas.
struct selection {
	// "START,STOP" in seconds, either of which may be left out, with spaces between several;
	// or parts of the recording: "10%/2" for its second tenth, "0%-10%,30%-40%".
	const char *time;
	const char *pids, *tids, *comms;
	const char *cpus;   // "0,2-3"
	const char *events; // "cycles" also takes cycles:u and cpu_core/cycles/.

	// Only a replay can apply these; see samples/query/sample_filter.h.
	const char *where, *symbols, *dsos;
	const char *parent; // The regular expression behind the field "parent".
};

static inline bool selection_needs_names(const struct selection *selection)
{
	return selection->where || selection->symbols || selection->dsos;
}

static inline bool selection_is_active(const struct selection *selection)
{
	return selection->time || selection->pids || selection->tids || selection->comms ||
	       selection->cpus || selection->events || selection_needs_names(selection);
}

// Append it as the options of a command line, each after a space and quoted for a shell.
void selection_describe(const struct selection *selection, struct buffer *out);

// Whether a word of --event means an event of this name.
bool event_name_matches(const char *name, struct span word);

// Both ends are included.
struct range {
	uint64_t first, last;
};

typedef VECTOR(struct range) range_vector;

// Append those of a list such as "0,2-3". The error names the flag.
MUST_USE struct pdata_error *ranges_parse(const char *flag, const char *text, range_vector *ret);

// A parsed selection. Zeroed, it takes all. Any thread may ask it.
struct selector {
	range_vector times, pids, tids, cpus;
	VECTOR(bool) events; // By index.
	const char *comms;
	bool is_active; // Whether it leaves anything out.
};

// `span` holds the times of the first and last samples, which percentages refer to. If it is NULL
// they are taken from the recording's features. Bad syntax, an event that the recording lacks and
// a field that no event samples are each an ERROR_USAGE. The selection's text must outlast this.
MUST_USE struct pdata_error *selector_init(struct selector *selector,
					   const struct selection *selection,
					   const struct recording *recording,
					   const struct range *span);
void selector_deinit(struct selector *selector);

// For a sample or a sample_id of the event. What the event does not sample matches no list.
bool selector_takes(const struct selector *selector, const struct event *event, int32_t pid,
		    int32_t tid, int32_t cpu, uint64_t time);

// A thread's name at a time comes from replay_thread().
bool selector_takes_comm(const struct selector *selector, const char *comm);

// A record other than a sample belongs to the run as a whole, whichever event brought it.
bool selector_takes_record(const struct selector *selector, const struct event *event,
			   const struct sample_id *id, const char *comm);
