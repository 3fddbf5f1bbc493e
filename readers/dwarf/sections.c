#include "readers/dwarf/sections.h"

#include "readers/elf/symbols.h"

static bool is_debug(const char *name)
{
	return strstr(name, "debug") || strcmp(name, ".gdb_index") == 0;
}

// .gnu_debugaltlink is not among these, or libdw would open whatever path it holds.
static bool is_needed(const char *name)
{
	static const char *const needed[] = {"info", "abbrev", "line",	   "line_str",	 "str",
					     "addr", "ranges", "rnglists", "str_offsets"};
	if (strncmp(name, ".debug_", 7) != 0 && strncmp(name, ".zdebug_", 8) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (strcmp(strchr(name, '_') + 1, needed[i]) == 0)
			return true;
	return false;
}

// The size of the absolute value that a relocation stores, or 0 for any other kind.
static size_t stored_size(unsigned machine, uint32_t type)
{
	static const struct {
		uint16_t machine, word, half_word;
	} kinds[] = {
		{EM_X86_64, R_X86_64_64, R_X86_64_32},
		{EM_AARCH64, R_AARCH64_ABS64, R_AARCH64_ABS32},
		{EM_S390, R_390_64, R_390_32},
		{EM_PPC64, R_PPC64_ADDR64, R_PPC64_ADDR32},
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].machine == machine)
			return type == kinds[i].word ? 8 : type == kinds[i].half_word ? 4 : 0;
	return 0;
}

static struct pdata_error *relocate(struct elf_file *file, struct elf_section *relocations,
				    struct buffer *target)
{
	struct elf_symbols symbols;
	struct elf_relocations entries;
	TRY(elf_symbols_open(file, elf_section_at(file, relocations->link), &symbols));
	TRY(elf_relocations_open(file, relocations, &entries));
	for (struct elf_relocation each; elf_next_relocation(&entries, &each);) {
		size_t size = stored_size(file->machine, each.type);
		if (!size || !range_fits(each.place, size, target->size))
			continue;
		struct elf_symbol symbol = elf_symbols_get(&symbols, each.symbol);
		uint64_t value = symbol.address + each.addend;
		// Code that the kernel has freed goes far from the code that it keeps.
		if (symbol.section && symbol.section->flags & SHF_ALLOC &&
		    !symbol.section->is_placed)
			value += BIT(40);
		store_uint(target->data + each.place, size, value, file->order);
	}
	return NULL;
}

static struct pdata_error *substitute(struct elf_file *file, size_t index, GElf_Shdr *header)
{
	struct elf_section *section = &file->sections.items[index];
	struct span bytes;
	TRY(elf_section_read(file, section, &bytes));
	vector_for_each(each, &file->sections)
		if (file->type == ET_REL && each->type == SHT_RELA && each->info == index)
			TRY(relocate(file, each, &section->bytes));
	// With no size in its header, libelf makes the section's data without reading any.
	Elf_Scn *scn = elf_getscn(file->elf, index);
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	header->sh_size = 0;
	Elf_Data *data = gelf_update_shdr(scn, header) ? elf_getdata(scn, NULL) : NULL;
	if (!data)
		return error_new(ERROR_FORMAT, "%s: section %s: %s", file->path, section->name,
				 elf_errmsg(-1));
	data->d_buf = section->bytes.data;
	data->d_size = header->sh_size = bytes.size;
	return NULL;
}

struct pdata_error *dwarf_prepare_sections(struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct elf_section *section = elf_section_at(file, i);
		Elf_Scn *scn = elf_getscn(file->elf, i);
		GElf_Shdr header;
		if (!section || !is_debug(section->name) || !gelf_getshdr(scn, &header))
			continue;
		if (!is_needed(section->name))
			header.sh_type = SHT_NOBITS;
		else if (section->name[1] != 'z')
			TRY(substitute(file, i, &header));
		gelf_update_shdr(scn, &header);
	}
	return NULL;
}
