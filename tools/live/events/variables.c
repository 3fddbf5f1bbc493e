#include "tools/live/events/variables.h"

#if HAVE_DW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>

#include "readers/file.h"
#include "tools/live/events/functions.h"
#include "tools/live/events/scanner.h"

enum {
	LIMIT_BLOCK_NESTING = 64,
};

struct variables {
	int fd;
	Dwarf *dwarf;
	Dwarf_CFI *frames; // NULL if the file has no .eh_frame.
	Dwarf_Die function;
	Dwarf_Addr address; // Of the probe.
	bool uses_frame;
};

// A value: what `base` fetches, or the memory at an offset from that.
struct value {
	struct buffer base;
	bool in_memory;
	int64_t offset;
	Dwarf_Die type; // Without its typedefs and qualifiers.
};

static void value_deinit(struct value *value)
{
	buffer_deinit(&value->base);
}

static int match_function(Dwarf_Die *function, void *context)
{
	struct variables *variables = context;
	if (dwarf_haspc(function, variables->address) != 1)
		return DWARF_CB_OK;
	variables->function = *function;
	return DWARF_CB_ABORT;
}

// Not every compiler writes the index of addresses, so each unit is asked.
static bool find_function(struct variables *variables)
{
	Dwarf_Die root;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(variables->dwarf, unit, &unit, NULL, NULL, &root, NULL);)
		if (dwarf_haspc(&root, variables->address) == 1 &&
		    dwarf_getfuncs(&root, match_function, variables, 0) > 0)
			return true;
	return false;
}

struct pdata_error *variables_open(const struct probe *probe, struct variables **ret)
{
	AUTO(variables_guard) struct variables *variables = calloc(1, sizeof(*variables));
	if (!variables)
		return error_no_memory();
	variables->fd = -1;
	TRY(file_address_of_code(probe->path, probe->offset, &variables->address));
	TRY(file_open_regular(probe->path, &variables->fd, NULL));
	variables->dwarf = dwarf_begin(variables->fd, DWARF_C_READ);
	if (!variables->dwarf || !find_function(variables))
		return error_remedy(
			error_new(ERROR_USAGE, "%s has no DWARF for that function", probe->path),
			"Build it with -g and do not strip it, or give a register, as in NAME=%%di.");
	variables->frames = dwarf_getcfi_elf(dwarf_getelf(variables->dwarf));
	*ret = HAND_OVER(variables);
	return NULL;
}

void variables_close(struct variables *variables)
{
	dwarf_cfi_end(variables->frames);
	dwarf_end(variables->dwarf);
	fd_guard(&variables->fd);
	free(variables);
}

// By its number in DWARF. False for one that a probe cannot read.
static bool put_register(const struct variables *variables, uint64_t number, struct buffer *out)
{
	static const char *const x86[] = {"ax", "dx", "cx", "bx", "si", "di", "bp", "sp"};
	const Elf64_Ehdr *header = elf64_getehdr(dwarf_getelf(variables->dwarf));
	unsigned machine = header ? header->e_machine : EM_NONE;
	if (machine == EM_X86_64 && number < ARRAY_SIZE(x86))
		buffer_printf(out, "%%%s", x86[number]);
	else if ((machine == EM_X86_64 && number < 16) || (machine == EM_AARCH64 && number < 31))
		buffer_printf(out, "%%%c%" PRIu64, machine == EM_X86_64 ? 'r' : 'x', number);
	else if (machine == EM_AARCH64 && number == 31)
		buffer_put_string(out, "%sp");
	else
		return false;
	return true;
}

// A register, or the memory at an offset from one.
static bool take_operation(const struct variables *variables, const Dwarf_Op *op,
			   struct value *value)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return put_register(variables, op->atom - DW_OP_reg0, &value->base);
	value->in_memory = true;
	value->offset = (int64_t)(op->atom == DW_OP_bregx ? op->number2 : op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return put_register(variables, op->atom - DW_OP_breg0, &value->base);
	return op->atom == DW_OP_bregx && put_register(variables, op->number, &value->base);
}

// NULL unless one operation says where the thing is at the probe.
static const Dwarf_Op *only_operation(const struct variables *variables, Dwarf_Die *entry,
				      unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	return dwarf_attr(entry, name, &attribute) &&
			       dwarf_getlocation_addr(&attribute, variables->address, &ops, &count,
						      1) == 1 &&
			       count == 1
		       ? ops
		       : NULL;
}

static bool take_frame_base(struct variables *variables, struct value *value)
{
	const Dwarf_Op *base = only_operation(variables, &variables->function, DW_AT_frame_base);
	if (!base || base->atom != DW_OP_call_frame_cfa)
		return base && take_operation(variables, base, value);
	Dwarf_CFI *frames = variables->frames ?: dwarf_getcfi(variables->dwarf);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;
	return !dwarf_cfi_addrframe(frames, variables->address, &frame) &&
	       !dwarf_frame_cfa(frame, &ops, &count) && count == 1 &&
	       take_operation(variables, ops, value);
}

static bool take_location(struct variables *variables, Dwarf_Die *variable, struct value *value)
{
	const Dwarf_Op *op = only_operation(variables, variable, DW_AT_location);
	if (!op || op->atom != DW_OP_fbreg)
		return op && take_operation(variables, op, value);
	if (!take_frame_base(variables, value))
		return false;
	variables->uses_frame = value->in_memory = true;
	value->offset = (int64_t)((uint64_t)value->offset + op->number);
	return true;
}

static bool find_type(Dwarf_Die *entry, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;
	return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type) &&
	       dwarf_peel_type(&type, ret) == 0;
}

#define for_each_child(child, parent) \
	for (int end_ = dwarf_child((parent), &(child)); !end_; \
	     end_ = dwarf_siblingof(&(child), &(child)))

// A member of a type, or a variable of a function. That of an inner block hides the others.
static bool find_named(const struct variables *variables, Dwarf_Die *parent, struct span name,
		       unsigned depth, Dwarf_Die *ret)
{
	bool found = false;
	Dwarf_Die child;
	for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_lexical_block && depth < LIMIT_BLOCK_NESTING &&
		    dwarf_haspc(&child, variables->address) == 1 &&
		    find_named(variables, &child, name, depth + 1, ret))
			return true;
		bool is_data = tag == DW_TAG_formal_parameter || tag == DW_TAG_variable ||
			       tag == DW_TAG_member;
		if (is_data && span_is(name, dwarf_diename(&child) ?: "")) {
			*ret = child;
			found = true;
		}
	}
	return found;
}

// Go on to the memory that the value points at.
static struct pdata_error *follow_pointer(struct value *value)
{
	if (value->in_memory) {
		AUTO(buffer_deinit) struct buffer inner = value->base;
		value->base = (struct buffer){0};
		buffer_printf(&value->base, "%+" PRId64 "(%s)", value->offset,
			      buffer_string(&inner));
		TRY(buffer_check(&inner));
	}
	value->in_memory = true;
	value->offset = 0;
	return NULL;
}

static struct pdata_error *take_member(const struct variables *variables, struct span name,
				       bool through_pointer, struct value *value)
{
	if (through_pointer != (dwarf_tag(&value->type) == DW_TAG_pointer_type))
		return error_new(ERROR_USAGE, "write %s before %.*s", through_pointer ? "." : "->",
				 SPAN_ARGS(name));
	if (through_pointer)
		TRY(follow_pointer(value));
	Dwarf_Die member;
	if (!name.size || (through_pointer && !find_type(&value->type, &value->type)) ||
	    !find_named(variables, &value->type, name, 0, &member) ||
	    !find_type(&member, &value->type))
		return error_new(ERROR_USAGE, "there is no member '%.*s'", SPAN_ARGS(name));
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	if (!value->in_memory || dwarf_hasattr(&member, DW_AT_bit_size) ||
	    dwarf_hasattr(&member, DW_AT_declaration) ||
	    (dwarf_attr(&member, DW_AT_data_member_location, &attribute) &&
	     dwarf_formudata(&attribute, &offset)))
		return error_new(ERROR_USAGE, "%.*s has no address of its own", SPAN_ARGS(name));
	value->offset = (int64_t)((uint64_t)value->offset + offset);
	return NULL;
}

// As `perf probe` chooses: a signed integer in decimal, and the rest in hexadecimal.
static struct pdata_error *put_own_type(Dwarf_Die *type, struct buffer *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0, size = 0;
	int tag = dwarf_tag(type);
	bool is_scalar = tag == DW_TAG_base_type || tag == DW_TAG_pointer_type ||
			 tag == DW_TAG_reference_type || tag == DW_TAG_enumeration_type;
	if (!is_scalar || dwarf_aggregate_size(type, &size) || size > 8)
		return error_remedy(
			error_new(ERROR_USAGE, "this is no number or pointer"),
			"Name one of its members, or add :string to an array of characters.");
	dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
	buffer_printf(out, ":%c%u",
		      encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? 's' : 'x',
		      8 * (unsigned)size);
	return NULL;
}

// `label` is empty for the last name in the text.
static struct pdata_error *translate(struct variables *variables, struct span label,
				     const char *text, struct buffer *out)
{
	struct scanner scanner = {text, text};
	struct span name = scanner_until(&scanner, "-.:[");
	AUTO(value_deinit) struct value value = {0};
	Dwarf_Die variable;
	if (!find_named(variables, &variables->function, name, 0, &variable))
		return error_new(ERROR_USAGE, "%s has no variable %.*s there",
				 dwarf_diename(&variables->function) ?: "the function",
				 SPAN_ARGS(name));
	if (!take_location(variables, &variable, &value) || !find_type(&variable, &value.type))
		return error_remedy(
			error_new(ERROR_USAGE,
				  "%.*s is not in a general register or on the stack there",
				  SPAN_ARGS(name)),
			"Probe another place, or build with less optimisation.");
	for (bool arrow;
	     (arrow = scanner_accept(&scanner, "->")) || scanner_accept(&scanner, ".");) {
		name = scanner_until(&scanner, "-.:[");
		TRY(take_member(variables, name, arrow, &value));
	}
	const char *cast = scanner.at;
	if (*cast && *cast != ':')
		return error_new(ERROR_USAGE, "expected ->MEMBER, .MEMBER or :TYPE, not '%s'",
				 cast);
	if (strstr(cast, "string") && dwarf_tag(&value.type) == DW_TAG_pointer_type)
		TRY(follow_pointer(&value));

	buffer_printf(out, "%s%.*s=", out->size ? " " : "", SPAN_ARGS(label.size ? label : name));
	if (value.in_memory)
		buffer_printf(out, "%+" PRId64 "(%s)%s", value.offset, buffer_string(&value.base),
			      cast);
	else
		buffer_printf(out, "%s%s", buffer_string(&value.base), cast);
	TRY(buffer_check(&value.base));
	return *cast ? NULL : put_own_type(&value.type, out);
}

struct pdata_error *variables_translate(struct variables *variables, struct span argument,
					struct buffer *out)
{
	if (span_is(argument, "$params")) {
		Dwarf_Die child;
		for_each_child(child, &variables->function) {
			const char *name = dwarf_diename(&child);
			if (name && dwarf_tag(&child) == DW_TAG_formal_parameter)
				TRY(error_prefix(translate(variables, span_of(NULL, 0), name, out),
						 "%s", name));
		}
		return NULL;
	}
	AUTO_FREE char *text = strndup((const char *)argument.data, argument.size);
	if (!text)
		return error_no_memory();
	const char *equals = strchr(text, '=');
	return translate(variables, span_of(text, equals ? equals - text : 0),
			 equals ? equals + 1 : text, out);
}

bool variables_skip_prologue(struct variables *variables, struct probe *probe)
{
	Dwarf_Addr entry;
	AUTO_FREE Dwarf_Addr *ends = NULL;
	if (!variables->uses_frame || dwarf_entrypc(&variables->function, &entry) ||
	    entry != variables->address ||
	    dwarf_entry_breakpoints(&variables->function, &ends) < 1 || ends[0] <= entry)
		return false;
	probe->offset += ends[0] - entry;
	variables->address = ends[0];
	return true;
}

#else

struct pdata_error *variables_open(const struct probe *probe, struct variables **ret)
{
	return error_remedy(error_new(ERROR_UNSUPPORTED,
				      "this pdata was built without libdw, and knows no variables"),
			    "Give a register, as in NAME=%%di.");
}

void variables_close(struct variables *variables)
{
}

struct pdata_error *variables_translate(struct variables *variables, struct span argument,
					struct buffer *out)
{
	return NULL;
}

bool variables_skip_prologue(struct variables *variables, struct probe *probe)
{
	return false;
}

#endif
