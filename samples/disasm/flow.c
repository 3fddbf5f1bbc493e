#include "samples/disasm/flow.h"

#include "samples/disasm/flow/decoders.h"

static void decode_unknown(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	cursor_u32(c);
	flow->kind = FLOW_INVALID;
}

static void (*const decoders[])(struct flow_walk *, struct cursor *, struct flow *) = {
	[ARCH_UNKNOWN] = decode_unknown,  [ARCH_X86_64] = flow_decode_x86,
	[ARCH_I386] = flow_decode_x86,	  [ARCH_ARM64] = flow_decode_arm64,
	[ARCH_ARM] = flow_decode_arm,	  [ARCH_S390X] = flow_decode_s390x,
	[ARCH_PPC64] = flow_decode_ppc64, [ARCH_RISCV64] = flow_decode_riscv64,
};

enum byte_order code_order(const struct code *code)
{
	if (code->arch == ARCH_PPC64)
		return code->order;
	return code->arch == ARCH_S390X ? ORDER_BIG : ORDER_LITTLE;
}

bool flow_next(struct flow_walk *walk, struct flow *ret)
{
	const struct code *code = &walk->code;
	struct span rest = span_slice(code->bytes, walk->offset, UINT64_MAX);
	if (!rest.size)
		return false;

	struct cursor c = cursor_over(rest, code_order(code));
	*ret = (struct flow){.address = code->address + walk->offset};
	decoders[code->arch](walk, &c, ret);
	if (c.overrun)
		*ret = (struct flow){.address = ret->address, .kind = FLOW_INVALID};
	ret->bytes = c.overrun ? rest : span_of(rest.data, cursor_offset(&c));
	if (arch_word_size(code->arch) == 4)
		ret->target = (uint32_t)ret->target;
	walk->offset += ret->bytes.size;
	return true;
}
