#include "readers/elf/file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "format/base/cursor.h"
#include "format/limits.h"
#include "readers/elf/made_up_sections.h"
#include "readers/file.h"
#include "readers/unwrap.h"

enum {
	COMPRESSED_BY_ZLIB = 1,
	COMPRESSED_BY_ZSTD = 2,
};

void elf_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	fd_guard(&file->fd);
	vector_for_each(section, &file->sections)
		buffer_deinit(&section->bytes);
	vector_deinit(&file->sections);
	vector_deinit(&file->segments);
	buffer_deinit(&file->image);
	arena_deinit(&file->arena);
	free(file);
}

static struct pdata_error *check_range(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (range_fits(offset, size, file->size) && size <= SIZE_MAX / 2)
		return NULL;
	return error_new(ERROR_FORMAT,
			 "%s: %" PRIu64 " bytes are claimed at offset %#" PRIx64
			 ", but the file has %" PRIu64,
			 file->path, size, offset, file->size);
}

// The range has been checked.
static struct pdata_error *read_at(const struct elf_file *file, uint64_t offset, void *to,
				   size_t size)
{
	if (!to)
		return error_no_memory();
	if (file->fd >= 0)
		return file_read_at(file->fd, file->path, offset, to, size);
	memcpy(to, file->image.data + offset, size);
	return NULL;
}

static struct pdata_error *append_range(const struct elf_file *file, uint64_t offset, uint64_t size,
					struct buffer *out)
{
	TRY(check_range(file, offset, size));
	return read_at(file, offset, buffer_extend(out, size), size);
}

// libelf does not tell a lack of memory from a bad file, but errno does.
static struct pdata_error *libelf_error(const struct elf_file *file)
{
	if (errno == ENOMEM)
		return error_no_memory();
	return error_new(ERROR_FORMAT, "%s: not a valid ELF file", file->path);
}

// A file of another kind is not damaged, so it gets an error of another kind.
static struct pdata_error *explain_bad_header(const struct elf_file *file)
{
	AUTO(buffer_deinit) struct buffer start = {0};
	TRY(append_range(file, 0, MIN(file->size, SELFMAG), &start));
	if (span_starts_with(span_of_string(ELFMAG), buffer_span(&start)))
		return libelf_error(file);
	bool is_pe = span_starts_with(buffer_span(&start), span_of_string("MZ"));
	return error_new(ERROR_UNSUPPORTED, "%s is %s", file->path,
			 is_pe ? "a PE file, and not ELF" : "not an ELF file");
}

static struct pdata_error *read_sections(struct elf_file *file)
{
	size_t count, names;
	if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names))
		return errno == ENOMEM ? error_no_memory() : NULL;  // The segments may still serve.
	TRY(vector_resize(&file->sections, count > 1 ? count : 0)); // The first is always empty.
	count = file->sections.count;
	for (size_t i = 0; i < count; i++) {
		GElf_Shdr header;
		if (!gelf_getshdr(elf_getscn(file->elf, i), &header))
			return libelf_error(file);
		const char *name = elf_strptr(file->elf, names, header.sh_name);
		if (!name && errno == ENOMEM)
			return error_no_memory();
		file->sections.items[i] = (struct elf_section){
			.name = name ? name : "",
			.type = header.sh_type,
			.link = header.sh_link,
			.info = header.sh_info,
			.flags = header.sh_flags,
			.address = header.sh_addr,
			.offset = header.sh_offset,
			.size = header.sh_size,
			.alignment = header.sh_addralign,
			.entry_size = header.sh_entsize,
			.is_placed = file->type != ET_REL && header.sh_flags & SHF_ALLOC,
		};
		file->has_code |= header.sh_flags & SHF_EXECINSTR && header.sh_type != SHT_NOBITS;
	}
	return NULL;
}

// The kernel packs a module's code in the order of its sections, less what it frees after
// initialisation. It sizes a PLT as it loads, so where anything lands after that is not known.
static void place_module_code(struct elf_file *file)
{
	uint64_t end = 0;
	vector_for_each(section, &file->sections) {
		if (!(section->flags & SHF_ALLOC) || !(section->flags & SHF_EXECINSTR) ||
		    strncmp(section->name, ".init", 5) == 0)
			continue;
		if (strcmp(section->name, ".plt") == 0)
			break;
		section->address = ALIGN_UP(end, MAX(section->alignment, 1));
		section->is_placed = true;
		end = section->address + section->size;
	}
}

// objcopy keeps a debug file's addresses and sizes but not its offsets. Linkers put each segment at
// the first offset after the one before that is congruent to its address.
static uint64_t original_offset(const struct elf_file *file, const GElf_Phdr *header)
{
	const struct segment *before = file->segments.count ? vector_last(&file->segments) : NULL;
	uint64_t end = before ? before->offset + before->size : 0;
	return end + (header->p_vaddr - end) % MAX(header->p_align, 1);
}

static struct pdata_error *read_segments(struct elf_file *file)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		file->has_code |= !file->sections.count;
		struct segment segment = {header.p_offset, header.p_vaddr, header.p_filesz};
		if (!file->has_code && file->type != ET_CORE)
			segment = (struct segment){original_offset(file, &header), header.p_vaddr,
						   header.p_memsz};
		TRY(vector_append(&file->segments, segment));
	}
	if (errno == ENOMEM)
		return error_no_memory();
	if (file->segments.count)
		return NULL;
	// `perf inject --jit` writes no program headers.
	vector_for_each(section, &file->sections)
		if (section->is_placed && section->flags & SHF_EXECINSTR)
			TRY(vector_append(&file->segments,
					  (struct segment){section->offset, section->address,
							   section->size}));
	return NULL;
}

static struct pdata_error *read_headers(struct elf_file *file)
{
	elf_version(EV_CURRENT);
	errno = 0;
	file->elf = file->fd >= 0 ? elf_begin(file->fd, ELF_C_READ, NULL)
				  : elf_memory((char *)file->image.data, file->image.size);
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header))
		return errno == ENOMEM ? error_no_memory() : explain_bad_header(file);
	file->order = header.e_ident[EI_DATA] == ELFDATA2MSB ? ORDER_BIG : ORDER_LITTLE;
	file->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	file->type = header.e_type;
	file->machine = header.e_machine;
	file->arch = arch_from_elf(header.e_machine);
	file->build_id = build_id_of_elf(file->elf);
	TRY(read_sections(file));
	if (file->type == ET_REL)
		place_module_code(file);
	TRY(read_segments(file));
	bool lacks_sections =
		!file->sections.count && file->segments.count && file->type != ET_CORE;
	return lacks_sections ? elf_make_up_sections(file) : NULL;
}

static struct pdata_error *create(const char *path, struct elf_file **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->fd = -1;
	(*ret)->path = arena_copy(&(*ret)->arena, span_of_string(path));
	return (*ret)->path ? NULL : error_no_memory();
}

struct pdata_error *elf_open_image(struct span image, const char *name, struct elf_file **ret)
{
	AUTO(elf_guard) struct elf_file *file = NULL;
	TRY(create(name, &file));
	TRY(error_prefix(unwrap_all(image, LIMIT_ELF_INFLATED_SIZE, &file->image), "%s", name));
	file->size = file->image.size;
	TRY(read_headers(file));
	*ret = HAND_OVER(file);
	return NULL;
}

static struct pdata_error *too_large(uint64_t size)
{
	return error_new(ERROR_LIMIT, "%" PRIu64 " bytes are past the limit of %zu MiB", size,
			 LIMIT_ELF_INFLATED_SIZE / MIB(1));
}

struct pdata_error *elf_open(int fd, const char *path, struct elf_file **ret)
{
	AUTO_CLOSE int owned = fd;
	AUTO(elf_guard) struct elf_file *file = NULL;
	TRY(create(path, &file));
	struct stat status;
	if (fstat(fd, &status))
		return error_system(errno, "cannot read %s", path);
	file->fd = fd_hand_over(&owned);
	file->size = status.st_size;

	AUTO(buffer_deinit) struct buffer bytes = {0};
	TRY(append_range(file, 0, MIN(file->size, WRAPPER_MAGIC_SIZE), &bytes));
	if (wrapper_name(buffer_span(&bytes))) {
		if (file->size > LIMIT_ELF_INFLATED_SIZE)
			return error_prefix(too_large(file->size), "%s", path);
		TRY(append_range(file, bytes.size, file->size - bytes.size, &bytes));
		return elf_open_image(buffer_span(&bytes), path, ret);
	}
	TRY(read_headers(file));
	*ret = HAND_OVER(file);
	return NULL;
}

struct elf_section *elf_section_at(const struct elf_file *file, size_t index)
{
	if (index >= file->sections.count)
		return NULL;
	struct elf_section *section = &file->sections.items[index];
	bool has_bytes = section->type != SHT_NULL && section->type != SHT_NOBITS && section->size;
	return has_bytes ? section : NULL;
}

struct elf_section *elf_section_named(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->sections.count; i++)
		if (strcmp(file->sections.items[i].name, name) == 0)
			return elf_section_at(file, i);
	return NULL;
}

struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->sections.count; i++)
		if (file->sections.items[i].type == type)
			return elf_section_at(file, i);
	return NULL;
}

static const char DAMAGED[] = "its compressed bytes are damaged";

// Both libraries allocate as they work, and a lack of memory says nothing about the file.
static struct pdata_error *inflate_zstd(struct span packed, uint8_t *room, size_t size)
{
	size_t made = ZSTD_decompress(room, size, packed.data, packed.size);
	if (ZSTD_getErrorCode(made) == ZSTD_error_memory_allocation)
		return error_no_memory();
	return made == size ? NULL : error_new(ERROR_FORMAT, DAMAGED);
}

static struct pdata_error *inflate_zlib(struct span packed, uint8_t *room, size_t size)
{
	uLongf made = size;
	int status = uncompress(room, &made, packed.data, packed.size);
	if (status == Z_MEM_ERROR)
		return error_no_memory();
	return status == Z_OK && made == size ? NULL : error_new(ERROR_FORMAT, DAMAGED);
}

static struct pdata_error *inflate_section(const struct elf_file *file, struct span stored,
					   struct buffer *out)
{
	struct cursor c = cursor_over(stored, file->order);
	uint32_t method = cursor_u32(&c);
	cursor_span(&c, file->word_size - 4);
	uint64_t size = cursor_uint(&c, file->word_size);
	cursor_span(&c, file->word_size);
	struct span packed = cursor_rest(&c);
	if (size > LIMIT_ELF_INFLATED_SIZE)
		return too_large(size);
	if (size / LIMIT_EXPANSION > packed.size)
		return error_new(ERROR_LIMIT, "it claims to expand past the limit of %d to 1",
				 LIMIT_EXPANSION);
	uint8_t *room = buffer_extend(out, size);
	if (!room)
		return error_no_memory();
	if (method == COMPRESSED_BY_ZSTD)
		return inflate_zstd(packed, room, size);
	if (method == COMPRESSED_BY_ZLIB)
		return inflate_zlib(packed, room, size);
	return error_new(ERROR_UNSUPPORTED, "unknown compression method %u", method);
}

static struct pdata_error *load_section(const struct elf_file *file, struct elf_section *section)
{
	section->bytes.size = 0;
	if (section->flags & SHF_COMPRESSED) {
		AUTO(buffer_deinit) struct buffer stored = {0};
		TRY(append_range(file, section->offset, section->size, &stored));
		TRY(error_prefix(inflate_section(file, buffer_span(&stored), &section->bytes),
				 "%s: section %s", file->path, section->name));
	} else {
		TRY(append_range(file, section->offset, section->size, &section->bytes));
	}
	buffer_string(&section->bytes);
	TRY(buffer_check(&section->bytes));
	section->is_loaded = true;
	return NULL;
}

struct pdata_error *elf_section_read(struct elf_file *file, struct elf_section *section,
				     struct span *ret)
{
	if (section && !section->is_loaded)
		TRY(load_section(file, section));
	*ret = section ? buffer_span(&section->bytes) : span_of(NULL, 0);
	return NULL;
}

struct pdata_error *elf_section_peek(const struct elf_file *file, const struct elf_section *section,
				     uint64_t offset, size_t most, struct buffer *out)
{
	if (!section || section->flags & SHF_COMPRESSED || offset >= section->size)
		return NULL;
	TRY(check_range(file, section->offset, section->size));
	return append_range(file, section->offset + offset, MIN(most, section->size - offset), out);
}

static bool locate_in(struct segment part, uint64_t address, uint64_t size, uint64_t *offset)
{
	*offset = part.offset + (address - part.address);
	return address >= part.address && range_fits(address - part.address, size, part.size);
}

// Sections are trusted before segments, as only they show which bytes a file has had removed.
static bool locate(const struct elf_file *file, uint64_t address, uint64_t size, uint64_t *offset)
{
	vector_for_each(section, &file->sections) {
		struct segment part = {section->offset, section->address, section->size};
		if (section->is_placed && section->type != SHT_NOBITS &&
		    locate_in(part, address, size, offset))
			return true;
	}
	if (file->sections.count && file->type != ET_CORE)
		return false;
	vector_for_each(segment, &file->segments)
		if (locate_in(*segment, address, size, offset))
			return true;
	return false;
}

struct pdata_error *elf_read_memory(struct elf_file *file, uint64_t address, uint64_t size,
				    struct span *ret)
{
	*ret = span_of(NULL, 0);
	uint64_t offset;
	if (!locate(file, address, size, &offset))
		return NULL;
	TRY(check_range(file, offset, size));
	void *bytes = arena_array(&file->arena, size, 1);
	TRY(read_at(file, offset, bytes, size));
	*ret = span_of(bytes, size);
	return NULL;
}

struct pdata_error *elf_checksum(struct elf_file *file, uint32_t *ret)
{
	uint8_t block[KIB(32)];
	*ret = 0;
	for (uint64_t at = 0; at < file->size; at += sizeof(block)) {
		size_t size = MIN(file->size - at, sizeof(block));
		TRY(read_at(file, at, block, size));
		*ret = crc32(*ret, block, size);
	}
	return NULL;
}
