#include "samples/memory/data_source.h"

enum {
	OUTCOMES = OUTCOME_HIT | OUTCOME_MISS,
	LEVEL_NUMBER_NOT_TOLD = 15,
};

// What a bit or a number is called by perf, and in plain words. Either may be NULL.
struct name {
	const char *perf, *plain;
};

typedef struct name name_table[16];

static const name_table operations = {
	{"N/A"}, {"LOAD", "load"}, {"STORE", "store"}, {"PFETCH", "prefetch"}, {"EXEC", "execute"},
};

static const name_table outcomes = {{0}, {" hit", "hit"}, {" miss", "miss"}};

static const name_table levels = {
	{"N/A"},
	[3] = {"L1", "L1"},
	{"LFB/MAB", "LFB"},
	{"L2", "L2"},
	{"L3", "L3"},
	{"Local RAM", "local RAM"},
	{"Remote RAM (1 hop)", "remote RAM (1 hop)"},
	{"Remote RAM (2 hops)", "remote RAM (2 hops)"},
	{"Remote Cache (1 hop)", "remote cache (1 hop)"},
	{"Remote Cache (2 hops)", "remote cache (2 hops)"},
	{"I/O", "I/O"},
	{"Uncached", "uncached"},
};

static const name_table level_numbers = {
	[1] = {"L1", "L1"},
	{"L2", "L2"},
	{"L3", "L3"},
	{"L4", "L4"},
	{"L2 MHB", "L2 miss buffer"},
	{"Memory-side Cache", "memory-side cache"},
	{"L0", "L0"},
	{"Uncached", "uncached"},
	{"CXL", "CXL"},
	{"I/O", "I/O"},
	{"Any cache", "any cache"},
	{"LFB/MAB", "LFB"},
	{"RAM", "RAM"},
	{"PMEM", "PMEM"},
	{"N/A"},
};

static const name_table remoteness = {{"Remote ", "remote"}};

static const name_table hops = {
	[1] = {"core, same node ", "core"},
	{"node, same socket ", "node"},
	{"socket, same board ", "socket"},
	{"board ", "board"},
};

static const name_table snoops = {
	{"N/A"},	  {"None", "none"},	    {"Hit", "hit"},
	{"Miss", "miss"}, {"HitM", "hit modified"}, {"Fwd", "forward"},
	{"Peer", "peer"},
};

static const name_table locks = {{"N/A"}, {"Yes", "locked"}};

static const name_table tlbs = {
	{"N/A"}, [3] = {"L1", "L1"}, {"L2", "L2"}, {"Walker", "walker"}, {"Fault", "fault"},
};

static const name_table blockers = {{0}, {"Data", "data"}, {"Addr", "address"}};

static unsigned bits_at(uint64_t word, unsigned shift, unsigned width)
{
	return word >> shift & (BIT(width) - 1);
}

struct data_source data_source_decode(uint64_t word)
{
	return (struct data_source){
		.operation = bits_at(word, 0, 5),
		.levels = bits_at(word, 5, 14),
		.snoop = bits_at(word, 19, 5) | bits_at(word, 38, 2) << 5,
		.lock = bits_at(word, 24, 2),
		.tlb = bits_at(word, 26, 7),
		.level_number = bits_at(word, 33, 4),
		.is_remote = bits_at(word, 37, 1),
		.blocked = bits_at(word, 40, 3),
		.hops = bits_at(word, 43, 3),
	};
}

uint64_t data_source_encode(const struct data_source *source)
{
	uint64_t snoop = source->snoop;
	return source->operation | source->levels << 5 | (snoop & 31) << 19 | (snoop >> 5) << 38 |
	       source->lock << 24 | (uint64_t)source->tlb << 26 |
	       (uint64_t)source->level_number << 33 | (uint64_t)source->is_remote << 37 |
	       (uint64_t)source->blocked << 40 | (uint64_t)source->hops << 43;
}

// Append perf's names for the set bits to a phrase that began at `start`.
static void add_names(struct buffer *out, size_t start, const char *separator, unsigned bits,
		      const name_table names)
{
	for (; bits; names++, bits >>= 1)
		if (bits & 1 && names->perf)
			buffer_printf(out, "%s%s", out->size > start ? separator : "", names->perf);
}

static void end_phrase(struct buffer *out, size_t start, unsigned outcome)
{
	if (out->size == start)
		buffer_put_string(out, "N/A");
	add_names(out, start, "", outcome & OUTCOMES, outcomes);
}

static void put_phrase(struct buffer *out, unsigned bits, const name_table names, unsigned outcome)
{
	size_t start = out->size;
	add_names(out, start, " or ", bits, names);
	end_phrase(out, start, outcome);
}

static void put_lowest(struct buffer *out, unsigned bits, const name_table names)
{
	buffer_put_string(out, bits ? names[__builtin_ctz(bits)].perf : "No");
}

static void put_distance(struct buffer *out, const struct data_source *source)
{
	add_names(out, 0, "", source->is_remote, remoteness);
	add_names(out, 0, "", BIT(source->hops), hops);
}

void data_source_operation(struct buffer *out, const struct data_source *source)
{
	put_lowest(out, source->operation, operations);
}

void data_source_level(struct buffer *out, const struct data_source *source)
{
	unsigned outcome = source->levels & OUTCOME_HIT ?: source->levels & OUTCOME_MISS;
	unsigned named = source->levels & ~(NOT_TOLD | OUTCOMES);
	if (source->level_number && source->level_number != LEVEL_NUMBER_NOT_TOLD) {
		put_distance(out, source);
		put_phrase(out, BIT(source->level_number), level_numbers, outcome);
	} else {
		put_phrase(out, named, levels, named ? outcome : 0);
	}
}

void data_source_snoop(struct buffer *out, const struct data_source *source)
{
	put_phrase(out, source->snoop, snoops, 0);
}

void data_source_tlb(struct buffer *out, const struct data_source *source)
{
	put_phrase(out, source->tlb, tlbs, source->tlb);
}

void data_source_lock(struct buffer *out, const struct data_source *source)
{
	put_lowest(out, source->lock, locks);
}

void data_source_blocked(struct buffer *out, const struct data_source *source)
{
	size_t start = out->size;
	add_names(out, start, " ", source->blocked, blockers);
	end_phrase(out, start, 0);
}

static void put_both_levels(struct buffer *out, const struct data_source *source)
{
	put_distance(out, source);
	size_t start = out->size;
	add_names(out, start, " or ", source->hops ? 0 : source->levels, levels);
	add_names(out, start, " or ", BIT(source->level_number), level_numbers);
	end_phrase(out, start, source->levels);
}

void data_source_parts(struct buffer *out, const struct data_source *source)
{
	static const struct {
		const char *title;
		data_source_printer *print;
	} parts[] = {
		{"|OP ", data_source_operation}, {"|LVL ", put_both_levels},
		{"|SNP ", data_source_snoop},	 {"|TLB ", data_source_tlb},
		{"|LCK ", data_source_lock},	 {"|BLK  ", data_source_blocked},
	};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		buffer_put_string(out, parts[i].title);
		parts[i].print(out, source);
	}
}

void data_source_words(struct buffer *out, const struct data_source *source)
{
	const struct {
		const char *title;
		const struct name *names;
		unsigned bits;
	} parts[] = {
		{"", operations, source->operation},
		{"level ", levels, source->levels},
		{"source ", level_numbers, BIT(source->level_number)},
		{"", outcomes, source->levels},
		{"", remoteness, source->is_remote},
		{"other ", hops, BIT(source->hops)},
		{"snoop ", snoops, source->snoop & 0x1f},
		{"snoop ", snoops, source->snoop & ~0x1fU},
		{"", locks, source->lock},
		{"TLB ", tlbs, source->tlb},
		{"TLB ", outcomes, source->tlb},
		{"blocked by ", blockers, source->blocked},
	};
	size_t start = out->size;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t before = out->size;
		const struct name *name = parts[i].names;
		for (unsigned bits = parts[i].bits; bits; name++, bits >>= 1) {
			if (!(bits & 1) || !name->plain)
				continue;
			if (out->size > before)
				buffer_put_string(out, " or ");
			else
				buffer_printf(out, "%s%s", before > start ? ", " : "",
					      parts[i].title);
			buffer_put_string(out, name->plain);
		}
	}
	if (out->size == start)
		buffer_put_string(out, "unknown");
}
