// The decoder of each architecture, and what they share.
#pragma once

#include "format/base/cursor.h"
#include "samples/disasm/flow.h"

// Each steps the cursor over one instruction and fills in what is not the default. An instruction
// that is cut short shows as the cursor's overrun.
void flow_decode_x86(struct flow_walk *walk, struct cursor *c, struct flow *flow);
void flow_decode_arm64(struct flow_walk *walk, struct cursor *c, struct flow *flow);
void flow_decode_arm(struct flow_walk *walk, struct cursor *c, struct flow *flow);
void flow_decode_s390x(struct flow_walk *walk, struct cursor *c, struct flow *flow);
void flow_decode_ppc64(struct flow_walk *walk, struct cursor *c, struct flow *flow);
void flow_decode_riscv64(struct flow_walk *walk, struct cursor *c, struct flow *flow);

static inline uint32_t bits_at(uint32_t word, unsigned low, unsigned count)
{
	return (word >> low) & (BIT(count) - 1);
}

static inline int64_t signed_bits_at(uint32_t word, unsigned low, unsigned count)
{
	return sign_extend(bits_at(word, low, count), count);
}

static inline void flow_refer(struct flow *flow, enum flow_reference refers, uint64_t target)
{
	flow->refers = refers;
	flow->target = target;
}

// A transfer of control, by a distance from the instruction's own address.
static inline void flow_transfer(struct flow *flow, enum flow_kind kind, int64_t distance)
{
	flow->kind = kind;
	flow_refer(flow, REFERS_CODE, flow->address + distance);
}

static inline bool register_is_known(const struct flow_walk *walk, unsigned number)
{
	return walk->registers.known & BIT(number);
}

static inline void register_set(struct flow_walk *walk, unsigned number, uint64_t value)
{
	walk->registers.known |= BIT(number);
	walk->registers.values[number] = value;
}

static inline void register_forget(struct flow_walk *walk, unsigned number)
{
	walk->registers.known &= ~BIT(number);
}

// Refer to a register plus a distance, if the register's value is known.
static inline void flow_refer_through(struct flow *flow, enum flow_reference refers,
				      const struct flow_walk *walk, unsigned base, int64_t distance)
{
	flow->through_register = register_is_known(walk, base);
	if (flow->through_register)
		flow_refer(flow, refers, walk->registers.values[base] + distance);
}
