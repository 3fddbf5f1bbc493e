#include "tools/live/events/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "writers/tracing_data.h"

struct pdata_error *tracefs_find(struct host_text *ret)
{
	struct host_text mounted = {""};
	host_find_mount("tracefs", NULL, &mounted);
	const char *folders[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing", mounted.text};
	bool denied = false;
	for (size_t i = 0; i < ARRAY_SIZE(folders) && *folders[i]; i++) {
		if (host_exists("%s/events/header_page", folders[i])) {
			snprintf(ret->text, sizeof(ret->text), "%s", folders[i]);
			return NULL;
		}
		denied |= errno == EACCES;
	}
	if (denied && *mounted.text)
		return error_remedy(
			error_system(EACCES, "cannot read the tracepoints in %s", mounted.text),
			"Run as root.");
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "tracepoints need tracefs, which is not mounted"),
		"As root, run `mount -t tracefs nodev /sys/kernel/tracing`.");
}

static struct pdata_error *add_tracepoint(struct event_list *list, const char *tracefs,
					  const char *system, const char *name)
{
	// A system's folder also holds files, and events that perf cannot open have no id.
	int64_t id;
	if (!host_number(&id, "%s/events/%s/%s/id", tracefs, system, name))
		return errno == EACCES ? error_system(errno, "cannot read %s:%s", system, name)
				       : NULL;
	struct capture_event *event;
	TRY(event_list_add(list, EVENT_TRACEPOINT, &event));
	event->attr.type = ATTR_TYPE_TRACEPOINT;
	event->attr.config = id;
	TRY(event_list_printf(list, &event->system, "%s", system));
	return event_list_printf(list, &event->tracepoint, "%s", name);
}

static struct pdata_error *add_from_system(struct event_list *list, const char *tracefs,
					   const char *system, const char *glob)
{
	AUTO(host_names_deinit) struct host_names names = {0};
	TRY(host_list(&names, "%s/events/%s", tracefs, system));
	vector_for_each(name, &names.all)
		if (fnmatch(glob, *name, 0) == 0)
			TRY(add_tracepoint(list, tracefs, system, *name));
	return NULL;
}

struct pdata_error *tracefs_add_matches(struct event_list *list, struct span system,
					struct span name)
{
	struct host_text tracefs;
	TRY(tracefs_find(&tracefs));
	const char *system_glob, *name_glob;
	TRY(event_list_printf(list, &system_glob, "%.*s", SPAN_ARGS(system)));
	TRY(event_list_printf(list, &name_glob, "%.*s", SPAN_ARGS(name)));

	size_t before = list->events.count;
	AUTO(host_names_deinit) struct host_names systems = {0};
	TRY(host_list(&systems, "%s/events", tracefs.text));
	vector_for_each(each, &systems.all)
		if (fnmatch(system_glob, *each, 0) == 0)
			TRY(add_from_system(list, tracefs.text, *each, name_glob));
	if (list->events.count > before)
		return NULL;
	return error_remedy(
		error_new(ERROR_USAGE, "no tracepoint matches '%s:%s'", system_glob, name_glob),
		LIST_REMEDY);
}

// A file of tracefs, kept in the arena.
static struct pdata_error *load(struct arena *arena, const char *tracefs, const char *name,
				struct span *ret)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	if (!name)
		return error_no_memory();
	TRY(host_read_all(&text, "%s/%s", tracefs, name));
	*ret = span_of(arena_copy(arena, buffer_span(&text)), text.size);
	return ret->data ? NULL : error_no_memory();
}

static bool is_repeat(const struct event_list *list, const struct capture_event *event)
{
	for (const struct capture_event *other = list->events.items; other < event; other++)
		if (other->kind == EVENT_TRACEPOINT && other->attr.config == event->attr.config)
			return true;
	return false;
}

struct pdata_error *tracefs_describe(const struct event_list *list, struct buffer *out)
{
	struct host_text tracefs;
	TRY(tracefs_find(&tracefs));
	AUTO(arena_deinit) struct arena arena = {0};
	AUTO(tracing_data_deinit)
	struct tracing_data data = {
		.order = ORDER_HOST,
		.long_size = arch_word_size(host_arch()) ?: sizeof(long),
		.page_size = host_page_size(),
	};
	TRY(load(&arena, tracefs.text, "events/header_page", &data.header_page));
	TRY(load(&arena, tracefs.text, "events/header_event", &data.header_event));
	TRY(error_forgive(load(&arena, tracefs.text, "printk_formats", &data.printk_formats)));

	vector_for_each(event, &list->events) {
		if (event->kind != EVENT_TRACEPOINT || is_repeat(list, event))
			continue;
		struct format_file file = {.system = span_of_string(event->system)};
		TRY(load(&arena, tracefs.text,
			 arena_printf(&arena, "events/%s/%s/format", event->system,
				      event->tracepoint),
			 &file.text));
		TRY(vector_append(&data.files, file));
	}
	return tracing_data_encode(&data, out);
}
