// A capture from start to end: a session, recorded until something ends it.
#pragma once

#include "tools/live/capture/plan.h"

// Capture the invocation's operands as a command, and set its status to the command's. `events`
// come before the user's; they end with {0}, or are NULL. Handles SIGINT, SIGTERM, SIGHUP and
// SIGUSR2 from here on.
MUST_USE struct pdata_error *capture_run(struct capture_plan *plan,
					 const struct event_argument *events,
					 struct invocation *invocation);
