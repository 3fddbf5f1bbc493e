// A PLT entry is named after the slot that it jumps through. Counting entries, as perf does, goes
// wrong wherever a linker adds, splits or reorders them.
#include "readers/elf/imports.h"

#include "readers/elf/stubs.h"
#include "readers/elf/symbols.h"

#define PPC64_TOC_BIAS 0x8000
#define PEEK_COST 32 // Reading this many symbols in bulk takes as long as peeking at one.

void elf_imports_deinit(struct elf_imports *imports)
{
	symbol_table_deinit(&imports->slots);
	symbol_table_deinit(&imports->stubs);
}

static bool is_plt(const struct elf_section *section)
{
	return section->type == SHT_PROGBITS && section->is_placed &&
	       (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0);
}

bool elf_is_plt(const struct elf_file *file, uint64_t address)
{
	vector_for_each(section, &file->sections)
		if (range_holds(section->address, section->size, address) && is_plt(section))
			return true;
	return false;
}

bool elf_hides_plt(const struct elf_file *file)
{
	return file->has_made_up_sections || file->machine == EM_PPC64;
}

static bool is_in_got(const struct elf_section *const tables[2], uint64_t address)
{
	for (size_t i = 0; i < 2; i++)
		if (tables[i] && range_holds(tables[i]->address, tables[i]->size, address))
			return true;
	return false;
}

static bool relocates_plt(const struct elf_section *section)
{
	return strcmp(section->name, ".rela.plt") == 0 || strcmp(section->name, ".rel.plt") == 0;
}

// A slot without a symbol gets what a function of the file returns, and takes that function's name.
static struct pdata_error *name_indirect(struct elf_file *file,
					 const struct elf_relocations *entries,
					 struct elf_relocation relocation,
					 struct symbol_table *functions, const char **ret)
{
	uint64_t address = relocation.addend;
	if (!entries->has_addends) {
		struct span word;
		TRY(elf_read_memory(file, relocation.place, file->word_size, &word));
		address = word.size ? load_uint(word.data, word.size, file->order) : 0;
		address -= file->machine == EM_ARM ? address % 2 : 0; // Thumb code.
	}
	const struct symbol *target = symbol_table_find(functions, address);
	if (target && target->address == address)
		*ret = target->name;
	return NULL;
}

static struct pdata_error *add_slots(struct elf_file *file, struct elf_section *section,
				     struct symbol_table *functions, struct symbol_table *slots)
{
	const struct elf_section *const tables[] = {elf_section_named(file, ".got"),
						    elf_section_named(file, ".got.plt")};
	// A program that exports all its functions has megabytes of names, and imports only a few.
	struct elf_section *names = elf_section_at(file, section->link);
	bool peeks = names && !names->is_loaded && names->size / PEEK_COST > section->size;
	struct elf_symbols symbols;
	struct elf_relocations entries;
	TRY(elf_symbols_open(file, peeks ? NULL : names, &symbols));
	TRY(elf_relocations_open(file, section, &entries));
	for (struct elf_relocation relocation; elf_next_relocation(&entries, &relocation);) {
		if (!relocates_plt(section) && !is_in_got(tables, relocation.place))
			continue;
		const char *name = elf_symbols_get(&symbols, relocation.symbol).name;
		if (peeks)
			TRY(elf_symbol_peek_name(file, names, relocation.symbol, &name));
		if (!relocation.symbol)
			TRY(name_indirect(file, &entries, relocation, functions, &name));
		struct symbol slot = {relocation.place, file->word_size, name};
		if (name[0])
			TRY(symbol_table_add(slots, (struct symbol_entry){.symbol = slot}));
	}
	return NULL;
}

static struct pdata_error *find_numbered_slot(struct elf_file *file, struct stub *stub)
{
	struct elf_section *section =
		elf_section_named(file, ".rela.plt") ?: elf_section_named(file, ".rel.plt");
	struct elf_relocations entries;
	struct elf_relocation relocation = {0};
	if (section) {
		TRY(elf_relocations_open(file, section, &entries));
		cursor_take(&entries.c, stub->slot, entries.has_addends ? 3 * file->word_size : 1);
		elf_next_relocation(&entries, &relocation);
	}
	stub->slot = relocation.place;
	return NULL;
}

// What code adds a slot's offset to. On i386 the linkers differ, so it is the GOT section through
// which most entries reach a slot.
static uint64_t find_got(const struct elf_file *file, struct stub_code code,
			 struct symbol_table *slots)
{
	const struct elf_section *got = elf_section_named(file, ".got");
	if (file->machine != EM_386)
		return got ? got->address + PPC64_TOC_BIAS : 0;
	uint64_t best = 0;
	size_t most = 0;
	vector_for_each(section, &file->sections) {
		if (strcmp(section->name, ".got") != 0 && strcmp(section->name, ".got.plt") != 0)
			continue;
		code.got = section->address;
		size_t hits = 1;
		struct stub stub;
		for (size_t at = 0; stub_find(&code, &at, &stub);)
			hits += !stub.is_numbered && symbol_table_holds(slots, stub.slot);
		if (hits >= most) {
			most = hits;
			best = code.got;
		}
	}
	return best;
}

static struct pdata_error *add_stubs(struct elf_file *file, struct elf_section *section,
				     struct elf_imports *imports)
{
	struct stub_code code = {.address = section->address, file->machine, file->order};
	TRY(elf_section_read(file, section, &code.bytes));
	const uint8_t *bytes = code.bytes.data;
	bool is_short = code.bytes.size >= 8 && bytes[0] == 0xff &&
			(bytes[6] == 0x66 || bytes[6] == 0xcc) && bytes[7] != 0xcc;
	code.entry_size = section->entry_size == 8 || is_short ? 8 : 16;
	code.got = find_got(file, code, &imports->slots);
	struct stub stub;
	for (size_t at = 0; stub_find(&code, &at, &stub);) {
		if (stub.is_numbered && !is_plt(section))
			continue; // A function may start in the same way.
		if (stub.is_numbered)
			TRY(find_numbered_slot(file, &stub));
		const struct symbol *slot = symbol_table_find(&imports->slots, stub.slot);
		if (!slot || slot->address != stub.slot)
			continue;
		struct symbol symbol = {
			stub.address,
			MIN(stub.size, section->address + section->size - stub.address),
			arena_printf(&file->arena, "%s@plt", slot->name)};
		TRY(symbol.name ? symbol_table_add(&imports->stubs,
						   (struct symbol_entry){.symbol = symbol,
									 .open_ended = true})
				: error_no_memory());
	}
	return NULL;
}

struct pdata_error *elf_read_imports(struct elf_file *file, struct symbol_table *functions,
				     struct elf_imports *ret)
{
	vector_for_each(section, &file->sections)
		if (section->is_placed && (section->type == SHT_RELA || section->type == SHT_REL))
			TRY(add_slots(file, section, functions, &ret->slots));
	TRY(symbol_table_finish(&ret->slots));
	vector_for_each(section, &file->sections)
		if (is_plt(section) || (elf_hides_plt(file) && section->flags & SHF_EXECINSTR &&
					section->type == SHT_PROGBITS))
			TRY(add_stubs(file, section, ret));
	return symbol_table_finish(&ret->stubs);
}
