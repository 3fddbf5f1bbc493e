#include "tools/live/events/functions.h"

#include <ctype.h>
#include <errno.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>

#include "readers/file.h"

struct candidate {
	struct code_range range;
	bool is_global, is_indirect;
};

typedef VECTOR(struct candidate) candidate_vector;

// Two tables, or two versions of a name, may give one function twice.
static struct pdata_error *add_candidate(candidate_vector *found, struct candidate candidate)
{
	vector_for_each(other, found)
		if (other->range.start == candidate.range.start)
			return NULL;
	return vector_append(found, candidate);
}

struct binary {
	int fd;
	Elf *elf;
};

static void binary_deinit(struct binary *binary)
{
	elf_end(binary->elf);
	fd_guard(&binary->fd);
}

static struct pdata_error *binary_open(struct binary *binary, const char *path)
{
	TRY(file_open_regular(path, &binary->fd, NULL));
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF)
		return error_new(ERROR_USAGE, "%s is not an ELF file", path);
	return NULL;
}

// Step to the next segment that holds code.
static bool next_code_segment(Elf *elf, int *index, GElf_Phdr *ret)
{
	while (gelf_getphdr(elf, (*index)++, ret))
		if (ret->p_type == PT_LOAD && ret->p_flags & PF_X)
			return true;
	return false;
}

static bool offset_of_code(Elf *elf, uint64_t address, uint64_t *ret)
{
	GElf_Phdr segment;
	for (int index = 0; next_code_segment(elf, &index, &segment);) {
		if (address - segment.p_vaddr < segment.p_filesz) {
			*ret = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

static struct pdata_error *search_table(Elf *elf, Elf_Scn *section, const char *name,
					candidate_vector *found)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return NULL;
	Elf_Data *table = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		// A name may end in "@VERSION".
		const char *text = elf_strptr(elf, header.sh_link, symbol.st_name);
		struct candidate candidate = {
			.range.size = symbol.st_size,
			.is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
			.is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
		};
		if (text && symbol.st_shndx != SHN_UNDEF &&
		    span_is(span_of(text, strcspn(text, "@")), name) &&
		    offset_of_code(elf, symbol.st_value, &candidate.range.start))
			TRY(add_candidate(found, candidate));
	}
	return NULL;
}

static struct pdata_error *search_file(const char *path, const char *name, candidate_vector *found)
{
	AUTO(binary_deinit) struct binary binary = {.fd = -1};
	TRY(binary_open(&binary, path));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary.elf, section));)
		TRY(search_table(binary.elf, section, name, found));
	return NULL;
}

// A kernel function reaches to the next symbol.
static struct pdata_error *search_kernel(const char *name, candidate_vector *found)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(host_read_all(&text, "/proc/kallsyms"));
	buffer_put_byte(&text, '\0');
	TRY(buffer_check(&text));
	for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);
		if (strlen(line) < 4)
			continue;
		vector_for_each(open, found)
			if (!open->range.size && address > open->range.start)
				open->range.size = address - open->range.start;
		if (!strchr("tTwW", line[1]) ||
		    !span_is(span_of(line + 3, strcspn(line + 3, "\t")), name))
			continue;
		if (!address)
			return error_remedy(
				error_new(ERROR_UNSUPPORTED, "the kernel hides its addresses"),
				"Run as root, with kernel.kptr_restrict below 2.");
		TRY(add_candidate(found, (struct candidate){{address}, isupper(line[1])}));
	}
	return NULL;
}

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *first = a, *second = b;
	return COMPARE(first->range.start, second->range.start);
}

static const struct candidate *choose(const candidate_vector *found, int which)
{
	if (which == FUNCTION_ONLY)
		return found->count == 1 ? found->items : NULL;
	if (which != FUNCTION_GLOBAL)
		return (size_t)which <= found->count ? &found->items[which - 1] : NULL;
	vector_for_each(candidate, found)
		if (candidate->is_global)
			return candidate;
	return NULL;
}

static struct pdata_error *no_choice(const char *owner, const char *name,
				     const candidate_vector *found)
{
	if (!found->count)
		return error_remedy(
			error_new(ERROR_USAGE, "%s has no function called %s", owner, name),
			"Give the name as the symbol table has it, mangled if it is C++ or Rust.");
	AUTO(buffer_deinit) struct buffer starts = {0};
	vector_for_each(candidate, found)
		buffer_printf(&starts, " %#" PRIx64, candidate->range.start);
	return error_remedy(
		error_new(ERROR_USAGE, "%s has %zu functions called %s", owner, found->count, name),
		"Give one of their starts instead:%s.", buffer_string(&starts));
}

struct pdata_error *function_find(const char *path, const char *name, int which,
				  struct code_range *ret)
{
	AUTO(vector_deinit) candidate_vector found = {0};
	TRY(path ? search_file(path, name, &found) : search_kernel(name, &found));
	vector_sort(&found, compare_candidates);
	const struct candidate *chosen = choose(&found, which);
	if (!chosen)
		return no_choice(path ?: "the kernel", name, &found);
	if (chosen->is_indirect)
		return error_remedy(error_new(ERROR_USAGE,
					      "%s is an ifunc, which only picks the real function",
					      name),
				    "Name the implementation that this processor uses.");
	*ret = chosen->range;
	return NULL;
}

struct pdata_error *file_address_of_code(const char *path, uint64_t offset, uint64_t *ret)
{
	AUTO(binary_deinit) struct binary binary = {.fd = -1};
	TRY(binary_open(&binary, path));
	GElf_Phdr segment;
	for (int index = 0; next_code_segment(binary.elf, &index, &segment);) {
		*ret = offset - segment.p_offset + segment.p_vaddr;
		if (offset - segment.p_offset < segment.p_filesz)
			return NULL;
	}
	struct pdata_error *error =
		error_new(ERROR_USAGE, "%s has no code at file offset %#" PRIx64, path, offset);
	uint64_t meant;
	if (offset_of_code(binary.elf, offset, &meant))
		return error_remedy(error, "The code with that address is at offset %#" PRIx64 ".",
				    meant);
	return error;
}

struct pdata_error *file_resolve_path(struct event_list *list, struct span path, const char **ret)
{
	const char *given;
	TRY(event_list_printf(list, &given, "%.*s", SPAN_ARGS(path)));
	// A container's file is reached only through the link, which leads nowhere once resolved.
	if (strncmp(given, "/proc/", 6) == 0 && access(given, F_OK) == 0) {
		*ret = given;
		return NULL;
	}
	char whole[PATH_MAX];
	if (!realpath(given, whole))
		return error_new(ERROR_USAGE, "cannot find '%s': %s", given, strerror(errno));
	return event_list_printf(list, ret, "%s", whole);
}
