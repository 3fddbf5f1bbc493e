// An event string and, after a newline, its filter, on a made-up machine that has every kind of
// PMU.
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tools/live/events/parse.h"
#include "tools/live/host/kernel.h"
#include "tools/live/tracers/address_filter.h"

// By how their paths end.
static const struct {
	const char *path, *text;
} files[] = {
	{"/format/event", "config:0-7,32-35"},
	{"/format/ldlat", "config1:0-15"},
	{"/format/retprobe", "config:0"},
	{"/format/tsc", "config:10"},
	{"/events/loads", "event=0xcd,ldlat=?"},
	{"cpu_core/events/slots", "event=4"},
	{"/sinks/etr", "0x7c7fa6e1"},
	{"intel_pt/nr_addr_filters", "3"},
	{"/proc/kallsyms", "10 T begin\n20 t twice\n30 t twice\t[module]\n40 T end\n"},
};

// These take the place of tools/live/host/kernel.c.
int kernel_open_path(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *end = strstr(path, files[i].path);
		if (!end || strcmp(end, files[i].path) != 0)
			continue;
		int fd = memfd_create("file", 0);
		if (pwrite(fd, files[i].text, strlen(files[i].text), 0) < 0)
			abort();
		return fd;
	}
	errno = ENOENT;
	return -1;
}

struct cpuid processor_cpuid(uint32_t leaf)
{
	return (struct cpuid){0};
}

static struct pdata_error *parse(const char *text, const char *filter)
{
	static const char *const pmus[] = {"cpu_atom", "cpu_core", "cs_etm",
					   "intel_pt", "kprobe",   "uprobe"};
	AUTO(event_list_deinit) struct event_list list = {.pmus.core_count = 2};
	for (uint32_t i = 0; i < ARRAY_SIZE(pmus); i++)
		TRY(vector_append(&list.pmus.all, (struct pmu){pmus[i], 6 + i, .is_core = i < 2}));
	TRY(events_parse(&list, text));
	vector_for_each(event, &list.events) {
		if (!event->name || &list.events.items[event->leader] > event)
			abort();
		event->filter = filter;
		if (filter && event->kind == EVENT_TRACER)
			TRY(address_filter_resolve(&list, event));
	}
	return NULL;
}

FUZZ(input)
{
	AUTO_FREE char *text = strndup((const char *)input.data, input.size);
	char *filter = text;
	strsep(&filter, "\n");
	return text ? parse(text, filter) : NULL;
}
