#include "tools/extract/elf.h"

#include <elf.h>

#include "readers/file.h"
#include "tools/output/console.h"
#include "writers/output_file.h"

#define LIMIT_ELF_SIZE (UINT64_C(1) << 31)

enum {
	LIMIT_ELF_SECTIONS = 60000,
	NOTE_ALIGNMENT = 4,
};

struct elf_section {
	const char *name;
	uint32_t type, flags;
	uint64_t address, offset, size;
	uint32_t link, info, entry_size;
};

// The file is its header, the code, and then the tail, which has all the rest.
struct elf {
	const char *name;
	const struct excerpt *excerpt;
	size_t word;
	VECTOR(struct segment) texts; // Where the code goes, by address. Text i is section i + 1.
	VECTOR(struct elf_section) sections;
	uint64_t tail_offset;
	struct buffer header, tail, strings;
};

static void elf_deinit(struct elf *elf)
{
	vector_deinit(&elf->texts);
	vector_deinit(&elf->sections);
	buffer_deinit(&elf->header);
	buffer_deinit(&elf->tail);
	buffer_deinit(&elf->strings);
}

#define SIZE_OF(elf, type) ((elf)->word == 8 ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

static bool holds_symbol(const struct excerpt *excerpt, const struct segment *segment)
{
	const place_vector *symbols = &excerpt->places[PLACES_SYMBOLS];
	size_t rank = vector_rank(symbols, address, segment->address + segment->size - 1);
	return segment->size && rank && symbols->items[rank - 1].address >= segment->address;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

static struct pdata_error *place_texts(struct elf *elf)
{
	const struct excerpt *excerpt = elf->excerpt;
	elf->tail_offset = SIZE_OF(elf, Ehdr);
	vector_for_each(segment, &excerpt->segments) {
		if (!holds_symbol(excerpt, segment))
			continue;
		if (!range_fits(segment->offset, segment->size, LIMIT_ELF_SIZE))
			return error_new(ERROR_LIMIT, "its code lies past the limit of 2 GiB");
		TRY(vector_append(&elf->texts, *segment));
		elf->tail_offset = MAX(elf->tail_offset, segment->offset + segment->size);
	}
	vector_for_each(code, &excerpt->places[PLACES_CODE]) {
		if (excerpt->segments.count)
			break;
		if (elf->texts.count == LIMIT_ELF_SECTIONS) {
			console_warn("%s lacks the code past the limit of %d sections", elf->name,
				     LIMIT_ELF_SECTIONS);
			break;
		}
		TRY(vector_append(&elf->texts,
				  (struct segment){elf->tail_offset, code->address, code->size}));
		elf->tail_offset += code->size;
	}
	vector_sort(&elf->texts, compare_addresses);
	elf->tail_offset = ALIGN_UP(elf->tail_offset, 8);
	return NULL;
}

static const struct segment *text_at(const struct elf *elf, uint64_t address)
{
	size_t rank = vector_rank(&elf->texts, address, address);
	const struct segment *text = rank ? &elf->texts.items[rank - 1] : NULL;
	return text && address - text->address < text->size ? text : NULL;
}

static void put(struct elf *elf, size_t width, uint64_t value)
{
	buffer_put_uint(&elf->tail, width, value);
}

static void put_string_offset(struct elf *elf, const char *text)
{
	put(elf, 4, elf->strings.size);
	buffer_put(&elf->strings, text, strlen(text) + 1);
}

// Where in the file the next part of the tail starts.
static uint64_t start_part(struct elf *elf)
{
	buffer_fill(&elf->tail, 0, ALIGN_UP(elf->tail.size, 8) - elf->tail.size);
	return elf->tail_offset + elf->tail.size;
}

static struct pdata_error *end_section(struct elf *elf, struct elf_section section)
{
	section.size = elf->tail_offset + elf->tail.size - section.offset;
	return vector_append(&elf->sections, section);
}

static struct pdata_error *add_build_id(struct elf *elf)
{
	struct span id = elf->excerpt->heading.file_build_id;
	if (!id.size)
		return NULL;
	struct elf_section section = {".note.gnu.build-id", SHT_NOTE, .offset = start_part(elf)};
	put(elf, 4, sizeof(ELF_NOTE_GNU));
	put(elf, 4, id.size);
	put(elf, 4, NT_GNU_BUILD_ID);
	buffer_put(&elf->tail, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	buffer_put_span(&elf->tail, id);
	buffer_fill(&elf->tail, 0, ALIGN_UP(id.size, NOTE_ALIGNMENT) - id.size);
	return end_section(elf, section);
}

static void put_symbol_range(struct elf *elf, const struct place *symbol)
{
	put(elf, elf->word, symbol->address | symbol->thumb);
	put(elf, elf->word, symbol->size);
}

// The section of the strings follows that of the symbols.
static struct pdata_error *add_symbols(struct elf *elf)
{
	struct elf_section section = {".symtab",
				      SHT_SYMTAB,
				      .offset = start_part(elf),
				      .link = elf->sections.count + 1,
				      .info = 1,
				      .entry_size = SIZE_OF(elf, Sym)};
	buffer_fill(&elf->tail, 0, section.entry_size);
	vector_for_each(symbol, &elf->excerpt->places[PLACES_SYMBOLS]) {
		const struct segment *text = text_at(elf, symbol->address);
		put_string_offset(elf, symbol->name);
		if (elf->word == 4)
			put_symbol_range(elf, symbol);
		put(elf, 1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC));
		put(elf, 1, STV_DEFAULT);
		put(elf, 2, text ? text - elf->texts.items + 1 : SHN_ABS);
		if (elf->word == 8)
			put_symbol_range(elf, symbol);
	}
	return end_section(elf, section);
}

static void put_program_headers(struct elf *elf)
{
	vector_for_each(text, &elf->texts) {
		put(elf, 4, PT_LOAD);
		if (elf->word == 8)
			put(elf, 4, PF_R | PF_X);
		put(elf, elf->word, text->offset);
		put(elf, elf->word, text->address);
		put(elf, elf->word, text->address);
		put(elf, elf->word, text->size);
		put(elf, elf->word, text->size);
		if (elf->word == 4)
			put(elf, 4, PF_R | PF_X);
		put(elf, elf->word, 1);
	}
}

// The last section is the strings, which end the file, and gain the sections' names here.
static void put_section_headers(struct elf *elf)
{
	struct elf_section *strings = vector_last(&elf->sections);
	strings->offset = start_part(elf) + elf->sections.count * SIZE_OF(elf, Shdr);
	vector_for_each(section, &elf->sections) {
		if (section->type == SHT_NULL)
			put(elf, 4, 0);
		else
			put_string_offset(elf, section->name);
		strings->size = elf->strings.size;
		put(elf, 4, section->type);
		put(elf, elf->word, section->flags);
		put(elf, elf->word, section->address);
		put(elf, elf->word, section->offset);
		put(elf, elf->word, section->size);
		put(elf, 4, section->link);
		put(elf, 4, section->info);
		put(elf, elf->word, section->type == SHT_NOTE ? NOTE_ALIGNMENT : 0);
		put(elf, elf->word, section->entry_size);
	}
	buffer_put_span(&elf->tail, buffer_span(&elf->strings));
}

static void put_file_header(const struct elf *elf, uint64_t programs, uint64_t sections,
			    struct buffer *out)
{
	const uint8_t identity[EI_NIDENT] = {
		ELFMAG0,
		ELFMAG1,
		ELFMAG2,
		ELFMAG3,
		elf->word == 8 ? ELFCLASS64 : ELFCLASS32,
		out->order == ORDER_BIG ? ELFDATA2MSB : ELFDATA2LSB,
		EV_CURRENT,
	};
	buffer_put(out, identity, sizeof(identity));
	buffer_put_uint(out, 2, ET_DYN);
	buffer_put_uint(out, 2, elf->excerpt->heading.elf_machine);
	buffer_put_uint(out, 4, EV_CURRENT);
	buffer_put_uint(out, elf->word, 0); // The entry point.
	buffer_put_uint(out, elf->word, elf->texts.count ? programs : 0);
	buffer_put_uint(out, elf->word, sections);
	buffer_put_uint(out, 4, 0); // The flags.
	buffer_put_uint(out, 2, SIZE_OF(elf, Ehdr));
	buffer_put_uint(out, 2, SIZE_OF(elf, Phdr));
	buffer_put_uint(out, 2, elf->texts.count);
	buffer_put_uint(out, 2, SIZE_OF(elf, Shdr));
	buffer_put_uint(out, 2, elf->sections.count);
	buffer_put_uint(out, 2, elf->sections.count - 1);
}

static struct pdata_error *build(struct elf *elf, struct buffer *header)
{
	TRY(place_texts(elf));
	buffer_put_byte(&elf->strings, 0);
	TRY(vector_append(&elf->sections, (struct elf_section){0}));
	vector_for_each(text, &elf->texts) {
		TRY(vector_append(&elf->sections,
				  (struct elf_section){".text", SHT_PROGBITS,
						       SHF_ALLOC | SHF_EXECINSTR, text->address,
						       text->offset, text->size}));
	}
	TRY(add_build_id(elf));
	TRY(add_symbols(elf));
	TRY(vector_append(&elf->sections, (struct elf_section){".strtab", SHT_STRTAB}));

	uint64_t programs = start_part(elf);
	put_program_headers(elf);
	uint64_t sections = start_part(elf);
	put_section_headers(elf);
	put_file_header(elf, programs, sections, header);
	TRY(buffer_check(&elf->strings));
	TRY(buffer_check(&elf->tail));
	return buffer_check(header);
}

static struct pdata_error *write_elf(int fd, const char *name, const void *context)
{
	const struct elf *elf = context;
	vector_for_each(code, &elf->excerpt->places[PLACES_CODE]) {
		const struct segment *text = text_at(elf, code->address);
		if (!text)
			continue;
		uint64_t distance = code->address - text->address;
		TRY(write_all_at(fd, name, text->offset + distance,
				 span_slice(code->bytes, 0, text->size - distance)));
	}
	TRY(write_all_at(fd, name, elf->tail_offset, buffer_span(&elf->tail)));
	return write_all_at(fd, name, 0, buffer_span(&elf->header));
}

struct pdata_error *elf_write(struct folder *folder, const char *name,
			      const struct excerpt *excerpt, enum byte_order order)
{
	enum arch arch = arch_from_elf(excerpt->heading.elf_machine);
	AUTO(elf_deinit)
	struct elf elf = {
		.name = name,
		.excerpt = excerpt,
		.word = arch == ARCH_UNKNOWN ? 8 : arch_word_size(arch),
		.header.order = order,
		.tail.order = order,
	};
	TRY(error_prefix(build(&elf, &elf.header), "%s", name));
	return folder_make(folder, name, write_elf, &elf);
}
