#include "tools/capture/host/kernel_maps.h"

#include <stdio.h>

#include "readers/elf/build_id.h"
#include "tools/capture/host/files.h"
#include "tools/output/console.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct kernel_map {
	uint64_t start, end;
	char name[64];
};

static struct pdata_error *put_map(const struct event *event, const struct kernel_map *map,
				   uint64_t pgoff, struct buffer *records)
{
	struct mmap_record record = {
		.pid = -1,
		.start = map->start,
		.len = map->end - map->start,
		.pgoff = pgoff,
		.filename = span_of_string(map->name),
	};
	return record_encode(records, RECORD_MMAP, MODE_KERNEL, &record, event, NULL);
}

static struct pdata_error *put_build_id(const char *notes_path, const char *name,
					struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer notes = {0};
	TRY(error_forgive(host_read_all(&notes, "%s", notes_path)));
	struct build_id id = build_id_of_notes(buffer_span(&notes), ORDER_HOST);
	if (id.size)
		build_id_entry_put(out, MODE_KERNEL, build_id_span(&id), span_of_string(name));
	return buffer_check(out);
}

DEFINE_GUARD(stream_guard, FILE, fclose)

// On x86, the size of the kernel's code in physical memory is that from _text to _etext.
// Gives 0 elsewhere, and to those who may not know.
static uint64_t text_size(void)
{
	AUTO(stream_guard)
	FILE *regions = host_arch() == ARCH_X86_64 ? fopen("/proc/iomem", "re") : NULL;
	for (char line[256], *rest; regions && fgets(line, sizeof(line), regions);) {
		uint64_t first = strtoull(line, &rest, 16);
		if (first && strstr(rest, " : Kernel code\n"))
			return strtoull(rest + 1, NULL, 16) + 1 - first;
	}
	return 0;
}

// The map is named after the symbol at its start. The kernel is slow to list its symbols, so this
// reads no further than it must.
static struct kernel_map find_text(void)
{
	struct kernel_map text = {0};
	uint64_t size = text_size();
	AUTO(stream_guard) FILE *symbols = fopen("/proc/kallsyms", "re");
	for (char line[1024]; symbols && !text.end && fgets(line, sizeof(line), symbols);) {
		const char *name = strrchr(line, ' ');
		if (!name || name[1] != '_')
			continue;
		if (strcmp(name, " _text\n") == 0 ||
		    (strcmp(name, " _stext\n") == 0 && !text.start)) {
			text.start = strtoull(line, NULL, 16);
			snprintf(text.name, sizeof(text.name), KERNEL_NAME "%.*s",
				 (int)strlen(name) - 2, name + 1);
			if (size && text.start)
				text.end = text.start + size;
		} else if (strcmp(name, " _etext\n") == 0) {
			text.end = strtoull(line, NULL, 16);
		}
	}
	return text;
}

// NAME SIZE USERS DEPENDENTS STATE ADDRESS
static bool parse_module(char *line, struct kernel_map *ret)
{
	const char *name = strsep(&line, " ");
	const char *address = line ? strstr(line, " 0x") : NULL;
	if (!address)
		return false;
	ret->start = strtoull(address, NULL, 16);
	ret->end = ret->start + strtoull(line, NULL, 10);
	snprintf(ret->name, sizeof(ret->name), "[%.60s]", name);
	return ret->start;
}

static int compare_maps(const void *a, const void *b)
{
	const struct kernel_map *first = a, *second = b;
	return COMPARE(first->start, second->start);
}

static struct pdata_error *describe_modules(const struct event *event, struct buffer *records,
					    struct buffer *build_ids)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(error_forgive(host_read_all(&text, "/proc/modules")));
	buffer_put_byte(&text, '\0');
	TRY(buffer_check(&text));
	AUTO(vector_deinit) VECTOR(struct kernel_map) modules = {0};
	struct kernel_map parsed;
	for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
		if (parse_module(line, &parsed))
			TRY(vector_append(&modules, parsed));
	vector_sort(&modules, compare_maps);

	vector_for_each(module, &modules) {
		// Since Linux 6.4 the size includes data that lies elsewhere.
		if (module != vector_last(&modules))
			module->end = MIN(module->end, module[1].start);
		char notes[128];
		snprintf(notes, sizeof(notes), "/sys/module/%.*s/notes/.note.gnu.build-id",
			 (int)strlen(module->name) - 2, module->name + 1);
		TRY(put_map(event, module, 0, records));
		TRY(put_build_id(notes, module->name, build_ids));
	}
	return NULL;
}

struct pdata_error *kernel_maps_describe(const struct event *event, struct buffer *records,
					 struct buffer *build_ids)
{
	TRY(put_build_id("/sys/kernel/notes", KERNEL_NAME, build_ids));
	struct kernel_map text = find_text();
	if (text.end <= text.start) {
		console_warn("the kernel hides its addresses, so its functions will have no names; "
			     "run as root, with kernel.kptr_restrict below 2");
		return NULL;
	}
	TRY(put_map(event, &text, text.start, records));
	return describe_modules(event, records, build_ids);
}
