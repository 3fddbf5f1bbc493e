#include "readers/elf/blanks.h"

#include "readers/elf/symbols.h"

// How far short of its target a relocation's addend falls, as a call counts from its own end.
static int64_t addend_bias(const struct elf_file *file, uint32_t type)
{
	if (file->machine == EM_X86_64 && (type == R_X86_64_PLT32 || type == R_X86_64_PC32))
		return 4;
	return file->machine == EM_S390 && (type == R_390_PLT32DBL || type == R_390_PC32DBL) ? -2
											     : 0;
}

static const char *target_name(const struct elf_file *file, const struct elf_symbol *symbol,
			       const struct elf_relocation *relocation, uint64_t shift,
			       struct symbol_table *functions)
{
	if (symbol->type != STT_SECTION || !symbol->section)
		return symbol->name;
	uint64_t address =
		shift + symbol->address + relocation->addend + addend_bias(file, relocation->type);
	const struct symbol *function =
		symbol->section->is_placed ? symbol_table_find(functions, address) : NULL;
	return function && function->address == address ? function->name : symbol->section->name;
}

static struct pdata_error *add_blanks(struct elf_file *file, struct elf_section *relocations,
				      uint64_t shift, struct symbol_table *functions,
				      struct symbol_table *blanks)
{
	const struct elf_section *code = elf_section_at(file, relocations->info);
	if (!code || !code->is_placed)
		return NULL;
	struct elf_symbols symbols;
	struct elf_relocations entries;
	TRY(elf_symbols_open(file, elf_section_at(file, relocations->link), &symbols));
	TRY(elf_relocations_open(file, relocations, &entries));
	for (struct elf_relocation each; elf_next_relocation(&entries, &each);) {
		struct elf_symbol symbol = elf_symbols_get(&symbols, each.symbol);
		// A REL entry's addend is in the code, in a form of each instruction's own.
		bool is_vague = relocations->type == SHT_REL && symbol.type == STT_SECTION;
		struct symbol blank = {
			shift + code->address + each.place, 1,
			is_vague ? "" : target_name(file, &symbol, &each, shift, functions)};
		if (each.symbol && each.place < code->size)
			TRY(symbol_table_add(blanks, (struct symbol_entry){.symbol = blank}));
	}
	return NULL;
}

struct pdata_error *elf_read_blanks(struct elf_file *file, uint64_t shift,
				    struct symbol_table *functions, struct symbol_table *ret)
{
	vector_for_each(section, &file->sections)
		if (file->type == ET_REL && (section->type == SHT_RELA || section->type == SHT_REL))
			TRY(add_blanks(file, section, shift, functions, ret));
	return symbol_table_finish(ret);
}
