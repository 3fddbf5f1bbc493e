// To find where an x86 instruction's zeroed numbers come in its text, they are first filled with a
// marker. On the other architectures, and in a jump, the address is the last number.
#include "samples/disasm/disassembler.h"

enum {
	MARKER = 0x5a,
	SHORTEST_ADDRESS = 4,
	LONGEST_INSTRUCTION = 16,
};

static const char marked_number[] = "0x5a5a5a5a";

static void mark(uint8_t *bytes, struct flow_number number)
{
	if (number.size >= SHORTEST_ADDRESS && !number.value)
		memset(bytes + number.offset, MARKER, number.size);
}

// Where the last number before any shift starts, or else the end.
static const char *last_number(const char *text)
{
	const char *end = strstr(text, ", lsl") ?: text + strlen(text), *last = end;
	for (const char *each = text + 1; each < end; each++)
		if (*each >= '0' && *each <= '9' && strchr(" #$-", each[-1]))
			last = each;
	return last;
}

// Append the text up to the number and a mask for it, and give what follows.
static const char *put_masked(struct buffer *out, const char *text, const char *number)
{
	buffer_put(out, text, number - text);
	buffer_put_string(out, *number ? "<masked>" : " <masked>");
	return number + strspn(number, "0123456789abcdefx");
}

bool disassemble_masked(struct disassembler *disassembler, const struct flow *flow,
			struct buffer *text)
{
	uint8_t bytes[LONGEST_INSTRUCTION] = {0};
	struct flow marked = *flow;
	marked.bytes = span_of(bytes, MIN(flow->bytes.size, sizeof(bytes)));
	memcpy(bytes, flow->bytes.data, marked.bytes.size);
	mark(bytes, flow->displacement);
	mark(bytes, flow->immediate);

	AUTO(buffer_deinit) struct buffer whole = {0};
	if (!disassemble(disassembler, &marked, &whole) || whole.failed)
		return disassemble(disassembler, flow, text);

	text->size = 0;
	const char *rest = buffer_string(&whole);
	if (!strstr(rest, marked_number))
		rest = put_masked(text, rest, last_number(rest));
	for (const char *number; (number = strstr(rest, marked_number));)
		rest = put_masked(text, rest, number);
	buffer_put_string(text, rest);
	return true;
}
