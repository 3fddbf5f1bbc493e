// Kernel and user probes. Those without arguments are made through their PMUs, so that nothing is
// left in tracefs; for the others, see probe_definitions.h.
#pragma once

#include "tools/live/events/event.h"
#include "tools/live/events/scanner.h"

// Step over "kprobe:" or one of its kin, if one comes next.
enum probe_kind probe_accept_prefix(struct scanner *scanner);

// Add the probe that follows the prefix.
MUST_USE struct pdata_error *probe_parse(struct scanner *scanner, enum probe_kind kind,
					 struct event_list *list);

// Take the probe's arguments, if a space comes next. They are spelled as for `perf probe`.
MUST_USE struct pdata_error *probe_parse_arguments(struct scanner *scanner, struct event_list *list,
						   struct capture_event *event);

// Whether an argument goes by a variable's name, and not by a register or an address.
bool probe_argument_is_named(struct span argument);

// What to do when the kernel will not put a probe there.
const char *probe_place_remedy(const struct probe *probe);

// What the kernel takes as config1: a pointer to the function's name or the file's path, or 0.
uint64_t probe_pointer(const struct probe *probe);

static inline bool probe_is_user(const struct probe *probe)
{
	return probe->kind == PROBE_USER || probe->kind == PROBE_USER_RETURN;
}

static inline bool probe_is_return(const struct probe *probe)
{
	return probe->kind == PROBE_KERNEL_RETURN || probe->kind == PROBE_USER_RETURN;
}
