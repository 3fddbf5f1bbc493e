#include "readers/tracing_data.h"

static struct span take_text(struct cursor *c, size_t size_width)
{
	return cursor_span(c, cursor_uint(c, size_width));
}

static struct span take_header(struct cursor *c, const char *name)
{
	if (!span_is(cursor_string(c), name))
		c->overrun = true;
	return take_text(c, 8);
}

static struct pdata_error *take_system(struct cursor *c, struct span system,
				       struct tracing_data *data)
{
	for (uint32_t left = cursor_u32(c); left; left--) {
		struct span text = take_text(c, 8);
		if (c->overrun)
			break;
		TRY(vector_append(&data->files, (struct format_file){system, text}));
	}
	return NULL;
}

struct pdata_error *tracing_data_decode(struct span bytes, struct tracing_data *ret)
{
	*ret = (struct tracing_data){0};
	struct cursor c = cursor_over(bytes, ORDER_LITTLE);
	if (!span_is(cursor_span(&c, strlen(TRACING_MAGIC)), TRACING_MAGIC))
		return error_new(ERROR_FORMAT, "the tracing data does not start with its magic");

	bool has_cmdlines = strcmp((const char *)cursor_string(&c).data, "0.6") >= 0;
	c.order = ret->order = cursor_u8(&c) ? ORDER_BIG : ORDER_LITTLE;
	ret->long_size = cursor_u8(&c);
	ret->page_size = cursor_u32(&c);
	ret->header_page = take_header(&c, "header_page");
	ret->header_event = take_header(&c, "header_event");
	TRY(take_system(&c, span_of_string(TRACING_FTRACE_SYSTEM), ret));
	for (uint32_t left = cursor_u32(&c); left && !c.overrun; left--)
		TRY(take_system(&c, cursor_string(&c), ret));
	ret->kallsyms = take_text(&c, 4);
	ret->printk_formats = take_text(&c, 4);
	if (has_cmdlines && cursor_left(&c))
		ret->saved_cmdlines = take_text(&c, 8);
	if (c.overrun)
		return error_new(ERROR_FORMAT, "the tracing data is damaged at byte %zu of %zu",
				 cursor_offset(&c), bytes.size);
	return NULL;
}

static struct pdata_error *index_by_id(const struct tracing_data *data, struct table *files)
{
	for (size_t i = 0; i < data->files.count; i++) {
		struct span name;
		uint64_t id;
		if (format_file_identity(&data->files.items[i], &name, &id))
			TRY(table_set(files, id, i));
	}
	return NULL;
}

struct pdata_error *tracing_data_name_events(struct recording *recording)
{
	struct span bytes = buffer_span(&recording->features[FEATURE_TRACING_DATA].bytes);
	AUTO(tracing_data_deinit) struct tracing_data data;
	AUTO(table_deinit) struct table files = {0};
	TRY(error_forgive(tracing_data_decode(bytes, &data)));
	TRY(index_by_id(&data, &files));

	vector_for_each(each, &recording->events) {
		struct event *event = *each;
		const struct table_slot *slot = table_find(&files, event->attr.config);
		if (event->named || event->attr.type != ATTR_TYPE_TRACEPOINT || !slot)
			continue;
		const struct format_file *file = &data.files.items[slot->value];
		struct span name;
		uint64_t id;
		format_file_identity(file, &name, &id);
		AUTO(buffer_deinit) struct buffer full = {0};
		buffer_printf(&full, "%.*s:%.*s", SPAN_ARGS(file->system), SPAN_ARGS(name));
		TRY(buffer_check(&full));
		TRY(recording_name_event(recording, event, buffer_span(&full)));
	}
	return NULL;
}
