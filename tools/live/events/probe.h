// Kernel and user probes, made through their PMUs so that nothing is left in tracefs.
#pragma once

#include "tools/live/events/event.h"
#include "tools/live/events/scanner.h"

// Step over "kprobe:" or one of its kin, if one comes next.
enum probe_kind probe_accept_prefix(struct scanner *scanner);

// Add the probe that follows the prefix.
MUST_USE struct pdata_error *probe_parse(struct scanner *scanner, enum probe_kind kind,
					 struct event_list *list);

// What the kernel takes as config1: a pointer to the function's name or the file's path, or 0.
uint64_t probe_pointer(const struct probe *probe);

static inline bool probe_is_user(const struct probe *probe)
{
	return probe->kind == PROBE_USER || probe->kind == PROBE_USER_RETURN;
}
