// What to do when the kernel refuses an event: ask for less, or else explain.
#pragma once

#include "tools/live/events/event.h"
#include "tools/live/session/target.h"

// What was given up that the user should know of.
struct concessions {
	bool no_cycles, user_only, no_children;
};

// Change the event so that another try may succeed; *changed is false if nothing is left to try.
// A change may concern its whole group.
MUST_USE struct pdata_error *fallback_apply(struct event_list *list, struct capture_event *event,
					    const struct target *target, int errnum,
					    struct concessions *concessions, bool *changed);

void concessions_report(const struct concessions *concessions);

// The cause of a refusal, and the remedy.
NEW_ERROR struct pdata_error *refusal_explain(const struct capture_event *event,
					      const struct target *target, int errnum);
