#include "samples/query/naming.h"

static const char UNKNOWN[] = "[unknown]";

bool location_address(const struct location *location, uint64_t *ret)
{
	return location->object &&
	       object_address(location->object, location->offset - location->is_return, ret);
}

const struct symbol *location_symbol(const struct location *location)
{
	uint64_t address;
	if (location->symbol || !location_address(location, &address))
		return location->symbol;
	const struct symbol *symbol = object_symbol(location->object, address);
	// A signal's trampoline is returned to without having called anything.
	return symbol || !location->is_return ? symbol
					      : object_symbol(location->object, address + 1);
}

bool location_stands_for(const struct location *sampled, const struct location *first_of_chain)
{
	if (sampled->object != first_of_chain->object)
		return false;
	if (!sampled->object)
		return sampled->mode == first_of_chain->mode;
	return sampled->offset == first_of_chain->offset ||
	       location_symbol(sampled) == location_symbol(first_of_chain);
}

bool frame_stands_for(const struct frame *sampled, const struct frame *first_of_chain)
{
	struct location leaf = frame_location(sampled), first = frame_location(first_of_chain);
	return location_stands_for(&leaf, &first);
}

const char *code_kind_word(enum code_kind kind)
{
	static const char *const words[] = {
		[CODE_USER] = "user",
		[CODE_KERNEL] = "kernel",
		[CODE_JIT] = "jit",
		[CODE_BPF] = "bpf",
	};
	return words[kind];
}

static enum code_kind code_kind_of(const struct object *object, enum cpu_mode mode)
{
	if (object && object->identity.kind == OBJECT_BPF)
		return CODE_BPF;
	if (object && object->identity.kind == OBJECT_JIT)
		return CODE_JIT;
	return mode == MODE_USER || mode == MODE_GUEST_USER ? CODE_USER : CODE_KERNEL;
}

struct code_lookup code_look_up(const struct location *location, unsigned detail)
{
	struct code_lookup lookup = {*location, location->offset};
	lookup.location.symbol = location_symbol(location);
	uint64_t address;
	if (!detail || !location_address(location, &address))
		return lookup;
	lookup.address = address + location->is_return;
	bool has_inlines = detail & NAMING_INLINES && lookup.location.symbol;
	if (has_inlines || detail & NAMING_LINES)
		lookup.source_count = object_frames(location->object, address, &lookup.sources);
	if (has_inlines && lookup.source_count)
		lookup.inlined_count = lookup.source_count - 1;
	return lookup;
}

struct frame_name code_name(const struct code_lookup *lookup, size_t level)
{
	struct object *object = lookup->location.object;
	struct frame_name name = {
		.dso = object ? object->name : UNKNOWN,
		.path = object ? object->path : UNKNOWN,
		.kind = code_kind_of(object, lookup->location.mode),
		.inlined = level < lookup->inlined_count,
		.address = lookup->address,
		.object = object,
		.symbol = lookup->location.symbol,
	};
	if (lookup->source_count) {
		name.file = lookup->sources[level].file;
		name.line = lookup->sources[level].line;
	}
	if (name.inlined) {
		name.system_name = lookup->sources[level].function;
		if (name.system_name)
			name.function = object_display_name(object, name.system_name);
	} else if (name.symbol) {
		name.system_name = name.symbol->name;
		name.function = symbol_display_name(object, name.symbol);
	}
	return name;
}

// The length of "operator<<" or the like, whose angle brackets are no brackets; or 0.
static size_t operator_length(const char *text)
{
	size_t length = strlen("operator");
	return strncmp(text, "operator", length) == 0 ? length + strspn(text + length, "<>=-") : 0;
}

void name_shorten(const char *name, struct buffer *out)
{
	size_t start = out->size, depth = 0;
	bool is_kept = false; // Rust's "<T as Trait>::f" would be left with no name at all.
	for (const char *at = name; *at;) {
		size_t length = operator_length(at) ?: at[0] == '-' && at[1] == '>' ? 2 : 1;
		if (*at == '<' && at == name)
			is_kept = true;
		else if (*at == '<' && !depth++)
			buffer_put_string(out, "<...");
		else if (*at == '>' && depth)
			depth--;
		else if (*at == '>')
			is_kept = false;
		if (!depth)
			buffer_put(out, at, length);
		at += length;
	}
	if (depth || is_kept) {
		out->size = start;
		buffer_put_string(out, name);
	}
}
