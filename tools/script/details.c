// The fields of a sample that few recordings have, in perf's words.
#include <ctype.h>
#include <inttypes.h>

#include "format/text/text.h"
#include "tools/script/printer.h"

static unsigned bits_at(uint64_t word, unsigned shift, unsigned width)
{
	return word >> shift & (BIT(width) - 1);
}

// Append the names of the set bits, the list ending in NULL, to a phrase that began at `start`.
static void add_alternatives(struct buffer *out, size_t start, unsigned bits,
			     const char *const *names)
{
	for (; *names; names++, bits >>= 1)
		if (bits & 1 && **names)
			buffer_printf(out, "%s%s", out->size > start ? " or " : "", *names);
}

static void end_phrase(struct buffer *out, size_t start, unsigned outcome)
{
	if (out->size == start)
		buffer_put_string(out, "N/A");
	if (outcome & BIT(1))
		buffer_put_string(out, " hit");
	if (outcome & BIT(2))
		buffer_put_string(out, " miss");
}

static void print_memory_level(struct buffer *out, uint64_t source)
{
	static const char *const levels[] = {"N/A",
					     "",
					     "",
					     "L1",
					     "LFB/MAB",
					     "L2",
					     "L3",
					     "Local RAM",
					     "Remote RAM (1 hop)",
					     "Remote RAM (2 hops)",
					     "Remote Cache (1 hop)",
					     "Remote Cache (2 hops)",
					     "I/O",
					     "Uncached",
					     NULL};
	static const char *const numbered[16] = {
		"",	"L1",	    "L2",  "L3",  "L4",	       "L2 MHB",  "Memory-side Cache",
		"L0",	"Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM", "N/A"};
	static const char *const hops[8] = {"",
					    "core, same node ",
					    "node, same socket ",
					    "socket, same board ",
					    "board ",
					    "",
					    "",
					    ""};

	buffer_put_string(out, "|LVL ");
	if (bits_at(source, 37, 1))
		buffer_put_string(out, "Remote ");
	buffer_put_string(out, hops[bits_at(source, 43, 3)]);
	size_t start = out->size;
	if (!bits_at(source, 43, 3))
		add_alternatives(out, start, bits_at(source, 5, 14), levels);
	add_alternatives(out, start, 1,
			 (const char *const[]){numbered[bits_at(source, 33, 4)], NULL});
	end_phrase(out, start, bits_at(source, 5, 3));
}

// The name of the lowest set bit that has one, or else the list's last.
static const char *first_of(unsigned bits, const char *const *names, size_t count)
{
	return names[MIN((size_t)__builtin_ctz(bits | BIT(count - 1)), count - 1)];
}

void print_data_source(struct buffer *out, uint64_t source)
{
	static const char *const operations[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC", "No"};
	static const char *const snoops[] = {"N/A",  "None", "Hit",  "Miss",
					     "HitM", "Fwd",  "Peer", NULL};
	static const char *const walks[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault", NULL};
	static const char *const locks[] = {"N/A", "Yes", "No"};

	buffer_printf(out, "%16" PRIx64 " |OP %s", source,
		      first_of(bits_at(source, 0, 5), operations, ARRAY_SIZE(operations)));
	print_memory_level(out, source);

	buffer_put_string(out, "|SNP ");
	size_t start = out->size;
	add_alternatives(out, start, bits_at(source, 19, 5) | bits_at(source, 38, 2) << 5, snoops);
	end_phrase(out, start, 0);

	buffer_put_string(out, "|TLB ");
	start = out->size;
	add_alternatives(out, start, bits_at(source, 26, 7), walks);
	end_phrase(out, start, bits_at(source, 26, 3));

	unsigned blocks = bits_at(source, 40, 3);
	buffer_printf(out, "|LCK %s|BLK %s%s%s",
		      first_of(bits_at(source, 24, 2), locks, ARRAY_SIZE(locks)),
		      blocks <= 1 ? " N/A" : "", blocks & 2 ? " Data" : "",
		      blocks & 4 ? " Addr" : "");
}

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

static void print_branch_end(struct printer *printer, struct buffer *out, uint32_t fields,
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

void print_branches(struct printer *printer, struct buffer *out, uint32_t fields)
{
	static const char *const types[16] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", ""};
	bool by_symbol = !(fields & PRINT_BRSTACK) && fields & PRINT_BRSTACKSYM;
	struct branch branch;
	struct list_items it = list_items(&printer->sample->fields->branches, branch_layout, NULL);
	while (list_next(&it, &branch)) {
		if (!by_symbol)
			buffer_put_byte(out, ' ');
		print_branch_end(printer, out, fields, branch.from);
		buffer_put_byte(out, '/');
		print_branch_end(printer, out, fields, branch.to);
		struct branch_outcome outcome = branch_outcome(&branch);
		buffer_put_string(out, outcome.predicted      ? "/P"
				       : outcome.mispredicted ? "/M"
							      : "/-");
		buffer_put_string(out, outcome.in_transaction ? "/X" : "/-");
		buffer_put_string(out, outcome.aborted ? "/A/" : "/-/");
		text_unsigned(out, outcome.cycles);
		buffer_put_byte(out, '/');
		buffer_put_string(out, types[outcome.type]);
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
