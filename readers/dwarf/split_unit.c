#include "readers/dwarf/split_unit.h"

#if HAVE_DW

#include <dwarf.h>
#include <errno.h>

struct split_unit {
	struct split_sections sections;
	struct buffer image; // An ELF file of headers alone, through which libdw gets the sections.
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_Die root;

	// From the skeleton.
	enum byte_order order;
	uint64_t id, base;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	struct span addresses, old_ranges;
};

static void forget_sections(struct split_unit *unit)
{
	dwarf_end(HAND_OVER(unit->dwarf));
	elf_end(HAND_OVER(unit->elf));
	split_sections_deinit(&unit->sections);
}

void split_unit_close(struct split_unit *unit)
{
	if (!unit)
		return;
	forget_sections(unit);
	buffer_deinit(&unit->image);
	free(unit);
}

DEFINE_GUARD(unit_guard, struct split_unit, split_unit_close)

Dwarf_Die *split_unit_root(struct split_unit *unit)
{
	return &unit->root;
}

static void put_section_header(struct buffer *out, uint32_t name, uint32_t type, uint32_t size)
{
	const uint32_t words[] = {name, type, 0, 0, size ? sizeof(Elf32_Ehdr) : 0,
				  size, 0,    0, 1, 0};
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		buffer_put_uint(out, 4, words[i]);
}

// The header, the names, and then a null section, one for each of ours, and the names' own.
static void write_image(enum byte_order order, struct buffer *out)
{
	enum {
		NAME_ROOM = 32,
		NAMES_SIZE = NAME_ROOM * SPLIT_SECTIONS
	};
	*out = (struct buffer){.order = order, .data = out->data, .capacity = out->capacity};
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,   ELFMAG1,    ELFMAG2,
		ELFMAG3,   ELFCLASS32, order == ORDER_BIG ? ELFDATA2MSB : ELFDATA2LSB,
		EV_CURRENT};
	const uint32_t fields[][2] = {
		{2, ET_REL},
		{2, EM_NONE},
		{4, EV_CURRENT},
		{8, 0},
		{4, sizeof(Elf32_Ehdr) + NAMES_SIZE},
		{4, 0},
		{2, sizeof(Elf32_Ehdr)},
		{4, 0},
		{2, sizeof(Elf32_Shdr)},
		{2, SPLIT_SECTIONS + 2},
		{2, SPLIT_SECTIONS + 1},
	};
	buffer_put(out, ident, sizeof(ident));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		buffer_put_uint(out, fields[i][0], fields[i][1]);
	for (size_t i = 0; i < SPLIT_SECTIONS; i++) {
		buffer_put_byte(out, '\0');
		buffer_put_string(out, split_section_names[i]);
		buffer_fill(out, '\0', NAME_ROOM - 1 - strlen(split_section_names[i]));
	}
	put_section_header(out, 0, SHT_NULL, 0);
	for (size_t i = 0; i < SPLIT_SECTIONS; i++)
		put_section_header(out, NAME_ROOM * i + 1, SHT_PROGBITS, 0);
	put_section_header(out, 0, SHT_STRTAB, NAMES_SIZE);
}

// Give the sections to libdw, and see whether they have the skeleton's other half.
static struct pdata_error *match(struct split_unit *unit, bool *ret)
{
	if (!unit->sections.bytes[SPLIT_INFO].size)
		return NULL;
	write_image(unit->order, &unit->image);
	TRY(buffer_check(&unit->image));
	errno = 0;
	unit->elf = elf_memory((char *)unit->image.data, unit->image.size);
	for (size_t i = 0; i < SPLIT_SECTIONS; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(unit->elf, i + 1), NULL);
		if (!data)
			return error_no_memory();
		data->d_buf = (void *)unit->sections.bytes[i].data;
		data->d_size = unit->sections.bytes[i].size;
	}
	unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
	if (!unit->dwarf)
		return errno == ENOMEM ? error_no_memory() : NULL;
	dwarf_new_oom_handler(unit->dwarf, abort);
	uint8_t type;
	uint64_t id;
	for (Dwarf_CU *cu = NULL;
	     !*ret && dwarf_get_units(unit->dwarf, cu, &cu, NULL, &type, &unit->root, NULL) == 0;)
		*ret = type == DW_UT_split_compile &&
		       dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
		       id == unit->id;
	return NULL;
}

// The attribute under its standard name, or under the one that it had before DWARF 5.
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned old_name,
			       Dwarf_Attribute *room)
{
	return dwarf_attr(die, name, room) ?: dwarf_attr(die, old_name, room);
}

static struct pdata_error *read_from_base(struct elf_file *file, const char *section,
					  Dwarf_Attribute *base, struct span *ret)
{
	Dwarf_Word offset;
	TRY(elf_section_read(file, elf_section_named(file, section), ret));
	if (dwarf_formudata(base, &offset) == 0)
		*ret = span_slice(*ret, offset, UINT64_MAX);
	return NULL;
}

static struct pdata_error *read_skeleton(struct split_unit *unit, struct elf_file *file,
					 Dwarf_Die *skeleton)
{
	Dwarf_Attribute room;
	unit->order = file->order;
	if (dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, &unit->id,
			  &unit->address_size, &unit->offset_size) ||
	    (unit->address_size != 4 && unit->address_size != 8))
		return error_new(ERROR_FORMAT, "%s: a skeleton unit is damaged", file->path);
	if (dwarf_lowpc(skeleton, &unit->base))
		unit->base = 0;
	TRY(read_from_base(file, ".debug_addr",
			   either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &room),
			   &unit->addresses));
	return read_from_base(file, ".debug_ranges",
			      dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &room),
			      &unit->old_ranges);
}

struct pdata_error *split_unit_open(struct split_files *files, struct elf_file *file,
				    Dwarf_Die *skeleton, struct split_unit **ret)
{
	AUTO(unit_guard) struct split_unit *unit = calloc(1, sizeof(*unit));
	if (!unit)
		return error_no_memory();
	TRY(read_skeleton(unit, file, skeleton));
	Dwarf_Attribute room;
	const char *name =
		dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &room)) ?: "";
	const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &room));

	bool matches = false, saw_other = false;
	TRY(error_forgive(split_files_read_packed(files, unit->id, &unit->sections)));
	TRY(match(unit, &matches));
	for (unsigned place = 0; !matches && place < SPLIT_PLACES; place++) {
		forget_sections(unit);
		TRY(error_forgive(
			split_files_read_single(files, place, folder, name, &unit->sections)));
		TRY(match(unit, &matches));
		saw_other |= unit->dwarf != NULL;
	}
	if (!matches)
		return error_remedy(
			error_new(ERROR_NOT_FOUND, "its split debug file %s %s", name,
				  saw_other ? "is of another build" : "was not found"),
			"Put that build's .dwo files, or its .dwp, beside it or under --symfs.");
	*ret = HAND_OVER(unit);
	return NULL;
}

// 0 if there is none, which is where linkers leave discarded code too.
static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
	struct cursor c = cursor_over(unit->addresses, unit->order);
	cursor_take(&c, index, unit->address_size);
	return cursor_uint(&c, unit->address_size);
}

// libdw will not give a number that counts into a section which it lacks.
static uint64_t raw_value(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct span info = unit->sections.bytes[SPLIT_INFO];
	struct cursor c = cursor_over(
		span_slice(info, (uintptr_t)attribute->valp - (uintptr_t)info.data, UINT64_MAX),
		unit->order);
	switch (attribute->form) {
	case DW_FORM_addr:
		return cursor_uint(&c, unit->address_size);
	case DW_FORM_sec_offset:
		return cursor_uint(&c, unit->offset_size);
	case DW_FORM_addrx1:
		return cursor_u8(&c);
	case DW_FORM_addrx2:
		return cursor_u16(&c);
	case DW_FORM_addrx4:
		return cursor_u32(&c);
	default:
		return cursor_uleb128(&c);
	}
}

static bool read_address(const struct split_unit *unit, const Dwarf_Attribute *attribute,
			 uint64_t *ret)
{
	*ret = raw_value(unit, attribute);
	switch (attribute->form) {
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		*ret = address_at(unit, *ret);
		return true;
	default:
		return attribute->form == DW_FORM_addr;
	}
}

static struct cursor find_list(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct span lists =
		unit->version < 5 ? unit->old_ranges : unit->sections.bytes[SPLIT_RANGE_LISTS];
	uint64_t offset = raw_value(unit, attribute);
	if (attribute->form == DW_FORM_rnglistx) {
		size_t header_size = unit->offset_size == 8 ? 20 : 12;
		struct cursor c =
			cursor_over(span_slice(lists, header_size, UINT64_MAX), unit->order);
		cursor_take(&c, offset, unit->offset_size);
		offset = header_size + cursor_uint(&c, unit->offset_size);
		offset = c.overrun ? UINT64_MAX : offset;
	}
	return cursor_over(span_slice(lists, offset, UINT64_MAX), unit->order);
}

struct split_ranges split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die)
{
	struct split_ranges ranges = {unit, cursor_over((struct span){0}, unit->order), unit->base};
	Dwarf_Attribute low, high;
	Dwarf_Word size;
	if (dwarf_attr(die, DW_AT_ranges, &low)) {
		ranges.list = find_list(unit, &low);
	} else if (dwarf_attr(die, DW_AT_low_pc, &low) && dwarf_attr(die, DW_AT_high_pc, &high) &&
		   read_address(unit, &low, &ranges.start)) {
		ranges.has_single = true;
		if (!read_address(unit, &high, &ranges.end))
			ranges.end = dwarf_formudata(&high, &size) == 0 ? ranges.start + size : 0;
	}
	return ranges;
}

// An entry from before DWARF 5 is two addresses. Gives its kind in today's terms.
static uint8_t read_old_entry(struct split_ranges *ranges)
{
	size_t size = ranges->unit->address_size;
	uint64_t first = cursor_uint(&ranges->list, size),
		 second = cursor_uint(&ranges->list, size);
	if (sign_extend(first, size * 8) == -1) {
		ranges->base = second;
		return DW_RLE_base_address;
	}
	ranges->start = ranges->base + first;
	ranges->end = ranges->base + second;
	return first || second ? DW_RLE_offset_pair : DW_RLE_end_of_list;
}

// A .dwo is not relocated, so it has no kind that holds an address itself.
static uint8_t read_entry(struct split_ranges *ranges)
{
	struct cursor *c = &ranges->list;
	uint8_t kind = cursor_u8(c);
	switch (kind) {
	case DW_RLE_base_addressx:
		ranges->base = address_at(ranges->unit, cursor_uleb128(c));
		return DW_RLE_base_address;
	case DW_RLE_startx_endx:
		ranges->start = address_at(ranges->unit, cursor_uleb128(c));
		ranges->end = address_at(ranges->unit, cursor_uleb128(c));
		return kind;
	case DW_RLE_startx_length:
		ranges->start = address_at(ranges->unit, cursor_uleb128(c));
		ranges->end = ranges->start + cursor_uleb128(c);
		return kind;
	case DW_RLE_offset_pair:
		ranges->start = ranges->base + cursor_uleb128(c);
		ranges->end = ranges->base + cursor_uleb128(c);
		return kind;
	default:
		return DW_RLE_end_of_list;
	}
}

bool split_ranges_next(struct split_ranges *ranges)
{
	if (ranges->has_single) {
		ranges->has_single = false;
		return true;
	}
	uint8_t kind;
	do
		kind = ranges->unit->version < 5 ? read_old_entry(ranges) : read_entry(ranges);
	while (kind == DW_RLE_base_address && !ranges->list.overrun);
	return kind != DW_RLE_end_of_list && !ranges->list.overrun;
}

#endif
