#include "samples/disasm/text/printers.h"

#if HAVE_CAPSTONE

#include <capstone/capstone.h>

// Capstone 6 renamed these.
#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#define CS_ARCH_SYSTEMZ CS_ARCH_SYSZ
#define CS_MODE_RISCV_C CS_MODE_RISCVC
#endif

struct capstone {
	csh handle;
	cs_insn *instruction;
};

static cs_err open_handle(const struct code *code, csh *handle)
{
	cs_mode order = code_order(code) == ORDER_BIG ? CS_MODE_BIG_ENDIAN : CS_MODE_LITTLE_ENDIAN;
	switch (code->arch) {
	case ARCH_X86_64:
		return cs_open(CS_ARCH_X86, CS_MODE_64, handle);
	case ARCH_I386:
		return cs_open(CS_ARCH_X86, CS_MODE_32, handle);
	case ARCH_ARM64:
		return cs_open(CS_ARCH_AARCH64, order, handle);
	case ARCH_ARM:
		return cs_open(CS_ARCH_ARM, code->thumb ? CS_MODE_THUMB : CS_MODE_ARM, handle);
	case ARCH_S390X:
		return cs_open(CS_ARCH_SYSTEMZ, order, handle);
	case ARCH_PPC64:
		return cs_open(CS_ARCH_PPC, CS_MODE_64 | order, handle);
#if CS_API_MAJOR >= 5
	case ARCH_RISCV64:
		return cs_open(CS_ARCH_RISCV, CS_MODE_RISCV64 | CS_MODE_RISCV_C, handle);
#endif
	default:
		return CS_ERR_ARCH;
	}
}

DEFINE_GUARD(capstone_guard, struct capstone, capstone_destroy)

struct pdata_error *capstone_create(const struct code *code, enum syntax syntax,
				    struct capstone **ret)
{
	*ret = NULL;
	AUTO(capstone_guard) struct capstone *capstone = calloc(1, sizeof(*capstone));
	cs_err status = capstone ? open_handle(code, &capstone->handle) : CS_ERR_MEM;
	if (status != CS_ERR_OK)
		return status == CS_ERR_MEM ? error_no_memory() : NULL;

	if ((code->arch == ARCH_X86_64 || code->arch == ARCH_I386) && syntax == SYNTAX_ATT)
		cs_option(capstone->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	capstone->instruction = cs_malloc(capstone->handle);
	if (!capstone->instruction)
		return error_no_memory();
	*ret = HAND_OVER(capstone);
	return NULL;
}

void capstone_destroy(struct capstone *capstone)
{
	if (capstone->instruction)
		cs_free(capstone->instruction, 1);
	if (capstone->handle)
		cs_close(&capstone->handle);
	free(capstone);
}

bool capstone_print(struct capstone *capstone, const struct flow *flow, struct buffer *out)
{
	const uint8_t *bytes = flow->bytes.data;
	size_t left = flow->bytes.size;
	uint64_t address = flow->address;
	if (!cs_disasm_iter(capstone->handle, &bytes, &left, &address, capstone->instruction) ||
	    left)
		return false;

	const char *operands = capstone->instruction->op_str;
	operands += strspn(operands, " ");
	buffer_printf(out, "%s%s%s", capstone->instruction->mnemonic, *operands ? " " : "",
		      operands);
	return true;
}

#else

struct pdata_error *capstone_create(const struct code *code, enum syntax syntax,
				    struct capstone **ret)
{
	*ret = NULL;
	return NULL;
}

void capstone_destroy(struct capstone *capstone)
{
}

bool capstone_print(struct capstone *capstone, const struct flow *flow, struct buffer *out)
{
	return false;
}

#endif
