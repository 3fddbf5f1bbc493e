// Names for a mapped file, from the perf-PID.map of a process that mapped it. .NET lists its
// precompiled code there, since the PE files that hold it have no symbols.
//
// A map has no times, so it speaks for a file only where nothing else was ever mapped.
#include "readers/symbols/sort.h"
#include "readers/symbols/table.h"
#include "samples/symbols/state.h"

// The addresses of a file without segments start here, where no ELF file has any. One that is
// found later can thus give no wrong name.
#define MADE_UP_ADDRESS BIT(48)

enum {
	LIMIT_LENDERS = 256, // Processes that are asked about one file.
};

struct lent_names {
	struct object_state *owner;
	struct symbol_table functions;
	struct segment whole; // Empty if the file has segments of its own.
};

static int compare_by_object(const void *left, const void *right)
{
	const struct region *a = left, *b = right;
	return COMPARE((uintptr_t)a->object, (uintptr_t)b->object) ?: COMPARE(a->start, b->start);
}

static struct pdata_error *find_contested(const region_vector *by_start, struct table *ret)
{
	const struct region *furthest = NULL;
	vector_for_each(each, by_start) {
		if (each->object->identity.kind == OBJECT_ANONYMOUS)
			continue;
		if (furthest && each->start < furthest->end &&
		    (each->object != furthest->object || each->bias != furthest->bias)) {
			TRY(table_set(ret, (uintptr_t)each->object, true));
			TRY(table_set(ret, (uintptr_t)furthest->object, true));
		}
		if (!furthest || each->end > furthest->end)
			furthest = each;
	}
	return NULL;
}

// Under the process's lock.
static struct pdata_error *list_own_files(struct object_state *process)
{
	region_vector *files = &process->own_files;
	struct objects *set = process->set;
	if (process->knows_own_files)
		return NULL;
	process->knows_own_files = true;
	AUTO(vector_deinit) region_vector all = {0};
	AUTO(table_deinit) struct table contested = {0};
	TRY(set->options.list_maps(set->options.maps_context, process->object.identity.pid, &all));
	TRY(vector_sort_by_address(&all));
	TRY(find_contested(&all, &contested));
	vector_for_each(each, &all)
		if (each->object->identity.kind == OBJECT_FILE &&
		    !table_find(&contested, (uintptr_t)each->object))
			TRY(vector_append(files, *each));
	vector_sort(files, compare_by_object);
	return NULL;
}

static struct pdata_error *add_name(struct lent_names *lent, uint64_t offset, struct symbol symbol)
{
	symbol.address = MADE_UP_ADDRESS + offset;
	if (lent->whole.address)
		lent->whole.size = MAX(lent->whole.size, add_saturating(offset, symbol.size));
	else if (!object_address(&lent->owner->object, offset, &symbol.address))
		return NULL;
	return symbol_table_add(&lent->functions, (struct symbol_entry){symbol, BINDING_GLOBAL});
}

static struct pdata_error *borrow_within(struct lent_names *lent, struct object_state *process,
					 const struct region *region, uint64_t from)
{
	for (uint64_t at = MAX(from, region->start); at < region->end;) {
		struct stretch around = {at, at, region->end - 1};
		const struct symbol *symbol = object_symbol_around(&process->object, &around);
		if (symbol && symbol->address == at && symbol->size <= region->end - at) {
			TRY(add_name(lent, at + region->bias, *symbol));
			lent->owner->unverified = lent->owner->unverified ?: process->unverified;
		}
		at = around.last + 1;
	}
	return NULL;
}

static struct pdata_error *borrow(struct lent_names *lent, struct object_state *process)
{
	LOCK(&process->lock);
	TRY(list_own_files(process));
	const region_vector *files = &process->own_files;
	struct object *file = &lent->owner->object;
	size_t end = vector_rank(files, object, file), first = end;
	while (first && files->items[first - 1].object == file)
		first--;
	for (uint64_t reached = 0; first < end; first++) {
		TRY(borrow_within(lent, process, &files->items[first], reached));
		reached = MAX(reached, files->items[first].end);
	}
	return NULL;
}

static struct object_state *nth_process(struct objects *set, size_t index)
{
	LOCK(&set->lock);
	return index < MIN(set->generators.count, LIMIT_LENDERS) ? set->generators.items[index]
								 : NULL;
}

static size_t answer_segments(void *state, const struct segment **ret)
{
	const struct lent_names *lent = state;
	*ret = &lent->whole;
	return lent->whole.size > 0;
}

static const struct symbol *answer_symbol(void *state, uint64_t address)
{
	return symbol_table_find(&((struct lent_names *)state)->functions, address);
}

static void narrow(void *state, struct stretch *stretch)
{
	symbol_table_narrow(&((struct lent_names *)state)->functions, stretch);
}

static size_t answer_symbols(void *state, const struct symbol **ret)
{
	struct lent_names *lent = state;
	state_succeeds(lent->owner, symbol_table_list(&lent->functions));
	*ret = lent->functions.listed.items;
	return lent->functions.listed.count;
}

static void destroy(void *state)
{
	symbol_table_deinit(&((struct lent_names *)state)->functions);
}

// Every process has libraries with a few unnamed functions, so for an ELF file only the first
// process that mapped it is asked.
static struct pdata_error *gather(struct lent_names *lent)
{
	struct object_state *state = lent->owner;
	if (object_segments(&state->object, &(const struct segment *){0}))
		lent->whole.address = 0;
	else if (state->object.identity.build_id.size && !strcasestr(state->object.name, ".dll"))
		return NULL; // An ELF file that is missing.
	struct object *first;
	TRY(objects_intern(state->set,
			   &(struct object_identity){OBJECT_JIT, .pid = state->first_pid},
			   state->first_pid, &first));
	TRY(borrow(lent, state_of(first)));
	struct object_state *process;
	for (size_t i = 0; lent->whole.address && (process = nth_process(state->set, i)); i++)
		if (&process->object != first)
			TRY(borrow(lent, process));
	return symbol_table_finish(&lent->functions);
}

struct pdata_error *lent_names_add(struct object_state *state)
{
	static const struct object_source answers = {
		.segments = answer_segments,
		.symbol = answer_symbol,
		.narrow = narrow,
		.symbols = answer_symbols,
		.destroy = destroy,
	};
	const struct object_options *options = &state->set->options;
	if (state->object.identity.kind != OBJECT_FILE || options->file_only || !options->list_maps)
		return NULL;
	AUTO(destroy) struct lent_names lent = {state, .whole.address = MADE_UP_ADDRESS};
	TRY(gather(&lent));
	if (!lent.functions.entries.count)
		return NULL;
	void *kept = arena_copy(&state->arena, span_of(&lent, sizeof(lent)));
	if (!kept)
		return error_no_memory();
	lent.functions = (struct symbol_table){0};
	return object_add_source(&state->object, &answers, kept);
}
