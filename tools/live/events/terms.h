// What follows an event's name: its /terms/ and its modifiers.
#pragma once

#include "tools/live/events/event.h"
#include "tools/live/events/scanner.h"

// Apply the terms after an opening slash, and step over the closing one.
MUST_USE struct pdata_error *terms_parse(struct scanner *scanner, struct event_list *list,
					 struct capture_event *event);

// Apply the terms that an alias of the event's PMU stands for. The user's own terms win.
MUST_USE struct pdata_error *terms_apply_alias(const char *terms, struct event_list *list,
					       struct capture_event *event);

// An alias may leave terms for the user to give, as in "core=?". Refuse an event that lacks one.
MUST_USE struct pdata_error *terms_check_complete(const struct capture_event *event);

// Apply modifiers, such as "upp", which are part of the scanner's text.
MUST_USE struct pdata_error *modifiers_apply(const struct scanner *scanner, struct span modifiers,
					     struct capture_event *event);
