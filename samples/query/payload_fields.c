#include "samples/query/payload_fields.h"

#include <stdio.h>

#include "format/text/text.h"
#include "readers/btf/value.h"

enum {
	LARGEST_PAYLOAD = UINT16_MAX,
	LONGEST_PATH = 512,
};

struct pdata_error *payloads_init(struct payloads *payloads, const struct recording *recording)
{
	TRY(tracepoints_create(recording, NULL, NULL, &payloads->tracepoints));
	return payload_types_load(&payloads->types, recording);
}

void payloads_deinit(struct payloads *payloads)
{
	tracepoints_guard(&payloads->tracepoints);
	payload_types_deinit(&payloads->types);
}

static enum cell_type integer_type(bool is_signed, unsigned bits)
{
	if (bits > 53)
		return is_signed ? CELL_WIDE_SIGNED : CELL_WIDE;
	return is_signed ? CELL_SIGNED : CELL_UNSIGNED;
}

static void find_trace_field(const struct trace_format *format, const char *name,
			     struct payload_field *ret)
{
	struct span stem = span_of(name, strcspn(name, "["));
	char *end = NULL;
	int64_t item = name[stem.size] ? strtoll(name + stem.size + 1, &end, 10) : -1;
	if (end && (item < 0 || strcmp(end, "]") != 0))
		return;
	vector_for_each(field, &format->fields) {
		if (!span_equal(field->name, stem) || (end && field->kind != TRACE_ARRAY))
			continue;
		*ret = (struct payload_field){CELL_TEXT, format, field, item};
		if (field->kind == TRACE_ADDRESS)
			ret->type = CELL_ADDRESS;
		else if (field->kind == TRACE_INTEGER || end)
			ret->type = integer_type(field->is_signed, 8 * field->item_size);
		return;
	}
}

static struct cell read_trace_field(const struct payload_field *where, struct span payload,
				    struct buffer *scratch)
{
	const struct trace_field *field = where->field;
	struct span bytes;
	if (!trace_field_bytes(where->format, field, payload, &bytes))
		return (struct cell){CELL_ABSENT};
	if (field->kind == TRACE_TEXT)
		return cell_fleeting(bytes);
	if (where->type == CELL_TEXT) {
		trace_field_print(where->format, field, bytes, scratch);
		return cell_fleeting(buffer_span(scratch));
	}
	uint64_t item = MAX(where->item, 0);
	if (item >= bytes.size / field->item_size)
		return (struct cell){CELL_ABSENT};
	return cell_number(where->type, trace_field_item(where->format, field, bytes, item));
}

// Goes through a typed payload, and spells the path of each value in it.
struct member_walk {
	char path[LONGEST_PATH];
	struct {
		size_t length; // Of the path of the struct or array.
		unsigned items;
	} open[LIMIT_BTF_DEPTH + 1];
	size_t depth;

	const char *wanted;
	struct value found;
	bool has_found;
	struct buffer *names; // Or list them all.
};

static void visit_member(void *context, const struct value *value)
{
	struct member_walk *walk = context;
	if (value->kind == VALUE_STRUCT_END || value->kind == VALUE_ARRAY_END) {
		walk->depth--;
		return;
	}
	if (walk->has_found) {
		walk->depth += value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY;
		return;
	}
	size_t length = walk->open[walk->depth].length, room = sizeof(walk->path) - length;
	size_t added = value->name ? snprintf(walk->path + length, room, "%s%s", length ? "." : "",
					      value->name)
				   : snprintf(walk->path + length, room, "[%u]",
					      walk->open[walk->depth].items++);
	if (value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY) {
		walk->open[++walk->depth].length = length + MIN(added, room - 1);
		walk->open[walk->depth].items = 0;
	} else if (walk->names) {
		buffer_put(walk->names, walk->path, strlen(walk->path) + 1);
	} else if (added < room && strcmp(walk->path, walk->wanted) == 0) {
		walk->found = *value;
		walk->has_found = true;
	}
}

// A payload of zeros shows what members there are.
static struct pdata_error *walk_type(const struct payload_type *type, struct member_walk *walk)
{
	size_t size = MIN(type->size, LARGEST_PAYLOAD) + 1;
	AUTO_FREE void *zeros = calloc(1, size);
	if (!zeros)
		return error_no_memory();
	btf_value_walk(&type->btf, type->id, span_of(zeros, size), visit_member, walk);
	return NULL;
}

static enum cell_type type_of_value(const struct value *value)
{
	if (value->is_enum || value->kind == VALUE_TEXT || value->kind == VALUE_BYTES)
		return CELL_TEXT;
	if (value->kind == VALUE_BOOL)
		return CELL_BOOL;
	if (value->kind == VALUE_POINTER)
		return CELL_ADDRESS;
	return value->kind == VALUE_REAL ? CELL_REAL
					 : integer_type(value->kind == VALUE_SIGNED, value->bits);
}

static struct cell read_member(const struct payload_field *where, struct span payload,
			       struct buffer *scratch)
{
	struct member_walk walk = {.wanted = where->member};
	if (payload.size >= where->btf->size)
		btf_value_walk(&where->btf->btf, where->btf->id, payload, visit_member, &walk);
	const struct value *value = &walk.found;
	if (!walk.has_found)
		return (struct cell){CELL_ABSENT};
	if (where->type == CELL_REAL)
		return cell_real(value->real);
	if (where->type != CELL_TEXT)
		return cell_number(where->type, value->integer);
	if (value->kind == VALUE_TEXT)
		return cell_fleeting(value->bytes);
	if (value->kind == VALUE_BYTES)
		text_hex_bytes(scratch, value->bytes);
	else // A number that its enum has no name for.
		text_signed(scratch, (int64_t)value->integer);
	return cell_fleeting(buffer_span(scratch));
}

static const struct payload_type *type_of_event(const struct payloads *payloads,
						const struct event *event)
{
	const struct payload_types *types = &payloads->types;
	return event->index < types->by_event.count && types->by_event.items[event->index].id
		       ? &types->by_event.items[event->index]
		       : NULL;
}

static struct pdata_error *find_plain(const struct payloads *payloads, const struct event *event,
				      const char *name, struct payload_field *ret)
{
	const struct trace_format *format = tracepoints_format(payloads->tracepoints, event);
	const struct payload_type *type = type_of_event(payloads, event);
	if (format)
		find_trace_field(format, name, ret);
	if (format || !type)
		return NULL;
	struct member_walk walk = {.wanted = name};
	TRY(walk_type(type, &walk));
	if (walk.has_found)
		*ret = (struct payload_field){type_of_value(&walk.found), .btf = type,
					      .member = name};
	return NULL;
}

struct pdata_error *payloads_find(const struct payloads *payloads, const struct event *event,
				  const char *name, struct payload_field *ret)
{
	*ret = (struct payload_field){CELL_ABSENT};
	if (!(event->attr.sample_type & SAMPLE_RAW))
		return NULL;
	const char *colon = strchr(event->name, ':');
	const char *prefixes[] = {event->name, colon ? colon + 1 : event->name};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && !ret->type; i++) {
		size_t size = strlen(prefixes[i]);
		if (strncmp(name, prefixes[i], size) == 0 && name[size] == '.')
			TRY(find_plain(payloads, event, name + size + 1, ret));
	}
	return ret->type ? NULL : find_plain(payloads, event, name, ret);
}

struct cell payload_field_read(const struct payload_field *field, struct span payload,
			       struct buffer *scratch)
{
	return field->field ? read_trace_field(field, payload, scratch)
			    : read_member(field, payload, scratch);
}

struct pdata_error *payloads_list(const struct payloads *payloads, const struct event *event,
				  struct buffer *out)
{
	const struct trace_format *format = tracepoints_format(payloads->tracepoints, event);
	const struct payload_type *type = type_of_event(payloads, event);
	if (!(event->attr.sample_type & SAMPLE_RAW))
		return NULL;
	if (!format)
		return type ? walk_type(type, &(struct member_walk){.names = out}) : NULL;
	vector_for_each(field, &format->fields) {
		if (field->is_common)
			continue;
		buffer_put_span(out, span_until_nul(field->name));
		buffer_put_byte(out, '\0');
	}
	return NULL;
}
