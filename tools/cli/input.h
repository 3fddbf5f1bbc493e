// What the reading commands share: their options, and opening and closing their input.
#pragma once

#include "samples/replay/replay.h"
#include "tools/cli/command.h"

struct input_settings {
	const char *path;
	uint64_t threads;
	uint64_t max_stack;
	bool counts_leaves;	  // As in struct replay_options.
	bool header, header_only; // See tools/cli/preamble.h.
	struct selection selection;
	struct stage_options stages;
	struct object_options objects;
};

// Options over a struct input_settings.
extern const struct option_spec input_options[], selection_options[], trace_options[],
	wait_options[], lookup_options[];

// For a command whose settings have a member `input`.
#define INPUT_GROUP(settings) \
	{ \
		"Input", input_options, offsetof(settings, input) \
	}
#define SELECTION_GROUP(settings) \
	{ \
		"Selecting samples", selection_options, offsetof(settings, input) \
	}
#define WAIT_GROUP(settings) \
	{ \
		"Time spent waiting", wait_options, offsetof(settings, input) \
	}
#define TRACE_GROUP(settings) \
	{ \
		"Hardware traces", trace_options, offsetof(settings, input) \
	}
#define LOOKUP_GROUP(settings) \
	{ \
		"Finding names and code", lookup_options, offsetof(settings, input) \
	}

// Take the input from a bare operand, for commands that have no other.
MUST_USE struct pdata_error *input_from_operand(struct input_settings *settings,
						const struct invocation *invocation);

// The path to read: perf.data unless one was given.
const char *input_path(const struct input_settings *settings);

unsigned input_threads(const struct input_settings *settings);
struct replay_options input_replay_options(const struct input_settings *settings,
					   const struct reader *reader);

// Zeroed, it is closed.
struct input {
	struct reader *reader;
	struct recording *recording;
	struct replay *replay;
};

MUST_USE struct pdata_error *input_open(struct input *input, const struct input_settings *settings,
					const struct reader_options *options);
// Open it and start a replay.
MUST_USE struct pdata_error *input_open_replay(struct input *input,
					       const struct input_settings *settings);
void input_deinit(struct input *input);

// Call when the work is done: warns of each fault, and sets the exit status if there was one.
MUST_USE struct pdata_error *input_finish(struct input *input, struct invocation *invocation);

// Only the warnings. False if there is no fault.
bool input_warn_of_faults(const struct input *input);

// Refuse an output that is NULL, or that is the input itself, which is never changed. This
// comes before any work; protection.h sees to the files that are read on the way.
MUST_USE struct pdata_error *input_protect(const struct input_settings *settings,
					   const char *output);
