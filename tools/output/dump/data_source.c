// A sample's data_src in words.
#include "tools/output/dump/dumper.h"

// One part of the word. A mask has a name for each bit, a number one for each value.
struct part {
	const char *title;
	uint8_t shift, width;
	bool is_mask;
	const char *names[16];
};

static const struct part parts[] = {
	{"", 0, 5, true, {NULL, "load", "store", "prefetch", "execute"}},
	{"level ",
	 8,
	 11,
	 true,
	 {"L1", "LFB", "L2", "L3", "local RAM", "remote RAM (1 hop)", "remote RAM (2 hops)",
	  "remote cache (1 hop)", "remote cache (2 hops)", "I/O", "uncached"}},
	{"source ",
	 33,
	 4,
	 false,
	 {NULL, "L1", "L2", "L3", "L4", "L2 miss buffer", "memory-side cache", "L0", "uncached",
	  "CXL", "I/O", "any cache", "LFB", "RAM", "PMEM"}},
	{"", 6, 2, true, {"hit", "miss"}},
	{"", 37, 1, true, {"remote"}},
	{"other ", 43, 3, false, {NULL, "core", "node", "socket", "board"}},
	{"snoop ", 20, 4, true, {"none", "hit", "miss", "hit modified"}},
	{"snoop ", 38, 2, true, {"forward", "peer"}},
	{"", 25, 1, true, {"locked"}},
	{"TLB ", 29, 4, true, {"L1", "L2", "walker", "fault"}},
	{"TLB ", 27, 2, true, {"hit", "miss"}},
	{"blocked by ", 41, 2, true, {"data", "address"}},
};

static void put_part(struct buffer *out, size_t start, const struct part *part, unsigned value)
{
	bool any = false;
	for (unsigned i = 0; i < ARRAY_SIZE(part->names); i++) {
		if (!part->names[i] || !(part->is_mask ? value >> i & 1 : value == i))
			continue;
		buffer_put_string(out, any ? " or " : out->size > start ? ", " : "");
		buffer_put_string(out, any ? "" : part->title);
		buffer_put_string(out, part->names[i]);
		any = true;
	}
}

void data_source_words(struct buffer *out, uint64_t source)
{
	size_t start = out->size;
	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++)
		put_part(out, start, part, source >> part->shift & (BIT(part->width) - 1));
	if (out->size == start)
		buffer_put_string(out, "unknown");
}
