#include <inttypes.h>

#include "format/recording.h"

#define AS_TYPE_ENTRY(number, name, layout) [number] = {#name, layout##_layout},
static const struct {
	const char *name;
	layout_fn *layout;
} types[] = {RECORD_TYPES(AS_TYPE_ENTRY)};

const char *record_type_name(uint32_t type)
{
	return type < ARRAY_SIZE(types) ? types[type].name : NULL;
}

layout_fn *record_type_layout(uint32_t type)
{
	return type < ARRAY_SIZE(types) ? types[type].layout : NULL;
}

// All of a recording's events keep the id in the same place, so the first one's plan finds it.
static uint64_t event_id(const struct recording *recording, const struct record *record)
{
	const struct sample_plan *plan = &recording->events.items[0]->plan;
	size_t at = plan->identifier ? plan->identifier : plan->id;
	if (record->type != RECORD_SAMPLE)
		at = plan->trailer_id ? record->bytes.size - plan->trailer_id : 0;
	if (at < RECORD_HEADER_SIZE || !range_fits(at, sizeof(uint64_t), record->bytes.size))
		return 0;
	return load_u64(record->bytes.data + at, recording->order);
}

const struct event *record_event_by_id(const struct recording *recording,
				       const struct record *record)
{
	uint64_t id = event_id(recording, record);
	const struct event *event = id ? recording_event_by_id(recording, id) : NULL;
	return event || (id && record->type == RECORD_SAMPLE) ? event : recording->events.items[0];
}

static struct pdata_error *locate(struct pdata_error *error, const struct recording *recording,
				  const struct record *record)
{
	const char *name = record_type_name(record->type);
	return error_prefix(error, "%s: offset %#" PRIx64 ": %s record%s", recording->name,
			    record->offset, name ? name : "unknown",
			    record->compressed ? " inside the compressed one" : "");
}

static struct pdata_error *too_short(const struct record *record)
{
	return error_new(ERROR_FORMAT, "its fields need more than its %zu bytes",
			 record->bytes.size);
}

static struct pdata_error *split(const struct recording *recording, const struct record *record,
				 struct record_parts *ret)
{
	*ret = (struct record_parts){.body = record_body(record)};
	if (record->type < RECORD_FIRST_USER_TYPE)
		ret->event = record_event(recording, record);
	if (ret->event)
		ret->scope = ret->event->scope;
	ret->scope.misc = record->misc;

	if (record->type == RECORD_SAMPLE) {
		if (!ret->event)
			return error_new(ERROR_FORMAT, "no event has its id, %" PRIu64,
					 recording->events.count ? event_id(recording, record) : 0);
		if (ret->event->attr.sample_type > SAMPLE_KNOWN)
			return error_new(ERROR_FORMAT,
					 "sample_type %#" PRIx64
					 " has fields newer than this pdata",
					 ret->event->attr.sample_type);
	} else if (ret->event) {
		size_t size = ret->event->plan.trailer_size;
		if (size > ret->body.size)
			return too_short(record);
		ret->body.size -= size;
		ret->trailer = span_of(ret->body.data + ret->body.size, size);
	}
	return NULL;
}

struct pdata_error *record_split(const struct recording *recording, const struct record *record,
				 struct record_parts *ret)
{
	struct pdata_error *error = split(recording, record, ret);
	return error ? locate(error, recording, record) : NULL;
}

struct pdata_error *record_decode(const struct recording *recording, const struct record *record,
				  void *value, struct sample_id *id)
{
	struct record_parts parts;
	TRY(record_split(recording, record, &parts));
	struct cursor body = cursor_over(parts.body, recording->order);
	struct cursor trailer = cursor_over(parts.trailer, recording->order);
	layout_fn *layout = record_type_layout(record->type);
	if (value && !layout)
		return locate(
			error_new(ERROR_FORMAT, "type %" PRIu32 " has no layout", record->type),
			recording, record);
	if (id)
		*id = (struct sample_id){0};
	if ((value && !layout_decode(layout, &parts.scope, &body, value)) ||
	    (id && parts.trailer.size &&
	     !layout_decode(sample_id_layout, &parts.scope, &trailer, id)))
		return locate(too_short(record), recording, record);
	return NULL;
}

size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	size_t start = out->size;
	buffer_put_uint(out, sizeof(type), type);
	buffer_put_uint(out, sizeof(misc), misc);
	buffer_put_uint(out, sizeof(uint16_t), 0);
	return start;
}

struct pdata_error *record_end(struct buffer *out, size_t start)
{
	buffer_fill(out, 0, -(out->size - start) % 8);
	TRY(buffer_check(out));
	size_t size = out->size - start;
	if (size > RECORD_MAX_SIZE) {
		out->size = start;
		return error_new(ERROR_LIMIT, "%zu bytes do not fit in a record", size);
	}
	store_u16(out->data + start + 6, size, out->order);
	return NULL;
}

struct pdata_error *record_encode(struct buffer *out, uint32_t type, uint16_t misc,
				  const void *value, const struct event *event,
				  const struct sample_id *id)
{
	struct scope scope = event ? event->scope : (struct scope){0};
	scope.misc = misc;
	size_t start = record_begin(out, type, misc);
	layout_encode(record_type_layout(type), &scope, value, out);
	if (event && event->plan.trailer_size && type < RECORD_FIRST_USER_TYPE &&
	    type != RECORD_SAMPLE) {
		buffer_fill(out, 0, -(out->size - start) % 8);
		layout_encode(sample_id_layout, &scope, id ? id : &(struct sample_id){0}, out);
	}
	return record_end(out, start);
}

layout_fn *record_layout(const struct recording *recording, const struct record *record)
{
	const struct event *event =
		record->type == RECORD_SAMPLE ? record_event(recording, record) : NULL;
	return event && event->attr.sample_type > SAMPLE_KNOWN ? NULL
							       : record_type_layout(record->type);
}

struct pdata_error *record_check(const struct recording *recording, const struct record *record)
{
	union any_value value;
	struct sample sample;
	const struct event *event;
	if (!record_layout(recording, record))
		return NULL;
	return record->type == RECORD_SAMPLE ? sample_decode(recording, record, &sample, &event)
					     : record_decode(recording, record, &value, NULL);
}
