// The tables that describe a recording: its events, its features and its fields.
#include "samples/tables/inquiry.h"

// A pipe goes on describing itself until its last record.
static struct pdata_error *describe(struct inquiry *inquiry, const struct column_heading *headings)
{
	TRY(inquiry_open(inquiry));
	TRY(reader_complete(inquiry->reader));
	return builder_add_columns(&inquiry->builder, headings);
}

struct pdata_error *tabulate_events(struct inquiry *inquiry)
{
	static const struct column_heading headings[] = {
		{"name", ARROW_NAME},	    {"type", ARROW_UNSIGNED}, {"config", ARROW_UNSIGNED},
		{"has_stacks", ARROW_BOOL}, {"attr", ARROW_BYTES},    {0},
	};
	TRY(describe(inquiry, headings));
	vector_for_each(each, &reader_recording(inquiry->reader)->events) {
		const struct event *event = *each;
		const struct cell cells[] = {
			cell_string(event->name),
			cell_number(CELL_UNSIGNED, event->attr.type),
			cell_number(CELL_UNSIGNED, event->attr.config),
			cell_number(CELL_BOOL, event_has_stacks(event)),
			cell_fleeting(event->attr_bytes),
		};
		builder_put_row(&inquiry->builder, cells);
	}
	return NULL;
}

static void put_layout(struct json *json, const char *key, layout_fn *layout, struct scope scope,
		       const void *value);

static void put_member(struct json *json, const char *key, const struct field *field,
		       const struct scope *scope, const void *value)
{
	const struct span *bytes = field_member(field, value);
	union any_value item;
	switch (field->wire) {
	case WIRE_list:
	case WIRE_group:
		json_open_array(json, key);
		for (struct list_items items =
			     list_items(field_member(field, value), field->of, scope);
		     list_next(&items, &item);)
			put_layout(json, NULL, field->of, *scope, &item);
		return json_close_array(json);
	case WIRE_bytes:
	case WIRE_chars:
	case WIRE_cstr:
	case WIRE_hstr:
		return (field->show == SHOW_TEXT ? json_text : json_bytes)(json, key, *bytes);
	case WIRE_s16:
	case WIRE_s32:
	case WIRE_s64:
		return json_signed(json, key, (int64_t)field_integer(field, value));
	default:
		return json_unsigned(json, key, field_integer(field, value));
	}
}

// A layout of one field is that field's value.
static void put_layout(struct json *json, const char *key, layout_fn *layout, struct scope scope,
		       const void *value)
{
	const struct layout *described = layout();
	if (described->field_count == 1)
		return put_member(json, key, described->fields, &scope, value);
	json_open_object(json, key);
	for (size_t i = 0; i < described->field_count; i++) {
		const struct field *field = &described->fields[i];
		if (field->show == SHOW_NONE || !field_is_present(described, field, &scope, value))
			continue;
		if (field->is_version)
			scope.version = field_integer(field, value);
		if (layout == build_id_entry_layout && strcmp(field->name, "build_id") == 0)
			json_bytes(json, field->name, build_id_entry_id(value));
		else
			put_member(json, field->name, field, &scope, value);
	}
	json_close_object(json);
}

// These hold other formats, or say what the table of events does.
static bool is_opaque(unsigned bit)
{
	return bit == FEATURE_TRACING_DATA || bit == FEATURE_BPF_PROG_INFO ||
	       bit == FEATURE_BPF_BTF || bit == FEATURE_EVENT_DESC;
}

struct pdata_error *tabulate_features(struct inquiry *inquiry)
{
	static const struct column_heading headings[] = {
		{"bit", ARROW_UNSIGNED},
		{"name", ARROW_NAME},
		{"json", ARROW_NAME},
		{"bytes", ARROW_BYTES},
		{0},
	};
	TRY(describe(inquiry, headings));
	const struct recording *recording = reader_recording(inquiry->reader);
	AUTO(buffer_deinit) struct buffer text = {0};
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		if (!recording->features[bit].present)
			continue;
		layout_fn *layout = feature_layout(recording, bit);
		union any_value value;
		text.size = 0;
		if (layout && !is_opaque(bit) && feature_decode(recording, bit, &value))
			put_layout(&(struct json){&text}, NULL, layout, feature_scope(recording),
				   &value);
		const struct cell cells[] = {
			cell_number(CELL_UNSIGNED, bit),
			cell_string(feature_name(bit)),
			text.size ? cell_fleeting(buffer_span(&text)) : cell_string(NULL),
			cell_fleeting(buffer_span(&recording->features[bit].bytes)),
		};
		builder_put_row(&inquiry->builder, cells);
	}
	return buffer_check(&text);
}

struct pdata_error *tabulate_fields(struct inquiry *inquiry)
{
	static const struct column_heading headings[] = {
		{"name", ARROW_NAME}, {"help", ARROW_NAME}, {0}};
	AUTO(field_set_guard) struct field_set *set = NULL;
	AUTO(buffer_deinit) struct buffer list = {0};
	TRY(inquiry_open_replay(inquiry));
	TRY(builder_add_columns(&inquiry->builder, headings));
	TRY(field_set_create(inquiry->replay, &set));
	TRY(field_set_list(set, &list));
	for (size_t at = 0; at < list.size;) {
		struct span name = span_of_string((const char *)list.data + at);
		const char *help = NULL;
		uint32_t index;
		if (field_find(name, NULL)) {
			TRY(field_set_add(set, name, &index));
			help = field_set_get(set, index)->field->help;
		}
		builder_put_row(&inquiry->builder,
				(const struct cell[]){cell_fleeting(name), cell_string(help)});
		at += name.size + 1;
	}
	return NULL;
}
