#include "readers/elf/build_id.h"

#include <gelf.h>

#include "format/base/cursor.h"

enum {
	LIMIT_NOTES_SIZE = 1 << 20,
};

struct build_id build_id_of_notes(struct span notes, enum byte_order order)
{
	struct build_id id = {0};
	struct cursor c = cursor_over(notes, order);
	while (cursor_left(&c) && !c.overrun) {
		uint32_t name_size = cursor_u32(&c), size = cursor_u32(&c), type = cursor_u32(&c);
		struct span name = cursor_span(&c, ALIGN_UP((uint64_t)name_size, 4));
		struct span content = cursor_span(&c, size);
		if (type == NT_GNU_BUILD_ID && content.size &&
		    span_is(span_until_nul(name), "GNU")) {
			id.size = MIN(content.size, sizeof(id.bytes));
			memcpy(id.bytes, content.data, id.size);
			break;
		}
		cursor_span(&c, (4 - size % 4) % 4);
	}
	return id;
}

static struct build_id search_range(Elf *elf, uint64_t offset, uint64_t size)
{
	const char *ident = elf_getident(elf, NULL);
	Elf_Data *data = NULL;
	if (ident && size && size <= LIMIT_NOTES_SIZE && offset <= INT64_MAX)
		data = elf_getdata_rawchunk(elf, (int64_t)offset, size, ELF_T_BYTE);
	if (!data)
		return (struct build_id){0};
	return build_id_of_notes(span_of(data->d_buf, data->d_size),
				 ident[EI_DATA] == ELFDATA2MSB ? ORDER_BIG : ORDER_LITTLE);
}

// Sections come first, since a debug file's program headers describe another file.
struct build_id build_id_of_elf(Elf *elf)
{
	struct build_id id = {0};
	GElf_Shdr section;
	for (Elf_Scn *scn = NULL; !id.size && (scn = elf_nextscn(elf, scn));)
		if (gelf_getshdr(scn, &section) && section.sh_type == SHT_NOTE)
			id = search_range(elf, section.sh_offset, section.sh_size);
	GElf_Phdr segment;
	for (int i = 0; !id.size && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			id = search_range(elf, segment.p_offset, segment.p_filesz);
	return id;
}

static struct build_id search_and_end(Elf *elf)
{
	struct build_id id = build_id_of_elf(elf);
	elf_end(elf);
	return id;
}

struct build_id build_id_of_file(int fd)
{
	elf_version(EV_CURRENT);
	return search_and_end(elf_begin(fd, ELF_C_READ, NULL));
}

struct build_id build_id_of_image(struct span image)
{
	elf_version(EV_CURRENT);
	return search_and_end(elf_memory((char *)image.data, image.size));
}

struct build_id build_id_as_recorded(struct span id)
{
	struct build_id recorded = {.size = id.size ? BUILD_ID_RECORDED_SIZE : 0};
	if (id.size)
		memcpy(recorded.bytes, id.data, MIN(id.size, recorded.size));
	return recorded;
}

bool build_id_matches(struct span recorded, struct span actual)
{
	struct build_id fitted = build_id_as_recorded(actual);
	return actual.size &&
	       (span_equal(recorded, actual) || span_equal(recorded, build_id_span(&fitted)));
}

struct build_id_text build_id_text(struct span id)
{
	struct build_id_text text = {0};
	for (size_t i = 0; i < MIN(id.size, (size_t)BUILD_ID_CAPACITY); i++) {
		text.hex[2 * i] = "0123456789abcdef"[id.data[i] >> 4];
		text.hex[2 * i + 1] = "0123456789abcdef"[id.data[i] & 15];
	}
	return text;
}
