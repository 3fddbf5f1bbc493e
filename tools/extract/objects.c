// The embedded objects, laid out as perf's --symfs, --kallsyms and --buildid-dir expect.
#include <inttypes.h>

#include "format/base/path.h"
#include "readers/elf/build_id.h"
#include "tools/extract/elf.h"
#include "tools/extract/extract.h"

#define BUILD_ID_CACHE ".debug"

static struct pdata_error *write_elf(struct extraction *extraction, const char *name,
				     const struct excerpt *excerpt)
{
	return extraction_skip(
		elf_write(&extraction->folder, name, excerpt, extraction->input.recording->order));
}

// The cache tells apart builds that had one path, and is the only place for the vdso.
static struct pdata_error *write_mapped_file(struct extraction *extraction,
					     const struct excerpt *excerpt)
{
	const struct object_heading *heading = &excerpt->heading;
	extraction->has_elf = true;
	struct span id = heading->build_id.size ? heading->build_id : heading->file_build_id;
	if (id.size > 1) {
		struct build_id_text text =
			build_id_text(span_slice(id, 0, BUILD_ID_RECORDED_SIZE));
		const char *name = extraction_name(
			extraction, BUILD_ID_CACHE "/.build-id/%.2s/%s/%s", text.hex, text.hex + 2,
			heading->kind == OBJECT_VDSO ? "vdso" : "elf");
		if (!folder_has(&extraction->folder, name))
			TRY(write_elf(extraction, name, excerpt));
	}
	if (heading->kind == OBJECT_VDSO)
		return NULL;
	const char *path = extraction_name(extraction, "%.*s", SPAN_ARGS(heading->path));
	return write_elf(extraction, path + strspn(path, "/"), excerpt);
}

// A name on a line of its own cannot start another line or field.
static void put_word(struct buffer *out, const char *name, bool allow_spaces)
{
	for (; *name; name++)
		buffer_put_byte(out, (unsigned char)*name < ' ' + !allow_spaces ? '?' : *name);
}

static struct pdata_error *append_lines(struct extraction *extraction, const char *name,
					const struct buffer *lines)
{
	TRY(buffer_check(lines));
	return extraction_skip(folder_append(&extraction->folder, name, buffer_span(lines)));
}

// As kallsyms has it: "nf_tables" for ".../nf-tables.ko.xz" and for "[nf_tables]".
static void put_module_name(struct buffer *out, struct span path)
{
	struct span file = path_base(path);
	for (size_t at = 0; at < file.size; at++) {
		uint8_t letter = file.data[at];
		if (letter == '.' || letter == ']')
			break;
		if (letter != '[')
			buffer_put_byte(out, letter == '-' || letter <= ' ' ? '_' : letter);
	}
}

static struct pdata_error *write_kernel_symbols(struct extraction *extraction,
						const struct excerpt *excerpt, const char *module)
{
	const struct object_heading *heading = &excerpt->heading;
	AUTO(buffer_deinit) struct buffer lines = {0};
	// perf finds the kernel's place by the symbol that its map is named after.
	const char *anchor =
		strchr(extraction_name(extraction, "%.*s", SPAN_ARGS(heading->path)), ']');
	if (!module && anchor && anchor[1]) {
		buffer_printf(&lines, "%016" PRIx64 " T ", heading->pgoff ?: heading->start);
		put_word(&lines, anchor + 1, false);
		buffer_put_byte(&lines, '\n');
	}
	vector_for_each(symbol, &excerpt->places[PLACES_SYMBOLS]) {
		buffer_printf(&lines, "%016" PRIx64 " T ", symbol->address);
		put_word(&lines, symbol->name, false);
		if (module)
			buffer_printf(&lines, "\t[%s]", module);
		buffer_put_byte(&lines, '\n');
	}
	extraction->has_kallsyms = true;
	return append_lines(extraction, "kallsyms", &lines);
}

static struct pdata_error *write_kernel_part(struct extraction *extraction,
					     const struct excerpt *excerpt)
{
	AUTO(buffer_deinit) struct buffer module = {0};
	bool is_module = excerpt->heading.kind == OBJECT_MODULE;
	put_module_name(&module, excerpt->heading.path);
	TRY(write_kernel_symbols(extraction, excerpt, is_module ? buffer_string(&module) : NULL));
	if (!excerpt->places[PLACES_CODE].count)
		return NULL;
	return write_elf(extraction,
			 extraction_name(extraction, "code/%s.elf", buffer_string(&module)),
			 excerpt);
}

static struct pdata_error *write_generated(struct extraction *extraction,
					   const struct excerpt *excerpt)
{
	const struct object_heading *heading = &excerpt->heading;
	AUTO(buffer_deinit) struct buffer lines = {0};
	vector_for_each(symbol, &excerpt->places[PLACES_SYMBOLS]) {
		buffer_printf(&lines, "%" PRIx64 " %" PRIx64 " ", symbol->address, symbol->size);
		put_word(&lines, symbol->name, true);
		buffer_put_byte(&lines, '\n');
	}
	extraction->has_jit_maps = true;
	TRY(append_lines(extraction, extraction_name(extraction, "tmp/perf-%d.map", heading->pid),
			 &lines));
	if (!excerpt->places[PLACES_CODE].count)
		return NULL;
	const char *name =
		heading->size
			? extraction_name(extraction, "code/jit-%d-%" PRIx64 "-%" PRIu64 ".elf",
					  heading->pid, heading->start, heading->from)
			: extraction_name(extraction, "code/jit-%d.elf", heading->pid);
	return write_elf(extraction, name, excerpt);
}

static struct pdata_error *write_object(struct extraction *extraction, struct span section)
{
	AUTO(excerpt_deinit) struct excerpt excerpt = {0};
	TRY(error_prefix(excerpt_decode(&excerpt, section), "%s",
			 extraction->input.recording->name));
	if (!excerpt.places[PLACES_SYMBOLS].count)
		return NULL;
	switch (excerpt.heading.kind) {
	case OBJECT_FILE:
	case OBJECT_VDSO:
		return write_mapped_file(extraction, &excerpt);
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		return write_kernel_part(extraction, &excerpt);
	case OBJECT_JIT:
		return write_generated(extraction, &excerpt);
	default:
		return NULL;
	}
}

struct pdata_error *extract_objects(struct extraction *extraction)
{
	vector_for_each(section, &extraction->input.recording->sections) {
		if (section->kind == SECTION_OBJECT)
			TRY(extraction_skip(write_object(extraction, section->bytes)));
	}
	return NULL;
}
