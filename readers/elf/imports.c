// A PLT entry is named after the slot that it jumps through. Counting entries, as perf does, goes
// wrong wherever a linker adds, splits or reorders them.
#include "readers/elf/imports.h"

#include "readers/elf/symbols.h"

#define ARM64_BTI_C 0xd503245f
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

static bool is_in_got(const struct elf_section *const tables[2], uint64_t address)
{
	for (size_t i = 0; i < 2; i++)
		if (tables[i] && range_holds(tables[i]->address, tables[i]->size, address))
			return true;
	return false;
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
		if (!is_in_got(tables, relocation.place))
			continue;
		const char *name = elf_symbols_get(&symbols, relocation.symbol).name;
		if (peeks)
			TRY(elf_symbol_peek_name(file, names, relocation.symbol, &name));
		if (!relocation.symbol) {
			const struct symbol *target =
				symbol_table_find(functions, relocation.addend);
			if (target && target->address == (uint64_t)relocation.addend)
				name = target->name;
		}
		struct symbol slot = {relocation.place, file->word_size, name};
		if (name[0])
			TRY(symbol_table_add(slots, (struct symbol_entry){.symbol = slot}));
	}
	return NULL;
}

static struct pdata_error *add_stub(struct elf_file *file, struct elf_imports *imports,
				    uint64_t address, uint64_t size, uint64_t slot_address)
{
	const struct symbol *slot = symbol_table_find(&imports->slots, slot_address);
	if (!slot || slot->address != slot_address)
		return NULL;
	struct symbol stub = {address, size, arena_printf(&file->arena, "%s@plt", slot->name)};
	if (!stub.name)
		return error_no_memory();
	return symbol_table_add(&imports->stubs,
				(struct symbol_entry){.symbol = stub, .open_ended = true});
}

// Each entry has a `jmp *SLOT`: relative to the next instruction on x86-64, and on i386 absolute or
// relative to the GOT in %ebx.
static struct pdata_error *add_x86_stubs(struct elf_file *file, const struct elf_section *plt,
					 struct span code, struct elf_imports *imports)
{
	const struct elf_section *got = elf_section_named(file, ".got.plt");
	got = got ? got : elf_section_named(file, ".got");
	bool is_short = code.size >= 8 && code.data[0] == 0xff && code.data[6] == 0x66;
	size_t size = plt->entry_size == 8 || is_short ? 8 : 16;
	for (size_t at = 0; at + 6 <= code.size; at++) {
		if (code.data[at] != 0xff || at % size + 6 > size)
			continue;
		uint64_t slot = sign_extend(load_u32(code.data + at + 2, ORDER_LITTLE), 32);
		if (code.data[at + 1] == 0x25)
			slot = file->machine == EM_386 ? (uint32_t)slot
						       : slot + plt->address + at + 6;
		else if (code.data[at + 1] == 0xa3 && got)
			slot += got->address;
		else
			continue;
		TRY(add_stub(file, imports, plt->address + at - at % size, size, slot));
	}
	return NULL;
}

// Each entry has `adrp x16, PAGE; ldr x17, [x16, OFFSET]`, perhaps after a landing pad.
static struct pdata_error *add_arm64_stubs(struct elf_file *file, const struct elf_section *plt,
					   struct span code, struct elf_imports *imports)
{
	for (size_t at = 0; at + 8 <= code.size; at += 4) {
		uint32_t adrp = load_u32(code.data + at, ORDER_LITTLE);
		uint32_t ldr = load_u32(code.data + at + 4, ORDER_LITTLE);
		if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t pages = sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
		uint64_t slot = (((plt->address + at) >> 12) + pages) << 12 | (ldr >> 10 & 0xfff)
										      << 3;
		bool has_pad = at && load_u32(code.data + at - 4, ORDER_LITTLE) == ARM64_BTI_C;
		size_t start = has_pad ? at - 4 : at;
		TRY(add_stub(file, imports, plt->address + start, MIN(code.size - start, 24U),
			     slot));
	}
	return NULL;
}

// Elsewhere entries are counted, and only if the section's size bears the count out.
static struct pdata_error *add_counted_stubs(struct elf_file *file, const struct elf_section *plt,
					     struct elf_imports *imports)
{
	uint64_t header = file->machine == EM_ARM ? 20 : 32;
	uint64_t size = file->machine == EM_ARM ? 12 : file->machine == EM_S390 ? 32 : 16;
	struct elf_section *section = elf_section_named(file, ".rela.plt");
	section = section ? section : elf_section_named(file, ".rel.plt");
	if (!section || !section->entry_size ||
	    header + section->size / section->entry_size * size != plt->size)
		return NULL;
	struct elf_relocations entries;
	TRY(elf_relocations_open(file, section, &entries));
	uint64_t address = plt->address + header;
	for (struct elf_relocation relocation; elf_next_relocation(&entries, &relocation);
	     address += size)
		TRY(add_stub(file, imports, address, size, relocation.place));
	return NULL;
}

static struct pdata_error *add_stubs(struct elf_file *file, struct elf_section *plt,
				     struct elf_imports *imports)
{
	struct span code;
	TRY(elf_section_read(file, plt, &code));
	switch (file->arch) {
	case ARCH_X86_64:
	case ARCH_I386:
		return add_x86_stubs(file, plt, code, imports);
	case ARCH_ARM64:
		return add_arm64_stubs(file, plt, code, imports);
	case ARCH_ARM:
	case ARCH_S390X:
	case ARCH_RISCV64:
		return add_counted_stubs(file, plt, imports);
	default:
		return NULL;
	}
}

struct pdata_error *elf_read_imports(struct elf_file *file, struct symbol_table *functions,
				     struct elf_imports *ret)
{
	vector_for_each(section, &file->sections)
		if (section->is_placed && (section->type == SHT_RELA || section->type == SHT_REL))
			TRY(add_slots(file, section, functions, &ret->slots));
	TRY(symbol_table_finish(&ret->slots));
	vector_for_each(section, &file->sections)
		if (is_plt(section))
			TRY(add_stubs(file, section, ret));
	return symbol_table_finish(&ret->stubs);
}
