// Frames that stand for no code, such as "[waiting for a CPU]". They are functions of an object of
// their own, so whatever shows stacks shows them too.
#pragma once

#include "samples/replay/replay.h"

#define LABELS_OBJECT "[scheduler]"
#define RUNNING_LABEL "[running, not sampled]"

// Whether a function, by the names that it is shown with, stands for time off the CPU.
static inline bool label_is_wait(const char *dso, const char *name)
{
	return strcmp(dso, LABELS_OBJECT) == 0 && strcmp(name, RUNNING_LABEL) != 0;
}

struct labels;

// The replay's objects own the labels. A replay has one set, and one thread at a time may use it.
MUST_USE struct pdata_error *labels_create(struct replay *replay, struct labels **ret);
MUST_USE struct pdata_error *labels_frame(struct labels *labels, const char *text,
					  struct frame *ret);
