// The parts of a sample's packed fields, for both its text and its JSON.
#pragma once

#include "format/recording.h"

static inline uint64_t sample_weight(const struct sample *fields)
{
	return fields->weight ?: (uint32_t)fields->weight_struct;
}

static inline uint16_t sample_instruction_latency(const struct sample *fields)
{
	return fields->weight_struct >> 32;
}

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

struct branch_outcome {
	bool mispredicted, predicted, in_transaction, aborted;
	uint16_t cycles;
	uint8_t type;
};

static inline struct branch_outcome branch_outcome(const struct branch *branch)
{
	uint64_t flags = branch->flags;
	return (struct branch_outcome){flags & BIT(0), flags & BIT(1), flags & BIT(2),
				       flags & BIT(3), flags >> 4,     flags >> 20 & 15};
}
