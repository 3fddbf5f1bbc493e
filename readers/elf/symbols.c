#include "readers/elf/symbols.h"

enum {
	NAMES_AHEAD = 16, // Names lie in no order, so they are fetched before they are needed.
};

static size_t symbol_size(const struct elf_file *file)
{
	return file->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static uint32_t name_offset(const struct elf_symbols *symbols, size_t index)
{
	return load_u32(symbols->entries.data + index * symbol_size(symbols->file),
			symbols->file->order);
}

struct pdata_error *elf_symbols_open(struct elf_file *file, struct elf_section *section,
				     struct elf_symbols *ret)
{
	*ret = (struct elf_symbols){.file = file};
	if (!section)
		return NULL;
	TRY(elf_section_read(file, section, &ret->entries));
	TRY(elf_section_read(file, elf_section_at(file, section->link), &ret->strings));
	ret->count = ret->entries.size / symbol_size(file);
	return NULL;
}

static const struct elf_section *made_up_section_at(const struct elf_file *file, uint64_t address)
{
	vector_for_each(section, &file->sections)
		if (section->type == SHT_PROGBITS &&
		    range_holds(section->address, section->size, address))
			return section;
	return NULL;
}

// gelf_getsym() would do, but it costs a copy of the table and a call for each of 100,000 symbols.
struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index)
{
	const struct elf_file *file = symbols->file;
	struct elf_symbol symbol = {.name = ""};
	if (index >= symbols->count)
		return symbol;
	const uint8_t *entry = symbols->entries.data + index * symbol_size(file);
	// The classes have the same two groups of fields after the name, in opposite orders.
	const uint8_t *traits = entry + (file->word_size == 8 ? 4 : 12);
	const uint8_t *extent = entry + (file->word_size == 8 ? 8 : 4);
	uint32_t name = name_offset(symbols, index);
	if (name < symbols->strings.size)
		symbol.name = (const char *)symbols->strings.data + name;
	symbol.type = GELF_ST_TYPE(traits[0]);
	symbol.binding = GELF_ST_BIND(traits[0]);
	symbol.visibility = GELF_ST_VISIBILITY(traits[1]);
	symbol.address = load_uint(extent, file->word_size, file->order);
	symbol.size = load_uint(extent + file->word_size, file->word_size, file->order);

	uint16_t section = load_u16(traits + 2, file->order);
	if (section && section < SHN_LORESERVE && file->has_made_up_sections)
		symbol.section = made_up_section_at(file, symbol.address);
	else if (section && section < SHN_LORESERVE && section < file->sections.count)
		symbol.section = &file->sections.items[section];
	if (symbol.section && file->type == ET_REL)
		symbol.address += symbol.section->address;
	symbol.thumb = file->machine == EM_ARM && symbol.type == STT_FUNC && symbol.address % 2;
	symbol.address -= symbol.thumb;
	return symbol;
}

struct pdata_error *elf_symbol_peek_name(struct elf_file *file, struct elf_section *section,
					 size_t index, const char **ret)
{
	enum {
		LONG_NAME = 1024
	};
	AUTO(buffer_deinit) struct buffer entry = {0};
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(elf_section_peek(file, section, (uint64_t)index * symbol_size(file), 4, &entry));
	if (entry.size == 4)
		TRY(elf_section_peek(file, elf_section_at(file, section->link),
				     load_u32(entry.data, file->order), LONG_NAME, &text));
	if (text.size && memchr(text.data, '\0', text.size)) {
		*ret = arena_copy(&file->arena, span_of_string((const char *)text.data));
		return *ret ? NULL : error_no_memory();
	}
	struct elf_symbols symbols;
	TRY(elf_symbols_open(file, section, &symbols));
	*ret = elf_symbols_get(&symbols, index).name;
	return NULL;
}

struct pdata_error *elf_relocations_open(struct elf_file *file, struct elf_section *section,
					 struct elf_relocations *ret)
{
	struct span bytes;
	TRY(elf_section_read(file, section, &bytes));
	*ret = (struct elf_relocations){file, section->type == SHT_RELA,
					cursor_over(bytes, file->order)};
	return NULL;
}

bool elf_next_relocation(struct elf_relocations *relocations, struct elf_relocation *ret)
{
	const struct elf_file *file = relocations->file;
	struct cursor *c = &relocations->c;
	unsigned type_bits = file->word_size == 8 ? 32 : 8;
	ret->place = cursor_uint(c, file->word_size);
	uint64_t info = cursor_uint(c, file->word_size);
	ret->type = info % BIT(type_bits);
	ret->symbol = info >> type_bits;
	ret->addend = 0;
	if (relocations->has_addends)
		ret->addend = sign_extend(cursor_uint(c, file->word_size), file->word_size * 8);
	return !c->overrun;
}

static bool is_wanted(const struct elf_symbol *symbol, bool code)
{
	if (!symbol->section->is_placed || code != !!(symbol->section->flags & SHF_EXECINSTR))
		return false;
	switch (symbol->type) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return symbol->name[0];
	case STT_NOTYPE:
		// '$' starts Arm's mapping symbols, and ".L" an assembler's own labels.
		return symbol->visibility != STV_HIDDEN && symbol->visibility != STV_INTERNAL &&
		       symbol->name[0] && symbol->name[0] != '$' &&
		       strncmp(symbol->name, ".L", 2) != 0;
	default:
		return false;
	}
}

static struct symbol_entry entry_of(const struct elf_symbol *symbol, bool code, uint64_t shift)
{
	struct symbol_entry entry = {
		.symbol = {symbol->address + shift, symbol->size, symbol->name, symbol->thumb},
		.binding = symbol->binding == STB_WEAK	   ? BINDING_WEAK
			   : symbol->binding == STB_GLOBAL ? BINDING_GLOBAL
							   : BINDING_LOCAL,
		.open_ended = !symbol->size,
	};
	const struct elf_section *section = symbol->section;
	if (entry.open_ended && range_holds(section->address, section->size, symbol->address))
		entry.symbol.size = code ? section->size - (symbol->address - section->address) : 1;
	return entry;
}

static struct pdata_error *add_section(struct elf_file *file, struct elf_section *section,
				       bool code, uint64_t shift, struct symbol_table *table)
{
	struct elf_symbols symbols;
	TRY(elf_symbols_open(file, section, &symbols));
	if (code)
		TRY(vector_reserve(&table->entries, table->entries.count + symbols.count));
	for (size_t i = 0; i < symbols.count; i++) {
		if (i + NAMES_AHEAD < symbols.count &&
		    name_offset(&symbols, i + NAMES_AHEAD) < symbols.strings.size)
			__builtin_prefetch(symbols.strings.data +
					   name_offset(&symbols, i + NAMES_AHEAD));
		struct elf_symbol symbol = elf_symbols_get(&symbols, i);
		if (symbol.section && is_wanted(&symbol, code))
			TRY(symbol_table_add(table, entry_of(&symbol, code, shift)));
	}
	return NULL;
}

// .symtab repeats all of .dynsym, unless it has been stripped of most of its own.
static void find_tables(const struct elf_file *file, struct elf_section *ret[2])
{
	struct elf_section *full = elf_section_of_type(file, SHT_SYMTAB);
	struct elf_section *dynamic = elf_section_of_type(file, SHT_DYNSYM);
	ret[0] = full;
	ret[1] = dynamic && (!full || full->size < dynamic->size) ? dynamic : NULL;
}

static struct pdata_error *add_symbols(struct elf_file *file, bool code, uint64_t shift,
				       struct symbol_table *table)
{
	struct elf_section *sections[2];
	find_tables(file, sections);
	TRY(add_section(file, sections[0], code, shift, table));
	return add_section(file, sections[1], code, shift, table);
}

// Of a string table: any name that starts from `first` to `last` holds the word.
struct mention {
	size_t first, last;
};

typedef VECTOR(struct mention) mention_vector;

static struct pdata_error *find_mentions(struct span strings, struct span word, mention_vector *ret)
{
	for (size_t from = 0; from < strings.size;) {
		const uint8_t *rest = strings.data + from;
		const uint8_t *found = memmem(rest, strings.size - from, word.data, word.size);
		if (!found)
			break;
		const uint8_t *before = memrchr(rest, '\0', found - rest);
		size_t first = before ? (size_t)(before + 1 - strings.data) : from;
		from = found + 1 - strings.data;
		TRY(vector_append(ret, (struct mention){first, from - 1}));
	}
	return NULL;
}

struct pdata_error *elf_add_functions_with(struct elf_file *file, uint64_t shift, struct span word,
					   struct symbol_table *table, bool *imports)
{
	struct elf_section *sections[2];
	find_tables(file, sections);
	for (size_t which = 0; which < ARRAY_SIZE(sections); which++) {
		struct elf_symbols symbols;
		AUTO(vector_deinit) mention_vector mentions = {0};
		TRY(elf_symbols_open(file, sections[which], &symbols));
		TRY(find_mentions(symbols.strings, word, &mentions));
		for (size_t i = 0; mentions.count && i < symbols.count; i++) {
			uint32_t name = name_offset(&symbols, i);
			size_t rank = vector_rank(&mentions, first, name);
			if (!rank || name > mentions.items[rank - 1].last)
				continue;
			struct elf_symbol symbol = elf_symbols_get(&symbols, i);
			*imports |= !symbol.section && symbol.type != STT_FILE;
			if (symbol.section && is_wanted(&symbol, true))
				TRY(symbol_table_add(table, entry_of(&symbol, true, shift)));
		}
	}
	return NULL;
}

struct pdata_error *elf_add_functions(struct elf_file *file, uint64_t shift,
				      struct symbol_table *table)
{
	return add_symbols(file, true, shift, table);
}

struct pdata_error *elf_add_variables(struct elf_file *file, uint64_t shift,
				      struct symbol_table *table)
{
	return add_symbols(file, false, shift, table);
}
