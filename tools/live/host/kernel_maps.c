#include "tools/live/host/kernel_maps.h"

#include <stdio.h>

#include "readers/elf/build_id.h"
#include "tools/live/host/files.h"
#include "tools/output/console.h"

#define KERNEL_NAME "[kernel.kallsyms]"

static struct pdata_error *send_map(const struct kernel_maps *maps, const struct kernel_map *map,
				    uint64_t time, const struct capture_sink *sink)
{
	struct mmap_record record = {
		.pid = -1,
		.start = map->start,
		.len = map->end - map->start,
		.pgoff = map == &maps->text ? map->start : 0,
		.filename = span_of_string(map->name),
	};
	AUTO(buffer_deinit) struct buffer bytes = {.order = ORDER_HOST};
	TRY(record_encode(&bytes, RECORD_MMAP, MODE_KERNEL, &record, maps->event,
			  &(struct sample_id){.time = time}));
	return sink->put(sink->context, buffer_span(&bytes));
}

static struct pdata_error *send_build_id(const char *notes_path, const char *name,
					 const struct capture_sink *sink)
{
	AUTO(buffer_deinit) struct buffer notes = {0};
	TRY(error_forgive(host_read_all(&notes, "%s", notes_path)));
	struct build_id id = build_id_of_notes(buffer_span(&notes), ORDER_HOST);
	if (!id.size)
		return NULL;
	AUTO(buffer_deinit) struct buffer entry = {.order = ORDER_HOST};
	build_id_entry_put(&entry, MODE_KERNEL, build_id_span(&id), span_of_string(name));
	TRY(buffer_check(&entry));
	return sink->add_feature(sink->context, FEATURE_BUILD_ID, buffer_span(&entry));
}

// On x86, the size of the kernel's code in physical memory is that from _text to _etext.
// Gives 0 elsewhere, and to those who may not know.
static uint64_t text_size(void)
{
	AUTO(stream_guard)
	FILE *regions = host_arch() == ARCH_X86_64 ? host_open_stream("/proc/iomem") : NULL;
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
	AUTO(stream_guard) FILE *symbols = host_open_stream("/proc/kallsyms");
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

static struct pdata_error *list_modules(kernel_map_vector *ret)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(error_forgive(host_read_all(&text, "/proc/modules")));
	buffer_put_byte(&text, '\0');
	TRY(buffer_check(&text));
	struct kernel_map parsed;
	for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
		if (parse_module(line, &parsed))
			TRY(vector_append(ret, parsed));
	vector_sort(ret, compare_maps);
	// Since Linux 6.4 the size includes data that lies elsewhere.
	for (size_t i = 1; i < ret->count; i++)
		ret->items[i - 1].end = MIN(ret->items[i - 1].end, ret->items[i].start);
	return NULL;
}

static bool is_among(const struct kernel_map *module, const kernel_map_vector *modules)
{
	vector_for_each(other, modules)
		if (other->start == module->start && strcmp(other->name, module->name) == 0)
			return true;
	return false;
}

static struct pdata_error *send_new_modules(struct kernel_maps *maps, uint64_t time,
					    const struct capture_sink *sink)
{
	AUTO(vector_deinit) kernel_map_vector known = maps->modules;
	maps->modules = (kernel_map_vector){0};
	TRY(list_modules(&maps->modules));
	vector_for_each(module, &maps->modules) {
		if (is_among(module, &known))
			continue;
		char notes[128];
		snprintf(notes, sizeof(notes), "/sys/module/%.*s/notes/.note.gnu.build-id",
			 (int)strlen(module->name) - 2, module->name + 1);
		TRY(send_build_id(notes, module->name, sink));
		TRY(send_map(maps, module, time, sink));
	}
	return NULL;
}

static bool shows_addresses(const struct kernel_maps *maps)
{
	return maps->text.start < maps->text.end;
}

void kernel_maps_init(struct kernel_maps *maps, const struct event *event)
{
	*maps = (struct kernel_maps){.event = event, .text = find_text()};
	host_had_uevents(&maps->last_uevent);
	if (!shows_addresses(maps))
		console_warn("the kernel hides its addresses, so its functions will have no names; "
			     "run as root, with kernel.kptr_restrict below 2");
}

void kernel_maps_deinit(struct kernel_maps *maps)
{
	vector_deinit(&maps->modules);
}

struct pdata_error *kernel_maps_describe(struct kernel_maps *maps, const struct capture_sink *sink)
{
	if (maps->event)
		TRY(send_build_id("/sys/kernel/notes", KERNEL_NAME, sink));
	if (!shows_addresses(maps))
		return NULL;
	maps->modules.count = 0;
	TRY(send_map(maps, &maps->text, 0, sink));
	return send_new_modules(maps, 0, sink);
}

struct pdata_error *kernel_maps_follow(struct kernel_maps *maps, uint64_t time,
				       const struct capture_sink *sink)
{
	if (!shows_addresses(maps) || !host_had_uevents(&maps->last_uevent))
		return NULL;
	return send_new_modules(maps, time, sink);
}
