// Call chains to take the place of the registers and stack bytes that samples saved.
#pragma once

#include "samples/replay/replay.h"

static inline bool attr_saves_stacks(const struct attr *attr)
{
	return attr->sample_type & SAMPLE_STACK_USER;
}

// Make an attr that saves stacks one that samples call chains.
void chain_edit_attr(struct attr *attr);

// Unwind the record of a sample that saved its stack. The chain is kept in `words`.
MUST_USE struct pdata_error *chain_unwind(struct replay *replay, const struct record *record,
					  struct buffer *words, struct list *ret);
