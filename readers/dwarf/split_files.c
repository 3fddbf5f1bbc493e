#include "readers/dwarf/split_files.h"

#include "format/base/cursor.h"
#include "format/base/path.h"
#include "readers/file.h"

const char *const split_section_names[SPLIT_SECTIONS] = {
	".debug_info.dwo",     ".debug_abbrev.dwo", ".debug_str_offsets.dwo",
	".debug_rnglists.dwo", ".debug_str.dwo",
};

void split_files_deinit(struct split_files *files)
{
	elf_close(files->package);
}

void split_sections_deinit(struct split_sections *sections)
{
	for (size_t i = 0; i < SPLIT_SECTIONS; i++)
		buffer_deinit(&sections->copies[i]);
	*sections = (struct split_sections){0};
}

// *ret is NULL if there is no ELF file there.
PRINTF_LIKE(2, 3)
static struct pdata_error *open_path(struct elf_file **ret, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer path = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&path, format, arguments);
	va_end(arguments);
	const char *text = buffer_string(&path);
	TRY(buffer_check(&path));
	int fd;
	*ret = NULL;
	struct pdata_error *error = file_open_regular(text, &fd, NULL);
	return error_forgive(error ?: elf_open(fd, text, ret));
}

// The row of a package's index that has a unit, counted from 1; or 0.
static uint32_t find_row(struct span ids, struct span rows, uint64_t id, enum byte_order order)
{
	size_t slots = ids.size / 8, at = id & (slots - 1), step = (id >> 32 & (slots - 1)) | 1;
	for (size_t tried = 0; tried < slots; tried++, at = (at + step) & (slots - 1)) {
		uint32_t row = load_u32(rows.data + 4 * at, order);
		if (!row || load_u64(ids.data + 8 * at, order) == id)
			return row;
	}
	return 0;
}

static struct pdata_error *read_part(struct elf_file *package, enum split_section which,
				     uint32_t offset, uint32_t size, struct split_sections *ret)
{
	struct elf_section *section = elf_section_named(package, split_section_names[which]);
	struct span whole;
	if (section && section->flags & SHF_COMPRESSED) {
		TRY(elf_section_read(package, section, &whole));
		ret->bytes[which] = span_slice(whole, offset, size);
		return NULL;
	}
	TRY(elf_section_peek(package, section, offset, size, &ret->copies[which]));
	ret->bytes[which] = buffer_span(&ret->copies[which]);
	return NULL;
}

static struct pdata_error *read_packed(struct elf_file *package, uint64_t id,
				       struct split_sections *ret)
{
	static const uint32_t kinds[] = {[SPLIT_INFO] = 1,
					 [SPLIT_ABBREV] = 3,
					 [SPLIT_STRING_OFFSETS] = 6,
					 [SPLIT_RANGE_LISTS] = 8};
	struct span index;
	TRY(elf_section_read(package, elf_section_named(package, ".debug_cu_index"), &index));
	struct cursor c = cursor_over(index, package->order);
	cursor_u32(&c); // The version. Before 5, kind 8 is of a section that no unit asks for.
	uint64_t columns = cursor_u32(&c), units = cursor_u32(&c), slots = cursor_u32(&c);
	struct span ids = cursor_span(&c, 8 * slots), rows = cursor_span(&c, 4 * slots);
	const uint8_t *heads = cursor_take(&c, columns, 4);
	const uint8_t *offsets = cursor_take(&c, units * columns, 4);
	const uint8_t *sizes = cursor_take(&c, units * columns, 4);
	uint32_t row = c.overrun ? 0 : find_row(ids, rows, id, c.order);
	if (!row || row > units)
		return NULL;
	for (size_t which = 0; which < ARRAY_SIZE(kinds); which++) {
		size_t column = 0;
		while (column < columns && load_u32(heads + 4 * column, c.order) != kinds[which])
			column++;
		size_t at = 4 * ((row - 1) * columns + column);
		if (column < columns)
			TRY(read_part(package, which, load_u32(offsets + at, c.order),
				      load_u32(sizes + at, c.order), ret));
	}
	return elf_section_read(package,
				elf_section_named(package, split_section_names[SPLIT_STRINGS]),
				&ret->bytes[SPLIT_STRINGS]);
}

// Units are found by id, so a package counts as the right one once it has had a unit.
struct pdata_error *split_files_read_packed(struct split_files *files, uint64_t id,
					    struct split_sections *ret)
{
	if (files->package)
		return read_packed(files->package, id, ret);
	const char *name = (const char *)path_base(span_of_string(files->binary_path)).data;
	const char *const places[][2] = {
		{files->symfs, files->binary_path},
		{files->symfs, name},
		{"", files->debug_path},
		{"", files->binary_path},
	};
	for (size_t i = 0; i < ARRAY_SIZE(places) && !files->package; i++) {
		AUTO(elf_guard) struct elf_file *file = NULL;
		if (places[i][0])
			TRY(open_path(&file, "%s%s%s.dwp", places[i][0], *places[i][0] ? "/" : "",
				      places[i][1]));
		if (file)
			TRY(error_forgive(read_packed(file, id, ret)));
		if (ret->bytes[SPLIT_INFO].size && ret->bytes[SPLIT_STRINGS].size)
			files->package = HAND_OVER(file);
		else
			split_sections_deinit(ret);
	}
	return NULL;
}

// With -fdebug-types-section, each type has a section of the same name as the unit's.
static struct pdata_error *find_info(struct elf_file *file, struct elf_section **ret)
{
	enum {
		UNIT_TYPE_AT = 6,
		SPLIT_TYPE_UNIT = 6
	};
	vector_for_each(section, &file->sections) {
		struct span bytes;
		if (strcmp(section->name, split_section_names[SPLIT_INFO]) != 0)
			continue;
		*ret = section;
		TRY(elf_section_read(file, section, &bytes));
		if (bytes.size > UNIT_TYPE_AT && bytes.data[UNIT_TYPE_AT] != SPLIT_TYPE_UNIT)
			break;
	}
	return NULL;
}

// The file is closed again, since a program has thousands.
static struct pdata_error *take_sections(struct elf_file *file, struct split_sections *ret)
{
	for (size_t i = 0; i < SPLIT_SECTIONS; i++) {
		struct elf_section *section = elf_section_named(file, split_section_names[i]);
		if (i == SPLIT_INFO)
			TRY(find_info(file, &section));
		TRY(elf_section_read(file, section, &ret->bytes[i]));
		if (section) {
			ret->copies[i] = section->bytes;
			section->bytes = (struct buffer){0};
		}
	}
	return NULL;
}

struct pdata_error *split_files_read_single(const struct split_files *files, unsigned place,
					    const char *folder, const char *name,
					    struct split_sections *ret)
{
	struct span none = {0}, symfs = span_of_string(files->symfs);
	const char *base = (const char *)path_base(span_of_string(name)).data;
	folder = name[0] == '/' || !folder ? "" : folder;
	const struct {
		bool is_there;
		struct span root;
		const char *folder, *name;
	} places[SPLIT_PLACES] = {
		{symfs.size, symfs, folder, name},
		{symfs.size, symfs, "", base},
		{true, none, folder, name},
		{true, path_folder(span_of_string(files->debug_path)), "", name},
		{true, path_folder(span_of_string(files->debug_path)), "", base},
		{true, path_folder(span_of_string(files->binary_path)), "", base},
	};
	__auto_type at = &places[place];
	AUTO(elf_guard) struct elf_file *file = NULL;
	if (at->is_there)
		TRY(open_path(&file, "%.*s%s%s%s%s", SPAN_ARGS(at->root), at->root.size ? "/" : "",
			      at->folder, *at->folder ? "/" : "", at->name));
	return file ? take_sections(file, ret) : NULL;
}
