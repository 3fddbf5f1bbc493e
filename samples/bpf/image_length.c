#include "samples/bpf/image_length.h"

enum {
	X86_INT3 = 0xcc,
};

// Zeros are an instruction on x86, but one that no JIT emits.
static bool is_filler(const struct flow *flow)
{
	static const uint8_t zeros[2];
	return flow->kind == FLOW_TRAP || flow->kind == FLOW_INVALID ||
	       span_equal(flow->bytes, span_of(zeros, sizeof(zeros)));
}

// On arm64 a trampoline calls its target by putting its own next address in the link register,
// and then returning.
static bool leads_on(enum arch arch, const struct flow *flow)
{
	return flow->refers == REFERS_CODE || (arch == ARCH_ARM64 && flow->refers == REFERS_DATA);
}

// On x86 the kernel puts a trap behind a return or an indirect jump, against speculation.
static bool trap_may_follow(enum arch arch, const struct flow *flow)
{
	return arch == ARCH_X86_64 && flow_stops(flow->kind) && flow->refers != REFERS_CODE;
}

size_t image_length(struct code code)
{
	struct flow_walk walk = {.code = code};
	uint64_t furthest = 0; // The highest offset that is known to be reached.
	bool reached = true;
	for (struct flow flow; flow_next(&walk, &flow);) {
		uint64_t offset = flow.address - code.address, end = offset + flow.bytes.size;
		// What lies between the branches of a dispatcher is padding.
		reached = reached || offset == furthest || !is_filler(&flow);
		if (!reached)
			continue;
		if (is_filler(&flow))
			return 0;
		if (flow.kind != FLOW_CALL && leads_on(code.arch, &flow) &&
		    flow.target - code.address < code.bytes.size)
			furthest = MAX(furthest, flow.target - code.address);
		reached = !flow_stops(flow.kind);
		if (!reached && end > furthest)
			return end + (trap_may_follow(code.arch, &flow) && end < code.bytes.size &&
				      code.bytes.data[end] == X86_INT3);
	}
	return 0;
}

uint64_t jump_target(struct code code)
{
	struct flow_walk walk = {.code = code};
	struct flow flow;
	return flow_next(&walk, &flow) && flow.refers == REFERS_CODE ? flow.target : 0;
}
