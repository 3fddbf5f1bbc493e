// LLVM's sample profile, counted as llvm-profgen counts it, since the compiler's thresholds are
// tuned to that. A line's count is the highest of its instructions'. A function's is the sum over
// its bytes. The lines of a function that ran are all listed, so that those at 0 are known as cold.
#include "readers/elf/symbols.h"
#include "samples/annotate/reference.h"
#include "samples/compilers/binary_profile.h"
#include "samples/compilers/line_tree.h"

enum {
	LINE_MASK = 0xffff, // A line before its function's first wraps around.
};

struct builder {
	struct binary_profile *profile;
	struct line_tree tree;
	bool is_flow_sensitive; // Built with -enable-fs-discriminator, which uses all the bits.
};

static void builder_deinit(struct builder *builder)
{
	line_tree_deinit(&builder->tree);
}

// A discriminator packs several numbers, each as a lone 1 bit for zero, or else in 7 or 14 bits.
static uint32_t take_number(uint32_t *packed)
{
	uint32_t bits = *packed;
	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	bool is_wide = bits & BIT(6);
	*packed >>= is_wide ? 14 : 7;
	return (bits >> 1 & 0x1f) | (is_wide ? bits >> 2 & 0xfe0 : 0);
}

// `copies` gets how many turns of a loop one run of the instruction stands for.
static struct line_key key_of_line(const struct builder *builder, const struct source_frame *frame,
				   uint32_t *copies)
{
	struct line_key key = {.line = (frame->line - frame->holder_line) & LINE_MASK};
	uint32_t packed = frame->discriminator;
	key.discriminator = builder->is_flow_sensitive ? packed : take_number(&packed);
	*copies = builder->is_flow_sensitive ? 1 : take_number(&packed) ?: 1;
	return key;
}

// Every source file has its own functions of these names, and the profile cannot tell them apart.
static bool is_ambiguous(const char *name)
{
	struct span text = span_of_string(name);
	return span_starts_with(text, span_of_string("__cxx_global_var_init")) ||
	       span_starts_with(text, span_of_string("__tls_init"));
}

static size_t named_frames(const struct builder *builder, uint64_t address,
			   const struct source_frame **ret)
{
	size_t depth = object_frames(builder->profile->object, address, ret);
	for (size_t i = 0; i < depth; i++)
		if (!(*ret)[i].holder || is_ambiguous((*ret)[i].holder))
			return 0;
	return depth;
}

// Count `runs` of the instruction at an address, and give its line's node, or NO_NODE.
static struct pdata_error *count_instruction(struct builder *builder, uint64_t address,
					     uint32_t size, uint64_t runs, uint32_t *ret)
{
	*ret = NO_NODE;
	struct line_tree *tree = &builder->tree;
	const struct source_frame *frames;
	size_t depth = named_frames(builder, address, &frames);
	if (!depth)
		return NULL;
	struct line_key key = {.parent = NO_NODE};
	uint32_t copies = 1;
	while (depth--) {
		uint32_t function;
		key.kind = NODE_FUNCTION;
		TRY(line_tree_name(tree, frames[depth].holder, &key.name));
		TRY(line_tree_node(tree, key, &function));
		tree->nodes.items[function].count += runs * size;
		key = key_of_line(builder, &frames[depth], &copies);
		key.parent = function;
	}
	TRY(line_tree_node(tree, key, ret));
	struct line_node *line = &tree->nodes.items[*ret];
	line->count = MAX(line->count, runs * copies);
	return NULL;
}

static struct pdata_error *count_function(void *context, const struct symbol *function,
					  const struct function_runs *runs)
{
	struct builder *builder = context;
	if (!runs->instructions.count && function->size <= LIMIT_FUNCTION_SIZE)
		return binary_profile_lacks(builder->profile, NEED_CODE);
	if (!runs->ranges.count)
		return NULL;
	uint32_t line;
	vector_for_each(instruction, &runs->instructions)
		TRY(count_instruction(builder, function->address + instruction->offset,
				      instruction->size, instruction->runs, &line));
	return NULL;
}

// A compiler may move the unlikely parts of a function into a symbol of their own.
static bool is_cold_part(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold") || strstr(symbol->name, ".__part.");
}

// The name of the function whose code starts at an address, or NULL.
static const char *function_name(const struct builder *builder, uint64_t address)
{
	const struct source_frame *frames;
	size_t depth = named_frames(builder, address, &frames);
	return depth ? frames[depth - 1].holder : NULL;
}

static struct pdata_error *list_cold_part(void *context, const struct symbol *part)
{
	struct builder *builder = context;
	const char *name = is_cold_part(part) ? function_name(builder, part->address) : NULL;
	struct line_key key = {NO_NODE, NODE_FUNCTION};
	uint32_t node;
	if (!name || part->size > LIMIT_FUNCTION_SIZE ||
	    !interner_find(&builder->tree.names, span_of_string(name), &key.name) ||
	    !interner_find(&builder->tree.keys, span_of(&key, sizeof(key)), &node))
		return NULL;
	struct binary_profile *profile = builder->profile;
	struct flow_walk walk = {.code = function_code(profile->replay, profile->object, part)};
	for (struct flow flow; flow_next(&walk, &flow);)
		TRY(count_instruction(builder, flow.address, 0, 0, &node));
	return NULL;
}

// Any branch to a function's first byte counts as a call of it.
static struct pdata_error *count_call(struct builder *builder, const struct branch_count *row)
{
	struct line_tree *tree = &builder->tree;
	const struct symbol *callee =
		row->to.object ? object_symbol(row->to.object, row->to.address) : NULL;
	if (!callee || callee->address != row->to.address || is_cold_part(callee))
		return NULL;
	const char *name = function_name(builder, callee->address);
	if (!name)
		return NULL;
	struct line_key key = {NO_NODE, NODE_FUNCTION};
	uint32_t node;
	TRY(line_tree_name(tree, name, &key.name));
	TRY(line_tree_node(tree, key, &node));
	tree->nodes.items[node].entries += row->tally.taken;

	if (row->from.object)
		TRY(count_instruction(builder, row->from.address, 0, 0, &key.parent));
	if (key.parent == NO_NODE)
		return NULL;
	key.kind = NODE_CALL;
	TRY(line_tree_node(tree, key, &node));
	tree->nodes.items[node].count += row->tally.taken;
	return NULL;
}

static struct pdata_error *inspect_binary(struct builder *builder)
{
	struct object *object = builder->profile->object;
	struct elf_file *file = object_symbol_file(object);
	if (!file)
		return binary_profile_lacks(builder->profile, NEED_LINES);
	if (elf_section_named(file, ".pseudo_probe"))
		return error_remedy(
			error_new(ERROR_UNSUPPORTED,
				  "%s was built with pseudo probes, which pdata does not read",
				  object->path),
			"Build it without -fpseudo-probe-for-profiling, or use llvm-profgen.");
	struct elf_symbols symbols;
	TRY(elf_symbols_open(file, elf_section_of_type(file, SHT_SYMTAB), &symbols));
	for (size_t i = 0; i < symbols.count; i++)
		if (strcmp(elf_symbols_get(&symbols, i).name, "__llvm_fs_discriminator__") == 0)
			builder->is_flow_sensitive = true;
	return NULL;
}

struct pdata_error *llvm_sample_write(struct binary_profile *profile, struct outlet *outlet)
{
	AUTO(builder_deinit) struct builder builder = {profile};
	TRY(inspect_binary(&builder));
	TRY(binary_profile_visit(profile, count_function, &builder));
	TRY(object_visit_names(profile->object, span_of_string("."), list_cold_part, &builder));
	vector_for_each(row, &profile->counts.rows)
		TRY(count_call(&builder, row));
	TRY(objects_check(replay_objects(profile->replay)));
	if (!builder.tree.nodes.count)
		return binary_profile_lacks(profile, NEED_LINES);
	return line_tree_write(&builder.tree, outlet);
}
