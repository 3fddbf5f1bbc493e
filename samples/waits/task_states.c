#include "samples/waits/task_states.h"

#include <stdio.h>

static void add_letter(struct task_states *states, unsigned bit, char letter)
{
	states->letters[bit][0] = letter;
	states->known |= BIT(bit);
}

// The format lists them as { 0x00000001, "S" }.
static void read_entry(struct task_states *states, struct span text)
{
	char entry[32], *rest, letter;
	snprintf(entry, sizeof(entry), "%.*s", (int)MIN(text.size, sizeof(entry)), text.data);
	unsigned long long value = strtoull(entry, &rest, 0);
	if (value && value <= UINT32_MAX && !(value & (value - 1)) &&
	    sscanf(rest, " , \"%c", &letter) == 1 && (letter | ' ') >= 'a' && (letter | ' ') <= 'z')
		add_letter(states, __builtin_ctzll(value), letter);
}

void task_states_init(struct task_states *states, const struct trace_format *format)
{
	static const char since_4_14[] = "SDTtXZPI";
	*states = (struct task_states){0};
	struct span text = format->print_format;
	for (size_t i = 0; i < text.size; i++)
		if (text.data[i] == '{')
			read_entry(states, span_slice(text, i + 1, text.size - i - 1));
	if (states->known)
		return;
	for (unsigned bit = 0; since_4_14[bit]; bit++)
		add_letter(states, bit, since_4_14[bit]);
}

const char *task_state_name(const struct task_states *states, uint64_t value)
{
	uint32_t bits = value & states->known;
	if (!bits)
		return value ? "R+" : "R";
	// Older kernels tell an idle kernel thread as "D|N", and a stopped one may be "T|K".
	if (states->letters[31 - __builtin_clz(bits)][0] == 'N')
		return "I";
	return states->letters[__builtin_ctz(bits)];
}
