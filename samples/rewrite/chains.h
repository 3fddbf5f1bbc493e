// Call chains to take the place of the registers and stack bytes that samples saved.
#pragma once

#include "samples/replay/replay.h"

// An off-CPU event counts too, since its stack is in its payload, and so does one that defers its
// user frames to a later record.
static inline bool event_saves_stacks(const struct event *event)
{
	return event->attr.sample_type & SAMPLE_STACK_USER || event->plan.is_off_cpu ||
	       event->attr.flags & ATTR_DEFER_CALLCHAIN;
}

// The attr that an event has once call chains have replaced the stacks that it saves.
struct attr chain_attr(const struct event *event);

// The misc of a sample of such an event, afterwards.
static inline uint16_t chain_misc(const struct event *event, uint16_t misc)
{
	return event->plan.is_off_cpu ? (misc & ~MISC_MODE_MASK) | MODE_USER : misc;
}

// Unwind the record of a sample that saved its stack. The chain is kept in `words`.
MUST_USE struct pdata_error *chain_unwind(struct replay *replay, const struct record *record,
					  struct buffer *words, struct list *ret);
