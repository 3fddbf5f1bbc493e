// The fields of a sample that few recordings have, in perf's words.
#include <ctype.h>
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/branches/branch.h"
#include "tools/script/printer.h"

void print_registers(struct buffer *out, enum arch arch, const struct event *event,
		     const struct sample *fields, bool of_user)
{
	struct sampled_registers registers = sample_registers(event, fields, of_user);
	if (!registers.abi)
		return;
	bool in_capitals = arch == ARCH_X86_64 || arch == ARCH_I386 || arch == ARCH_S390X;
	buffer_printf(out, " ABI:%" PRIu64 " ", registers.abi);
	for (size_t i = 0; i < registers.values.count && registers.mask;
	     i++, registers.mask &= registers.mask - 1) {
		struct span name = arch_register_name(arch, __builtin_ctzll(registers.mask));
		buffer_fill(out, ' ', 5 - MIN(name.size, 5));
		for (size_t at = 0; at < name.size; at++)
			buffer_put_byte(out, in_capitals ? toupper(name.data[at]) : name.data[at]);
		buffer_printf(out, ":0x%" PRIx64 " ", list_u64(&registers.values, i));
	}
}

static void print_branch_end(struct printer *printer, struct buffer *out, uint64_t fields,
			     uint64_t address)
{
	if (!(fields & (PRINT_BRSTACKSYM | PRINT_BRSTACKOFF | PRINT_DSO))) {
		text_address(out, address);
		return;
	}
	struct frame frame = printer_locate(printer, address);
	if (fields & PRINT_BRSTACK) {
		text_address(out, address);
	} else if (fields & PRINT_BRSTACKSYM) {
		printer->scratch.size = 0;
		place_texts_print(&printer->places, &printer->scratch, &frame,
				  PLACE_SYMBOL | PLACE_OFFSET);
		buffer_put_span(out, span_slice(buffer_span(&printer->scratch), 1, SIZE_MAX));
	} else {
		bool in_kernel = frame.object && frame.mode == MODE_KERNEL;
		text_address(out, frame.offset - (in_kernel ? frame.object->identity.start : 0));
	}
	if (fields & PRINT_DSO) {
		buffer_put_byte(out, '(');
		text_safe_string(out, frame.object ? frame.object->path : "[unknown]");
		buffer_put_byte(out, ')');
	}
}

void print_branches(struct printer *printer, struct buffer *out, uint64_t fields)
{
	bool by_symbol = !(fields & PRINT_BRSTACK) && fields & PRINT_BRSTACKSYM;
	const struct list *branches = &printer->sample->fields->branches;
	for (size_t i = 0; i < branches->count; i++) {
		struct branch branch = branch_at(branches, i);
		if (!by_symbol)
			buffer_put_byte(out, ' ');
		print_branch_end(printer, out, fields, branch.from);
		buffer_put_byte(out, '/');
		print_branch_end(printer, out, fields, branch.to);
		struct branch_flags outcome = branch_flags_decode(branch.flags);
		buffer_put_string(out, outcome.predicted      ? "/P"
				       : outcome.mispredicted ? "/M"
							      : "/-");
		buffer_put_string(out, outcome.in_transaction ? "/X" : "/-");
		buffer_put_string(out, outcome.aborted ? "/A/" : "/-/");
		text_unsigned(out, outcome.cycles);
		buffer_put_byte(out, '/');
		buffer_put_string(out, branch_type_name(outcome.type));
		buffer_put_byte(out, ' ');
	}
}

static void print_hex_dump(struct buffer *out, struct span bytes)
{
	enum {
		PER_LINE = 8
	};
	for (size_t at = 0; at < bytes.size; at += PER_LINE) {
		struct span line = span_slice(bytes, at, PER_LINE);
		buffer_printf(out, "%17s %04zx: ", at ? "" : "BPF output:", at);
		for (size_t i = 0; i < line.size; i++) {
			text_hex_padded(out, line.data[i], 2, '0');
			buffer_put_byte(out, ' ');
		}
		buffer_fill(out, ' ', 3 * (PER_LINE - line.size) + 1);
		for (size_t i = 0; i < line.size; i++)
			buffer_put_byte(out, isascii(line.data[i]) && isprint(line.data[i])
						     ? line.data[i]
						     : '.');
		buffer_fill(out, ' ', PER_LINE - line.size);
		buffer_put_byte(out, '\n');
	}
}

void print_bpf_output(struct printer *printer, struct buffer *out)
{
	const struct payload_types *types = &printer->script->payload_types;
	const struct event *event = printer->sample->event;
	struct span payload = printer->sample->fields->raw;
	if (payload_type_of(types, event, payload)) {
		buffer_put_byte(out, ' ');
		payload_print(out, types, event, payload);
		return;
	}
	buffer_put_byte(out, '\n');
	print_hex_dump(out, payload);
	struct span text = payload_as_text(payload);
	if (text.size) {
		buffer_printf(out, "%17s \"", "BPF string:");
		text_safe(out, text);
		buffer_put_string(out, "\"\n");
	}
}

void print_page_size(struct buffer *out, uint64_t size)
{
	const char *unit = "BKMG";
	for (; size >= 1024 && unit[1]; size /= 1024)
		unit++;
	if (size)
		buffer_printf(out, " %" PRIu64 "%c", size, *unit);
	else
		buffer_put_string(out, " N/A");
}
