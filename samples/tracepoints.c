#include "samples/tracepoints.h"

#include <inttypes.h>

#include "samples/tracepoints/printer.h"

struct tracepoint {
	struct trace_format format;
	bool prepared;
	struct trace_print *print; // NULL if its print format cannot be followed.
};

struct tracepoints {
	struct buffer bytes;
	struct tracing_data data;
	VECTOR(struct tracepoint) all;
	struct table index_by_id;
	struct trace_printer *printer;
};

static struct pdata_error *add_format(struct tracepoints *tracepoints,
				      const struct format_file *file)
{
	TRY(vector_append(&tracepoints->all, (struct tracepoint){0}));
	struct trace_format *format = &vector_last(&tracepoints->all)->format;
	TRY(trace_format_parse(file, tracepoints->data.order, format));
	return table_set(&tracepoints->index_by_id, format->id, tracepoints->all.count - 1);
}

struct pdata_error *tracepoints_create(const struct recording *recording,
				       kernel_symbol_fn *find_symbol, void *context,
				       struct tracepoints **ret)
{
	AUTO(tracepoints_guard) struct tracepoints *tracepoints = calloc(1, sizeof(*tracepoints));
	if (!tracepoints)
		return error_no_memory();
	struct buffer *bytes = &tracepoints->bytes;
	buffer_put_span(bytes, buffer_span(&recording->features[FEATURE_TRACING_DATA].bytes));
	TRY(buffer_check(bytes));
	TRY(error_forgive(tracing_data_decode(buffer_span(bytes), &tracepoints->data)));
	vector_for_each(file, &tracepoints->data.files)
		TRY(error_forgive(add_format(tracepoints, file)));
	if (tracepoints->all.count)
		TRY(trace_printer_create(&tracepoints->data, find_symbol, context,
					 &tracepoints->printer));
	*ret = HAND_OVER(tracepoints);
	return NULL;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	trace_printer_destroy(tracepoints->printer);
	vector_for_each(tracepoint, &tracepoints->all)
		trace_format_deinit(&tracepoint->format);
	vector_deinit(&tracepoints->all);
	table_deinit(&tracepoints->index_by_id);
	tracing_data_deinit(&tracepoints->data);
	buffer_deinit(&tracepoints->bytes);
	free(tracepoints);
}

static struct tracepoint *find(const struct tracepoints *tracepoints, const struct event *event)
{
	const struct table_slot *slot = table_find(&tracepoints->index_by_id, event->attr.config);
	if (!slot || event->attr.type != ATTR_TYPE_TRACEPOINT)
		return NULL;
	return &tracepoints->all.items[slot->value];
}

const struct trace_format *tracepoints_format(const struct tracepoints *tracepoints,
					      const struct event *event)
{
	const struct tracepoint *tracepoint = find(tracepoints, event);
	return tracepoint ? &tracepoint->format : NULL;
}

static void print_item(const struct trace_format *format, const struct trace_field *field,
		       struct span bytes, size_t i, struct buffer *out)
{
	uint64_t value = trace_field_item(format, field, bytes, i);
	if (field->kind == TRACE_ADDRESS)
		buffer_printf(out, "0x%" PRIx64, value);
	else if (field->is_signed)
		buffer_printf(out, "%" PRId64, (int64_t)value);
	else
		buffer_printf(out, "%" PRIu64, value);
}

void trace_field_print(const struct trace_format *format, const struct trace_field *field,
		       struct span bytes, struct buffer *out)
{
	if (field->kind == TRACE_TEXT) {
		buffer_put_span(out, bytes);
	} else if (field->kind == TRACE_BYTES) {
		for (size_t i = 0; i < bytes.size; i++)
			buffer_printf(out, "%02x", bytes.data[i]);
	} else {
		for (size_t i = 0; i < bytes.size / field->item_size; i++) {
			buffer_put_string(out, i ? "," : "");
			print_item(format, field, bytes, i, out);
		}
	}
}

static void print_fields(const struct trace_format *format, struct span raw, struct buffer *out)
{
	const char *separator = "";
	vector_for_each(field, &format->fields) {
		struct span bytes;
		if (field->is_common || !trace_field_bytes(format, field, raw, &bytes))
			continue;
		buffer_printf(out, "%s%.*s=", separator, SPAN_ARGS(field->name));
		trace_field_print(format, field, bytes, out);
		separator = " ";
	}
}

static bool is_whole(const struct trace_format *format, struct span raw)
{
	vector_for_each(field, &format->fields) {
		struct span bytes;
		if (!trace_field_bytes(format, field, raw, &bytes))
			return false;
	}
	return true;
}

void tracepoints_print(struct tracepoints *tracepoints, const struct event *event, struct span raw,
		       struct buffer *out)
{
	struct tracepoint *tracepoint = find(tracepoints, event);
	if (!tracepoint)
		return;
	if (!tracepoint->prepared) {
		struct pdata_error *error = trace_printer_prepare(
			tracepoints->printer, &tracepoint->format, &tracepoint->print);
		out->failed |= error != NULL;
		error_destroy(error);
		tracepoint->prepared = true;
	}
	if (!tracepoint->print || !is_whole(&tracepoint->format, raw) ||
	    !trace_printer_print(tracepoints->printer, tracepoint->print, raw, out))
		print_fields(&tracepoint->format, raw, out);
}
