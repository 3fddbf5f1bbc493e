#include "samples/traces/exits.h"

enum {
	FAR_CALL = KIND_BRANCH | KIND_CALL,
	FAR_RETURN = KIND_BRANCH | KIND_RETURN,
};

// The opcode and the two bytes after it, first in the highest place.
static uint32_t x86_opcode(const struct code *code, struct span bytes)
{
	static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					   0x66, 0x67, 0xf0, 0xf2, 0xf3};
	size_t at = 0;
	while (at < bytes.size && (memchr(prefixes, bytes.data[at], sizeof(prefixes)) ||
				   (code->arch == ARCH_X86_64 && bytes.data[at] >> 4 == 4)))
		at++;
	uint32_t opcode = 0;
	for (size_t i = at; i < at + 3; i++)
		opcode = opcode << 8 | (i < bytes.size ? bytes.data[i] : 0);
	return opcode;
}

// The kind of a transfer to another segment or privilege, whose target the trace always tells.
static uint16_t x86_far_kind(uint32_t opcode, bool has_prefix)
{
	switch (opcode) {
	case 0x9a0000 ... 0x9affff:
		return FAR_CALL;
	case 0xea0000 ... 0xeaffff:
		return KIND_BRANCH;
	case 0xca0000 ... 0xcbffff:
		return FAR_RETURN;
	case 0xcc0000 ... 0xcdffff: // int3 and int
	case 0xf10000:		    // int1
		return FAR_CALL | KIND_INTERRUPT;
	case 0x0f01ca: // erets and eretu, or without a prefix clac
		return has_prefix ? FAR_RETURN | KIND_INTERRUPT : 0;
	case 0xcf0000: // iret
	case 0x0f01ec: // uiret
		return FAR_RETURN | KIND_INTERRUPT;
	case 0x0f0500: // syscall
	case 0x0f3400: // sysenter
		return FAR_CALL | KIND_SYSCALL;
	case 0x0f0700: // sysret
	case 0x0f3500: // sysexit
		return FAR_RETURN | KIND_SYSCALL;
	case 0x0f01c2 ... 0x0f01c3: // vmlaunch and vmresume
		return FAR_CALL | KIND_VM_ENTRY;
	case 0xff0000 ... 0xffffff:
		return (opcode >> 11 & 7) == 3 ? FAR_CALL : 0;
	default:
		return 0;
	}
}

static struct exit exit_of_flow(const struct flow *flow)
{
	bool is_direct = flow->refers == REFERS_CODE;
	struct exit exit = {is_direct ? EXIT_DIRECT : EXIT_INDIRECT, KIND_BRANCH,
			    is_direct ? flow->target : 0, .ends_block = true};
	switch (flow->kind) {
	case FLOW_JUMP:
		break;
	case FLOW_CALL:
		exit.kind |= KIND_CALL;
		exit.is_near_call = true;
		break;
	case FLOW_BRANCH:
		exit.kind |= KIND_CONDITIONAL;
		exit.type = EXIT_CONDITIONAL;
		break;
	case FLOW_RETURN:
		exit.kind |= KIND_RETURN;
		exit.type = EXIT_RETURN;
		break;
	default:
		return (struct exit){.ends_block = flow->kind == FLOW_TRAP};
	}
	return exit;
}

size_t exit_of_instruction(const struct code *code, struct exit *ret)
{
	const uint32_t xbegin = 0xc7f8;
	struct flow_walk walk = {.code = *code};
	struct flow flow;
	if (!flow_next(&walk, &flow) || flow.kind == FLOW_INVALID)
		return 0;
	*ret = exit_of_flow(&flow);
	if (code->arch != ARCH_X86_64 && code->arch != ARCH_I386)
		return flow.bytes.size;

	uint32_t opcode = x86_opcode(code, flow.bytes);
	uint16_t far_kind = x86_far_kind(opcode, flow.bytes.data[0] != opcode >> 16);
	if (far_kind)
		*ret = (struct exit){EXIT_INDIRECT, far_kind, .ends_block = true};
	else if (opcode >> 8 == xbegin) // An abort is traced as an interrupt is.
		*ret = (struct exit){0};
	return flow.bytes.size;
}
