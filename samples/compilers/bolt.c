// BOLT's fdata: a line for each edge, with a function and an offset at each end, how often it was
// mispredicted and how often taken. Falling from one block into the next is an edge too; a return
// is not.
#include <inttypes.h>

#include "format/text/text.h"
#include "readers/elf/symbols.h"
#include "samples/compilers/binary_profile.h"

struct edge_end {
	const struct symbol *function; // NULL outside the binary.
	uint64_t address;
};

struct edge {
	struct edge_end from, to;
	uint64_t mispredicted, count;
};

// A symbol that only its own source file sees.
struct local {
	const char *name;
	uint64_t address;
};

struct fdata {
	struct binary_profile *profile;
	VECTOR(struct edge) edges;
	VECTOR(struct local) locals;
	struct buffer name;
};

static void fdata_deinit(struct fdata *fdata)
{
	vector_deinit(&fdata->edges);
	vector_deinit(&fdata->locals);
	buffer_deinit(&fdata->name);
}

static int compare_locals(const void *left, const void *right)
{
	const struct local *a = left, *b = right;
	return strcmp(a->name, b->name) ?: COMPARE(a->address, b->address);
}

static struct pdata_error *read_locals(struct fdata *fdata)
{
	struct object *object = fdata->profile->object;
	struct elf_file *file = object_symbol_file(object);
	struct elf_section *table = file ? elf_section_of_type(file, SHT_SYMTAB) : NULL;
	if (!table)
		return binary_profile_lacks(fdata->profile, NEED_NAMES);
	if (elf_section_named(file, ".note.bolt_info"))
		return error_remedy(
			error_new(ERROR_UNSUPPORTED, "BOLT has already rewritten %s", object->path),
			"Record the binary that BOLT is to read, or use perf2bolt.");
	struct elf_symbols symbols;
	TRY(elf_symbols_open(file, table, &symbols));
	// In the kernel, the file's addresses are not those at which the code ran.
	uint64_t shift = object_is_mapped_file(object) ? 0 : object->identity.start;
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbols_get(&symbols, i);
		if (symbol.binding == STB_LOCAL && symbol.section && *symbol.name)
			TRY(vector_append(&fdata->locals,
					  (struct local){symbol.name, symbol.address}));
		if (object->identity.kind == OBJECT_KERNEL && strcmp(symbol.name, "_text") == 0)
			shift -= symbol.address;
	}
	vector_for_each(local, &fdata->locals)
		local->address += shift;
	vector_sort(&fdata->locals, compare_locals);
	return NULL;
}

// BOLT numbers the local symbols of each name from 1, by address. 0 for a global one.
static size_t local_number(const struct fdata *fdata, const struct symbol *function)
{
	struct local wanted = {function->name, function->address};
	const struct local *all = fdata->locals.items;
	const struct local *found =
		all ? bsearch(&wanted, all, fdata->locals.count, sizeof(wanted), compare_locals)
		    : NULL;
	if (!found)
		return 0;
	const struct local *first = found;
	while (first > all && strcmp(first[-1].name, wanted.name) == 0)
		first--;
	return found - first + 1;
}

static void put_end(struct fdata *fdata, struct buffer *out, const struct edge_end *end)
{
	if (!end->function) {
		buffer_put_string(out, "0 [unknown] 0 ");
		return;
	}
	fdata->name.size = 0;
	text_safe_string(&fdata->name, end->function->name);
	const char *name = buffer_string(&fdata->name), *suffix = strrchr(name, '@');
	bool is_plt = suffix && strcmp(suffix, "@plt") == 0;
	buffer_put_string(out, "1 ");
	for (; *name && !(is_plt && name == suffix); name++) {
		if (*name == ' ' || *name == '\\')
			buffer_put_byte(out, '\\');
		buffer_put_byte(out, *name);
	}
	size_t number = local_number(fdata, end->function);
	if (is_plt)
		buffer_put_string(out, "@PLT");
	else if (number)
		buffer_printf(out, "/%zu", number);
	buffer_printf(out, " %" PRIx64 " ", end->address - end->function->address);
}

static struct edge_end end_at(const struct code_point *point)
{
	const struct symbol *function =
		point->object ? object_symbol(point->object, point->address) : NULL;
	if (!function || symbol_is_unnamed(function))
		return (struct edge_end){0};
	return (struct edge_end){function, point->address};
}

// Leaves out interrupts and system calls, which are not edges of the program.
static struct pdata_error *add_branch(struct fdata *fdata, const struct branch_count *row)
{
	struct edge edge = {end_at(&row->from), end_at(&row->to), row->tally.mispredicted,
			    row->tally.taken};
	if (row->only_range || row->from.in_kernel != row->to.in_kernel ||
	    (!edge.from.function && !edge.to.function))
		return NULL;
	return vector_append(&fdata->edges, edge);
}

// BOLT keeps a conditional jump and a plain one that follows it in one block.
static bool starts_bolt_block(const struct instruction_runs *next)
{
	bool is_second_way_out =
		next->kind == FLOW_JUMP && next->jumps_within && next[-1].jumps_within;
	return next->is_target || (next->starts_block && !is_second_way_out);
}

static struct pdata_error *add_fall_throughs(struct fdata *fdata, const struct symbol *function,
					     const struct function_runs *runs)
{
	for (size_t i = 1; i < runs->instructions.count; i++) {
		const struct instruction_runs *next = &runs->instructions.items[i],
					      *last = next - 1;
		struct edge edge = {{function, function->address + last->offset},
				    {function, function->address + next->offset},
				    .count = last->runs - last->exits};
		if (edge.count && starts_bolt_block(next))
			TRY(vector_append(&fdata->edges, edge));
	}
	return NULL;
}

static struct pdata_error *add_function(void *context, const struct symbol *function,
					const struct function_runs *runs)
{
	struct fdata *fdata = context;
	if (!runs->instructions.count && function->size <= LIMIT_FUNCTION_SIZE)
		return binary_profile_lacks(fdata->profile, NEED_CODE);
	vector_for_each(row, &runs->rows) {
		const struct instruction_runs *source =
			function_runs_at(runs, row->from.address - function->address);
		if (!source || source->kind != FLOW_RETURN)
			TRY(add_branch(fdata, row));
	}
	return symbol_is_unnamed(function) ? NULL : add_fall_throughs(fdata, function, runs);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return COMPARE(a->from.address, b->from.address) ?: COMPARE(a->to.address, b->to.address);
}

struct pdata_error *bolt_write(struct binary_profile *profile, struct outlet *outlet)
{
	AUTO(fdata_deinit) struct fdata fdata = {profile};
	TRY(read_locals(&fdata));
	TRY(binary_profile_visit(profile, add_function, &fdata));
	vector_for_each(row, &profile->counts.rows)
		if (!row->from.object || !object_symbol(profile->object, row->from.address))
			TRY(add_branch(&fdata, row));

	vector_sort(&fdata.edges, compare_edges);
	vector_for_each(edge, &fdata.edges) {
		if (edge != vector_last(&fdata.edges) && compare_edges(edge, edge + 1) == 0) {
			edge[1].mispredicted += edge->mispredicted;
			edge[1].count += edge->count;
			continue;
		}
		put_end(&fdata, &outlet->out, &edge->from);
		put_end(&fdata, &outlet->out, &edge->to);
		buffer_printf(&outlet->out, "%" PRIu64 " %" PRIu64 "\n", edge->mispredicted,
			      edge->count);
		TRY(outlet_spill(outlet));
	}
	return buffer_check(&fdata.name);
}
