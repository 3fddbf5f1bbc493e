#include "readers/symbols/table.h"

#include "readers/symbols/demangle.h"
#include "readers/symbols/sort.h"

enum {
	LIMIT_NESTED_SYMBOLS = 64, // How far back a symbol that encloses others is sought.
};

void symbol_table_deinit(struct symbol_table *table)
{
	vector_deinit(&table->entries);
	vector_deinit(&table->listed);
}

struct pdata_error *symbol_table_finish(struct symbol_table *table)
{
	TRY(vector_sort_by_address(&table->entries));
	struct symbol sized = {0};
	uint64_t reach = 0, earlier_reach = 0, start = 0;
	vector_for_each(entry, &table->entries) {
		struct symbol *symbol = &entry->symbol;
		if (!entry->open_ended)
			sized = *symbol;
		else if (entry->binding == BINDING_LOCAL &&
			 range_holds(sized.address, sized.size, symbol->address))
			symbol->size = 0; // A label inside a function.
		else if (entry != vector_last(&table->entries))
			// As in perf, this leaves all but the last of a run of aliases empty.
			symbol->size = MIN(symbol->size, entry[1].symbol.address - symbol->address);

		earlier_reach = symbol->address == start ? earlier_reach : reach;
		start = symbol->address;
		entry->enclosed = earlier_reach > start;
		reach = MAX(reach, add_saturating(start, symbol->size));
	}
	return NULL;
}

struct pdata_error *symbol_table_move(struct symbol_table *table, uint64_t shift)
{
	if (!shift)
		return NULL;
	vector_for_each(entry, &table->entries)
		entry->symbol.address += shift;
	return symbol_table_finish(table); // An address that wraps is out of order.
}

// Fewer leading underscores, then the longer name. perf compares them demangled.
static bool has_better_name(const char *mangled, const char *other_mangled)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO(buffer_deinit) struct buffer other_text = {0};
	const char *name = demangle(mangled, &text) ? buffer_string(&text) : mangled;
	const char *other =
		demangle(other_mangled, &other_text) ? buffer_string(&other_text) : other_mangled;
	size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
	if (underscores != other_underscores)
		return underscores < other_underscores;
	return strlen(name) > strlen(other);
}

static bool is_better(const struct symbol_entry *entry, const struct symbol_entry *other)
{
	if (!entry->symbol.size != !other->symbol.size)
		return entry->symbol.size != 0;
	if (entry->binding != other->binding)
		return entry->binding > other->binding;
	return has_better_name(entry->symbol.name, other->symbol.name);
}

// Move the best of a run of aliases to the run's last place, and give it their greatest extent.
static void choose_alias(struct symbol_entry *first, struct symbol_entry *last)
{
	struct symbol_entry *best = first;
	uint64_t stated_size = 0;
	for (struct symbol_entry *each = first; each <= last; each++) {
		if (each != best && is_better(each, best))
			best = each;
		if (!each->open_ended)
			stated_size = MAX(stated_size, each->symbol.size);
	}
	struct symbol_entry winner = *best;
	*best = *last;
	*last = winner;
	last->symbol.size = stated_size ? stated_size : winner.symbol.size;
	last->chosen = true;
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	struct symbol_entry *entries = table->entries.items;
	size_t end = vector_rank(&table->entries, symbol.address, address);
	for (unsigned tried = 0; end && tried < LIMIT_NESTED_SYMBOLS; tried++) {
		struct symbol_entry *last = &entries[--end];
		bool may_hold = range_holds(last->symbol.address, last->symbol.size, address);
		if (may_hold && last->chosen)
			return &last->symbol;
		for (; end && entries[end - 1].symbol.address == last->symbol.address; end--)
			may_hold |= address - last->symbol.address < entries[end - 1].symbol.size;
		if (may_hold && !last->chosen) {
			choose_alias(&entries[end], last);
			if (range_holds(last->symbol.address, last->symbol.size, address))
				return &last->symbol;
		}
		if (!last->enclosed)
			break;
	}
	return NULL;
}

void symbol_table_narrow(const struct symbol_table *table, struct stretch *stretch)
{
	const struct symbol_entry *entries = table->entries.items;
	size_t end = vector_rank(&table->entries, symbol.address, stretch->address);
	if (end < table->entries.count)
		stretch_cut(stretch, entries[end].symbol.address, 0);
	if (end && entries[end - 1].enclosed)
		stretch_cut(stretch, stretch->address, 1);
	for (size_t i = end; i && entries[i - 1].symbol.address == entries[end - 1].symbol.address;
	     i--)
		stretch_cut(stretch, entries[i - 1].symbol.address, entries[i - 1].symbol.size);
}

bool symbol_table_holds(struct symbol_table *table, uint64_t address)
{
	size_t rank = vector_rank(&table->entries, symbol.address, address);
	const struct symbol *last = rank ? &table->entries.items[rank - 1].symbol : NULL;
	return last && (range_holds(last->address, last->size, address) ||
			symbol_table_find(table, address));
}

const struct symbol *symbol_table_find_name(const struct symbol_table *table, const char *name)
{
	vector_for_each(entry, &table->entries)
		if (strcmp(entry->symbol.name, name) == 0)
			return &entry->symbol;
	return NULL;
}

void symbol_table_clip(const struct symbol_table *table, uint64_t address, struct symbol *range)
{
	const struct symbol_entry *entries = table->entries.items;
	uint64_t start = range->address, end = add_saturating(start, range->size);
	size_t next = vector_rank(&table->entries, symbol.address, address);
	if (next < table->entries.count)
		end = MIN(end, entries[next].symbol.address);
	for (size_t i = next;
	     i && entries[i - 1].symbol.address == entries[next - 1].symbol.address; i--) {
		uint64_t reach =
			add_saturating(entries[i - 1].symbol.address, entries[i - 1].symbol.size);
		if (reach <= address)
			start = MAX(start, reach);
	}
	range->address = start;
	range->size = end - start;
}

struct pdata_error *symbol_table_list(struct symbol_table *table)
{
	TRY(vector_resize(&table->listed, table->entries.count));
	for (size_t i = 0; i < table->entries.count; i++)
		table->listed.items[i] = table->entries.items[i].symbol;
	return NULL;
}
