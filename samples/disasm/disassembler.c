#include "samples/disasm/disassembler.h"

#include <inttypes.h>

#include "samples/disasm/text/printers.h"

enum {
	X86_FWAIT = 0x9b
};

struct disassembler {
	enum arch arch;
	enum byte_order order;
	enum syntax syntax;
	bool is_x86, is_thumb;
	struct capstone *capstone; // NULL where Zydis serves, or nothing does.
};

struct pdata_error *disassembler_create(const struct code *code, enum syntax syntax,
					struct disassembler **ret)
{
	AUTO(disassembler_guard) struct disassembler *disassembler = malloc(sizeof(*disassembler));
	if (!disassembler)
		return error_no_memory();
	*disassembler = (struct disassembler){
		.arch = code->arch,
		.order = code_order(code),
		.syntax = syntax,
		.is_x86 = code->arch == ARCH_X86_64 || code->arch == ARCH_I386,
		.is_thumb = code->arch == ARCH_ARM && code->thumb,
	};
	if (!disassembler->is_x86 || !HAVE_ZYDIS)
		TRY(capstone_create(code, syntax, &disassembler->capstone));
	*ret = HAND_OVER(disassembler);
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (disassembler->capstone)
		capstone_destroy(disassembler->capstone);
	free(disassembler);
}

const char *disassembler_lacks(const struct disassembler *disassembler)
{
	if (disassembler->capstone || (disassembler->is_x86 && HAVE_ZYDIS))
		return NULL;
	return disassembler->arch == ARCH_RISCV64 ? "capstone 5" : "capstone";
}

static bool print(struct disassembler *disassembler, const struct flow *flow, struct buffer *text)
{
	if (disassembler->is_x86 &&
	    zydis_print(disassembler->arch, disassembler->syntax, flow, text))
		return true;
	if (disassembler->arch == ARCH_ARM64 && arm64_print(flow, text))
		return true;
	return disassembler->capstone && capstone_print(disassembler->capstone, flow, text);
}

// The libraries see two instructions where assemblers write one: fwait and fnstcw are fstcw.
static bool print_waiting(struct disassembler *disassembler, struct flow flow, struct buffer *text)
{
	flow.address++;
	flow.bytes = span_slice(flow.bytes, 1, UINT64_MAX);
	if (!print(disassembler, &flow, text))
		return false;
	if (span_starts_with(buffer_span(text), span_of_string("fn"))) {
		buffer_drop_front(text, 1);
		text->data[0] = 'f';
	}
	return true;
}

static void print_bytes(const struct disassembler *disassembler, const struct flow *flow,
			struct buffer *text)
{
	// A wide Thumb instruction is two halves, the high one first.
	if (disassembler->is_thumb && flow->bytes.size == 4 && flow->kind != FLOW_LITERAL) {
		buffer_printf(text, ".inst.w 0x%04x%04x", load_u16(flow->bytes.data, ORDER_LITTLE),
			      load_u16(flow->bytes.data + 2, ORDER_LITTLE));
		return;
	}
	if (!disassembler->is_x86 && flow->bytes.size == 4) {
		buffer_printf(text, "%s 0x%08" PRIx32,
			      flow->kind == FLOW_LITERAL ? ".word" : ".inst",
			      load_u32(flow->bytes.data, disassembler->order));
		return;
	}
	for (size_t i = 0; i < flow->bytes.size; i++)
		buffer_printf(text, "%s0x%02x", i ? "," : ".byte ", flow->bytes.data[i]);
}

size_t last_operand_offset(struct span text)
{
	size_t offset = text.size;
	while (offset && text.data[offset - 1] != ' ' && text.data[offset - 1] != ',')
		offset--;
	return offset;
}

bool disassemble(struct disassembler *disassembler, const struct flow *flow, struct buffer *text)
{
	text->size = 0;
	bool waits = disassembler->is_x86 && flow->bytes.size > 1 && *flow->bytes.data == X86_FWAIT;
	bool known = flow->kind != FLOW_INVALID && flow->kind != FLOW_LITERAL &&
		     (waits ? print_waiting(disassembler, *flow, text)
			    : print(disassembler, flow, text));
	if (!known) {
		print_bytes(disassembler, flow, text);
		return flow->kind == FLOW_LITERAL;
	}
	// The libraries spell a target in many ways, and some as a distance.
	size_t target_at = last_operand_offset(buffer_span(text));
	if (flow_is_direct(flow) && target_at) {
		text->size = target_at;
		buffer_printf(text, "0x%" PRIx64, flow->target);
	}
	return true;
}
