// A sample's registers, for both its text and its JSON.
#pragma once

#include "format/recording.h"

// There is a value for each bit of the mask, lowest first, unless abi is 0.
struct sampled_registers {
	uint64_t abi, mask;
	struct list values;
};

static inline struct sampled_registers sample_registers(const struct event *event,
							const struct sample *fields, bool of_user)
{
	union {
		struct user_registers user;
		struct intr_registers intr;
	} as;
	struct list_items it =
		of_user ? list_items(&fields->regs_user, user_registers_layout, &event->scope)
			: list_items(&fields->regs_intr, intr_registers_layout, &event->scope);
	if (!list_next(&it, &as))
		return (struct sampled_registers){0};
	return (struct sampled_registers){
		as.user.abi, of_user ? event->attr.sample_regs_user : event->attr.sample_regs_intr,
		as.user.values};
}
