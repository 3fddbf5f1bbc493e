// The instructions that `script` prints: the sampled one, and all those between the branches of a
// branch stack.
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/annotate/reference.h"
#include "samples/branches/runs.h"
#include "samples/traces/trace_stage.h"
#include "tools/script/printer.h"

enum {
	JUMP_TEXT_WIDTH = 30,
};

// The code from one place to the end of its function.
struct code_walk {
	struct object *object;
	const struct symbol *symbol; // NULL if the place is in no known function.
	uint64_t bias;		     // From an address in the object to the one at which it ran.
	struct flow_walk walk;
};

static struct code_walk find_code(const struct printer *printer, const struct frame *frame)
{
	struct code_walk from = {frame->object};
	uint64_t address;
	if (!frame->object || !object_address(frame->object, frame->offset, &address))
		return from;
	from.symbol = object_symbol(frame->object, address);
	from.bias = frame->ip - address;
	if (!from.symbol || from.symbol->size > LIMIT_FUNCTION_SIZE)
		return from;
	struct code code = function_code(printer->script->replay, frame->object, from.symbol);
	code.bytes = span_slice(code.bytes, address - code.address, UINT64_MAX);
	code.address = address;
	from.walk.code = code;
	return from;
}

static struct code_walk start_walk(struct printer *printer, const struct frame *frame)
{
	struct code_walk from = find_code(printer, frame);
	printer->places_without_code += frame->ip && !from.walk.code.bytes.size;
	return from;
}

// A trace has the instruction as it was at the time, and in code that has no functions too.
static struct code_walk traced_code(const struct printer *printer)
{
	const struct replayed_sample *sample = printer->sample;
	struct code_walk from = {sample->leaf.object, .walk.code = sample->traced->instruction};
	if (from.object)
		object_address(from.object, sample->leaf.offset, &from.walk.code.address);
	from.bias = sample->leaf.ip - from.walk.code.address;
	return from;
}

static void print_bytes(struct buffer *out, struct span bytes)
{
	buffer_put_string(out, "insn:");
	for (size_t i = 0; i < bytes.size; i++) {
		buffer_put_byte(out, ' ');
		text_hex_padded(out, bytes.data[i], 2, '0');
	}
}

static void print_text(struct printer *printer, struct buffer *out, const struct code_walk *from,
		       const struct flow *flow)
{
	const struct code *code = &from->walk.code;
	if (!printer->disassembler || printer->arch != code->arch ||
	    printer->thumb != code->thumb) {
		disassembler_guard(&printer->disassembler);
		printer->disassembler = NULL;
		printer->arch = code->arch;
		printer->thumb = code->thumb;
		AUTO(error_guard)
		struct pdata_error *error =
			disassembler_create(code, SYNTAX_ATT, &printer->disassembler);
		if (error) {
			printer->scratch.failed = true;
			return;
		}
	}
	struct flow as_run = *flow;
	as_run.address += from->bias;
	as_run.target += flow->refers == REFERS_CONSTANT ? 0 : from->bias;
	const char *target;
	if (from->object && object_masked(from->object, flow->address, flow->bytes.size, &target))
		disassemble_masked(printer->disassembler, &as_run, &printer->scratch);
	else
		disassemble(printer->disassembler, &as_run, &printer->scratch);
	buffer_put_span(out, buffer_span(&printer->scratch));
}

void print_instruction(struct printer *printer, struct buffer *out, uint64_t fields)
{
	const struct replayed_sample *sample = printer->sample;
	struct code_walk from = sample->traced && sample->traced->instruction.bytes.size
					? traced_code(printer)
					: start_walk(printer, &sample->leaf);
	struct flow flow = {0};
	bool is_known = flow_next(&from.walk, &flow);
	if (fields & PRINT_INSNLEN)
		buffer_printf(out, " ilen: %zu", flow.bytes.size);
	if (fields & PRINT_INSN && is_known) {
		buffer_put_byte(out, ' ');
		print_bytes(out, flow.bytes);
	}
	if (fields & PRINT_DISASM && is_known) {
		buffer_put_string(out, "\t\t");
		print_text(printer, out, &from, &flow);
	}
}

// The way through one sample's branch stack.
struct path {
	struct printer *printer;
	struct buffer *out;
	uint64_t fields;
	const struct symbol *symbol; // The last that was named.
	uint64_t cycles;	     // So far.
};

static void print_function(struct path *path, const struct code_walk *from)
{
	if (from->symbol == path->symbol)
		return;
	path->symbol = from->symbol;
	buffer_put_byte(path->out, '\t');
	text_safe_string(path->out, symbol_display_name(from->object, from->symbol));
	uint64_t offset = from->walk.code.address - from->symbol->address;
	if (offset)
		buffer_printf(path->out, "+%" PRIu64, offset);
	buffer_put_string(path->out, ":\n");
}

// `length` is that of the range that the branch ends, in instructions, or 0.
static void print_outcome(struct path *path, const struct branch *branch, unsigned length)
{
	struct branch_flags flags = branch_flags_decode(branch->flags);
	buffer_printf(path->out, "#%s%s%s%s", flags.predicted ? " PRED" : "",
		      flags.mispredicted ? " MISPRED" : "", flags.in_transaction ? " INTX" : "",
		      flags.aborted ? " ABORT" : "");
	if (!flags.cycles)
		return;
	path->cycles += flags.cycles;
	buffer_printf(path->out, " %u cycles [%" PRIu64 "]", flags.cycles, path->cycles);
	if (length)
		buffer_printf(path->out, " %.2f IPC",
			      (double)((float)length / (float)flags.cycles));
}

// `branch` is NULL unless the instruction took it.
static void print_step(struct path *path, const struct code_walk *from, const struct flow *flow,
		       const struct branch *branch, unsigned length)
{
	struct buffer *out = path->out;
	buffer_put_byte(out, '\t');
	text_hex_padded(out, flow->address + from->bias, 16, '0');
	buffer_put_byte(out, '\t');
	size_t start = out->size;
	if (path->fields & PRINT_BRSTACKDISASM) {
		print_text(path->printer, out, from, flow);
	} else {
		print_bytes(out, flow->bytes);
		buffer_put_byte(out, ' ');
	}
	if (branch)
		buffer_fill(out, ' ', JUMP_TEXT_WIDTH - MIN(out->size - start, JUMP_TEXT_WIDTH));
	if (path->fields & PRINT_BRSTACKINSNLEN)
		buffer_printf(out, "\tilen: %zu", flow->bytes.size);
	if (branch) {
		buffer_put_byte(out, '\t');
		print_outcome(path, branch, length);
	}
	buffer_put_byte(out, '\n');
}

static void print_range(struct path *path, uint64_t start, const struct branch *branch, bool whole)
{
	if (!start || !branch->from)
		return;
	struct frame frame = printer_locate(path->printer, start);
	struct code_walk from = start_walk(path->printer, &frame);
	if (!from.walk.code.bytes.size)
		return;
	if (branch->from - start >= from.walk.code.bytes.size) {
		buffer_printf(path->out, "\t... %" PRIx64 "-%" PRIx64 " %s ...\n", start,
			      branch->from,
			      branch->from < start ? "runs backwards" : "crosses functions");
		return;
	}
	print_function(path, &from);
	unsigned length = 0;
	for (struct flow flow; flow_next(&from.walk, &flow);) {
		uint64_t ip = flow.address + from.bias;
		if (ip > branch->from)
			break;
		length += whole;
		print_step(path, &from, &flow, ip == branch->from ? branch : NULL, length);
		if (ip == branch->from)
			return;
	}
	buffer_put_string(path->out, "\tmismatch of LBR data and executable\n");
}

// The stack may have been frozen a few branches before the sample was taken.
static void print_last_range(struct path *path, uint64_t start, uint64_t end)
{
	struct frame frame = printer_locate(path->printer, start);
	struct code_walk from = start_walk(path->printer, &frame);
	if (!from.walk.code.bytes.size)
		return;
	print_function(path, &from);
	for (struct flow flow; flow_next(&from.walk, &flow);) {
		uint64_t ip = flow.address + from.bias;
		print_step(path, &from, &flow, NULL, 0);
		if (ip == end)
			return;
		if (flow.kind != FLOW_NEXT && (flow.kind != FLOW_BRANCH || end < ip))
			break;
	}
	buffer_put_string(path->out, "\t... not reaching sample ...\n");
}

void print_path(struct printer *printer, struct buffer *out, uint64_t fields)
{
	const struct sample *sample = printer->sample->fields;
	if (!sample->branches.count)
		return;
	struct path path = {printer, out, fields};
	bool has_ranges = event_has_ranges(printer->sample->event);
	buffer_put_byte(out, '\n');
	struct branch last = {0};
	for (size_t i = sample->branches.count; i--;) {
		struct branch branch = branch_at(&sample->branches, i);
		if (branch_flags_decode(branch.flags).wrong_path)
			continue;
		bool whole = has_ranges && last.to;
		print_range(&path, whole ? last.to : branch.from, &branch, whole);
		last = branch;
	}
	if (has_ranges && last.from != sample->ip && !branch_flags_decode(last.flags).aborted)
		print_last_range(&path, last.to, sample->ip);
}
