#include "tools/live/events/event.h"

#include "format/limits.h"

void event_list_deinit(struct event_list *list)
{
	vector_for_each(source, &list->bpf_sources)
		vector_deinit(&source->links);
	vector_deinit(&list->bpf_sources);
	vector_deinit(&list->events);
	pmus_deinit(&list->pmus);
	arena_deinit(&list->arena);
}

struct pdata_error *event_list_add(struct event_list *list, enum event_kind kind,
				   struct capture_event **ret)
{
	if (list->events.count == LIMIT_EVENTS)
		return error_new(ERROR_USAGE, "a recording can hold only %d events", LIMIT_EVENTS);
	struct capture_event event = {.kind = kind, .leader = list->events.count};
	TRY(vector_append(&list->events, event));
	*ret = vector_last(&list->events);
	return NULL;
}

struct capture_event *event_list_find(const struct event_list *list, enum event_kind kind)
{
	vector_for_each(event, &list->events)
		if (event->kind == kind)
			return event;
	return NULL;
}

struct pdata_error *event_list_printf(struct event_list *list, const char **ret, const char *format,
				      ...)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	TRY(buffer_check(&text));
	*ret = arena_copy(&list->arena, buffer_span(&text));
	return *ret ? NULL : error_no_memory();
}

// An interrupt that comes late finds the kernel on the stack even so. Newer kernels therefore ask
// for privileges unless the chain's kernel part is excluded as well.
void event_exclude_kernel(struct capture_event *event)
{
	event->attr.flags |= ATTR_EXCLUDE_KERNEL;
	if (event->attr.sample_type & SAMPLE_CALLCHAIN)
		event->attr.flags |= ATTR_EXCLUDE_CALLCHAIN_KERNEL;
}
