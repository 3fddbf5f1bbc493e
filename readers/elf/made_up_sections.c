#include "readers/elf/made_up_sections.h"

#include "format/base/cursor.h"

// The sections that others link to come first.
enum {
	STRINGS_INDEX = 1,
	SYMBOLS_INDEX,
};

enum {
	LIMIT_MADE_UP_SEGMENTS = 64,
	LIMIT_DYNAMIC_SIZE = KIB(64),
};

// What the dynamic segment says, by tag; 0 where it says nothing.
struct dynamic {
	uint64_t values[DT_NUM], gnu_hash;
};

// The section is as much of these addresses as the file has. It is added even if that is none.
static struct pdata_error *add(struct elf_file *file, struct elf_section section)
{
	uint64_t size = section.size;
	section.size = 0;
	vector_for_each(segment, &file->segments) {
		uint64_t distance = section.address - segment->address;
		if (section.is_placed ||
		    !range_holds(segment->address, segment->size, section.address))
			continue;
		section.offset = segment->offset + distance;
		section.size = MIN(size, segment->size - distance);
		section.is_placed = true;
	}
	section.flags |= SHF_ALLOC;
	return vector_append(&file->sections, section);
}

static struct pdata_error *read_memory(struct elf_file *file, uint64_t address, uint64_t size,
				       struct cursor *ret)
{
	struct span bytes;
	TRY(elf_read_memory(file, address, size, &bytes));
	*ret = cursor_over(bytes, file->order);
	return NULL;
}

static struct pdata_error *read_dynamic(struct elf_file *file, const GElf_Phdr *header,
					struct dynamic *ret)
{
	struct cursor c;
	TRY(read_memory(file, header->p_vaddr, MIN(header->p_filesz, LIMIT_DYNAMIC_SIZE), &c));
	for (uint64_t tag; (tag = cursor_uint(&c, file->word_size));) {
		uint64_t value = cursor_uint(&c, file->word_size);
		if (tag < DT_NUM)
			ret->values[tag] = value;
		else if (tag == DT_GNU_HASH)
			ret->gnu_hash = value;
	}
	return NULL;
}

// Nothing states how many symbols there are. The last is at the end of the last bucket's chain.
static struct pdata_error *count_hashed_symbols(struct elf_file *file, uint64_t address,
						uint64_t *ret)
{
	struct cursor c;
	TRY(read_memory(file, address, 16, &c));
	uint64_t buckets = cursor_u32(&c), first = cursor_u32(&c), filter_words = cursor_u32(&c);
	address += 16 + filter_words * file->word_size;
	TRY(read_memory(file, address, 4 * buckets, &c));
	uint64_t last = 0;
	while (cursor_left(&c)) {
		uint64_t start = cursor_u32(&c);
		last = MAX(last, start);
	}
	*ret = 0;
	if (last < first || !last)
		return NULL;
	for (address += 4 * buckets;; last++) {
		TRY(read_memory(file, address + 4 * (last - first), 4, &c));
		if (cursor_u32(&c) & 1 || c.overrun)
			break;
	}
	*ret = last + 1;
	return NULL;
}

static struct pdata_error *count_symbols(struct elf_file *file, const struct dynamic *dynamic,
					 uint64_t *ret)
{
	*ret = 0;
	if (dynamic->gnu_hash)
		return count_hashed_symbols(file, dynamic->gnu_hash, ret);
	struct cursor c;
	size_t width = file->machine == EM_S390 ? file->word_size : 4;
	if (dynamic->values[DT_HASH]) {
		TRY(read_memory(file, dynamic->values[DT_HASH] + width, width, &c));
		*ret = cursor_uint(&c, width);
	}
	return NULL;
}

// .eh_frame_hdr points at it. Its end is not stated, but it ends itself with an empty entry.
static struct pdata_error *find_eh_frame(struct elf_file *file, uint64_t index, uint64_t *ret)
{
	enum {
		FROM_HERE_IN_4_BYTES = 0x1b
	};
	struct cursor c;
	TRY(read_memory(file, index, 8, &c));
	cursor_u8(&c);
	bool is_usual = cursor_u8(&c) == FROM_HERE_IN_4_BYTES;
	cursor_u16(&c);
	*ret = is_usual ? index + 4 + sign_extend(cursor_u32(&c), 32) : 0;
	return NULL;
}

static struct pdata_error *add_dynamic(struct elf_file *file, const struct dynamic *dynamic,
				       uint64_t symbol_count)
{
	const uint64_t *values = dynamic->values;
	uint64_t symbols_size =
		symbol_count * (file->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	// A table that hashes no symbol has only imports, and its strings follow it.
	if (!symbol_count && values[DT_STRTAB] > values[DT_SYMTAB])
		symbols_size = values[DT_STRTAB] - values[DT_SYMTAB];
	bool has_addends = values[DT_PLTREL] == DT_RELA;
	const struct elf_section sections[] = {
		[STRINGS_INDEX] = {".dynstr", SHT_STRTAB, .address = values[DT_STRTAB],
				   .size = values[DT_STRSZ]},
		[SYMBOLS_INDEX] = {".dynsym", SHT_DYNSYM, STRINGS_INDEX,
				   .address = values[DT_SYMTAB], .size = symbols_size},
		{".rela.dyn", SHT_RELA, SYMBOLS_INDEX, .address = values[DT_RELA],
		 .size = values[DT_RELASZ]},
		{has_addends ? ".rela.plt" : ".rel.plt", has_addends ? SHT_RELA : SHT_REL,
		 SYMBOLS_INDEX, .address = values[DT_JMPREL], .size = values[DT_PLTRELSZ]},
		{".got.plt", SHT_NOBITS, .address = values[DT_PLTGOT]},
	};
	TRY(vector_append(&file->sections, (struct elf_section){""}));
	for (size_t i = 1; i < ARRAY_SIZE(sections); i++)
		TRY(add(file, sections[i]));
	return NULL;
}

static struct pdata_error *add_segment(struct elf_file *file, const GElf_Phdr *header)
{
	struct elf_section section = {.address = header->p_vaddr, .size = header->p_filesz};
	if (header->p_type == PT_LOAD) {
		section.name = header->p_flags & PF_X ? ".text" : ".data";
		section.type = SHT_PROGBITS;
		section.flags = (header->p_flags & PF_X ? SHF_EXECINSTR : 0) |
				(header->p_flags & PF_W ? SHF_WRITE : 0);
	} else if (header->p_type == PT_ARM_EXIDX && file->machine == EM_ARM) {
		section.name = ".ARM.exidx";
		section.type = SHT_ARM_EXIDX;
	}
	return section.name ? add(file, section) : NULL;
}

struct pdata_error *elf_make_up_sections(struct elf_file *file)
{
	// Until there is a section, memory is read through the segments.
	struct dynamic dynamic = {0};
	uint64_t symbol_count, eh_frame = 0;
	bool has_dynamic = false;
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_DYNAMIC && !has_dynamic)
			TRY(read_dynamic(file, &header, &dynamic));
		else if (header.p_type == PT_GNU_EH_FRAME)
			TRY(find_eh_frame(file, header.p_vaddr, &eh_frame));
		has_dynamic |= header.p_type == PT_DYNAMIC;
	}
	TRY(count_symbols(file, &dynamic, &symbol_count));

	file->has_made_up_sections = true;
	TRY(add_dynamic(file, &dynamic, symbol_count));
	for (int i = 0; i < LIMIT_MADE_UP_SEGMENTS && gelf_getphdr(file->elf, i, &header); i++)
		TRY(add_segment(file, &header));
	return eh_frame ? add(file, (struct elf_section){".eh_frame", SHT_PROGBITS,
							 .address = eh_frame, .size = UINT64_MAX})
			: NULL;
}
