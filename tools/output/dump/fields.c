// Shows any layout from its list of fields.
#include <stdio.h>

#include "format/sections/event.h"
#include "format/sections/object.h"
#include "format/sections/program.h"
#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/dump/dumper.h"

enum {
	BYTES_SHOWN = 128,
};

static const struct {
	layout_fn *layout;
	touch_fn *touch;
} touches[] = {
	{sample_layout, touch_sample},
	{user_registers_layout, touch_user_registers},
	{intr_registers_layout, touch_intr_registers},
	{mmap2_record_layout, touch_mmap2},
	{build_id_entry_layout, touch_build_id_entry},
	{tracing_data_feature_layout, touch_tracing_data},
	{bpf_entry_layout, touch_bpf_entry},
	{btf_entry_layout, touch_btf_entry},
	{event_section_layout, touch_event_section},
	{image_section_layout, touch_image_section},
	{program_section_layout, touch_program_section},
	{object_section_layout, touch_object_section},
};

void dumper_deinit(struct dumper *dumper)
{
	tracepoints_destroy(dumper->tracepoints);
	payload_types_deinit(&dumper->payload_types);
	btf_blobs_deinit(&dumper->btf);
	error_destroy(dumper->error);
}

bool dumper_check(struct dumper *dumper, struct pdata_error *error)
{
	if (dumper->error)
		error_destroy(error);
	else
		dumper->error = error;
	return !error;
}

bool dumper_is_damage(struct dumper *dumper, struct pdata_error *error)
{
	bool failed = error;
	dumper_check(dumper, error_forgive(error));
	return failed;
}

struct pdata_error *dumper_spill(struct dumper *dumper)
{
	return dumper->error ? HAND_OVER(dumper->error) : console_spill();
}

void dump_bytes(struct dumper *dumper, const char *name, struct span bytes)
{
	struct listing *listing = &dumper->listing;
	bool whole = listing->is_json || dumper->verbose || bytes.size <= BYTES_SHOWN;
	listing_bytes(listing, name, whole ? bytes : span_slice(bytes, 0, BYTES_SHOWN / 2));
	if (!whole)
		buffer_printf(listing->out, "...(%zu bytes)", bytes.size);
}

// The parts that are not zero: as text "(disabled,precise_ip=2)", in JSON the object NAME_bits.
static void dump_bits(struct listing *listing, const struct field *field, uint64_t word)
{
	if (listing->is_json) {
		char name[64];
		snprintf(name, sizeof(name), "%s_bits", field->name);
		json_open_object(&listing->json, name);
	}
	bool any = false;
	for (const struct bit_range *range = field->bits; range->width && word; range++) {
		uint64_t part = word & (UINT64_MAX >> (64 - range->width));
		word = word >> (range->width - 1) >> 1;
		if (!part || !range->name)
			continue;
		if (listing->is_json) {
			json_unsigned(&listing->json, range->name, part);
			continue;
		}
		buffer_put_byte(listing->out, any ? ',' : '(');
		buffer_put_string(listing->out, range->name);
		if (range->width > 1) {
			buffer_put_byte(listing->out, '=');
			text_unsigned(listing->out, part);
		}
		any = true;
	}
	if (listing->is_json)
		json_close_object(&listing->json);
	else if (any)
		buffer_put_byte(listing->out, ')');
}

static bool is_signed(const struct field *field)
{
	return field->wire == WIRE_s16 || field->wire == WIRE_s32 || field->wire == WIRE_s64 ||
	       field->wire == WIRE_sleb;
}

static void dump_integer(struct listing *listing, const struct field *field, const char *name,
			 uint64_t integer)
{
	if (field->show == SHOW_HEX) {
		listing_hex(listing, name, integer);
	} else if (field->show == SHOW_ID) {
		listing_id(listing, name, integer);
	} else if (field->show == SHOW_FLOAT) {
		double real;
		memcpy(&real, &integer, sizeof(real));
		listing_real(listing, name, real);
	} else if (is_signed(field)) {
		listing_signed(listing, name, (int64_t)integer);
	} else {
		listing_unsigned(listing, name, integer);
	}
	if (field->bits)
		dump_bits(listing, field, integer);
}

static void dump_field(struct dumper *dumper, const struct field *field, const char *name,
		       const struct scope *scope, const void *value)
{
	const struct list *list = field_member(field, value);
	const struct span *span = field_member(field, value);
	switch (field->wire) {
	case WIRE_list:
		dump_list(dumper, name, field->of, scope, list);
		break;
	case WIRE_group:
		listing_open_object(&dumper->listing, name);
		dump_encoded(dumper, field->of, scope, list->bytes, list->order);
		listing_close_object(&dumper->listing);
		break;
	case WIRE_bytes:
	case WIRE_chars:
	case WIRE_cstr:
	case WIRE_hstr:
		if (field->show == SHOW_TEXT)
			listing_text(&dumper->listing, name, *span);
		else
			dump_bytes(dumper, name, *span);
		break;
	default:
		dump_integer(&dumper->listing, field, name, field_integer(field, value));
	}
}

static void dump_array(struct dumper *dumper, const char *name, layout_fn *layout,
		       const struct scope *scope, const struct list *list)
{
	listing_open_array(&dumper->listing, name);
	if (layout == item_hex_layout) { // Call chains, which are most of a dump.
		for (size_t i = 0; i < list->count; i++)
			listing_hex(&dumper->listing, NULL, list_u64(list, i));
	} else {
		union any_value item;
		for (struct list_items it = list_items(list, layout, scope); list_next(&it, &item);)
			dump_field(dumper, layout()->fields, NULL, scope, &item);
	}
	listing_close_array(&dumper->listing);
}

void dump_list(struct dumper *dumper, const char *name, layout_fn *layout,
	       const struct scope *scope, const struct list *list)
{
	struct listing *listing = &dumper->listing;
	if (layout()->field_count == 1) {
		dump_array(dumper, name, layout, scope, list);
		return;
	}
	listing_open_table(listing, name);
	union any_value item;
	uint64_t index = 0;
	for (struct list_items it = list_items(list, layout, scope); list_next(&it, &item);) {
		listing_open_row(listing, NULL, name);
		if (!listing->is_json) {
			buffer_put_byte(listing->out, '[');
			text_unsigned(listing->out, index++);
			buffer_put_byte(listing->out, ']');
		}
		dump_fields(dumper, layout, scope, &item);
		listing_close_row(listing);
		dumper_check(dumper, dumper_spill(dumper));
	}
	listing_close_table(listing);
}

static touch_fn *touch_of(layout_fn *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(touches); i++) {
		if (touches[i].layout == layout)
			return touches[i].touch;
	}
	return NULL;
}

void dump_fields(struct dumper *dumper, layout_fn *layout, const struct scope *scope,
		 const void *value)
{
	const struct layout *described = layout();
	touch_fn *touch = touch_of(layout);
	struct scope inner = scope ? *scope : (struct scope){0};
	for (size_t i = 0; i < described->field_count; i++) {
		const struct field *field = &described->fields[i];
		if (!field_is_present(described, field, &inner, value))
			continue;
		if (field->is_version)
			inner.version = field_integer(field, value);
		if (!(touch && touch(dumper, field, &inner, value)) && field->show != SHOW_NONE)
			dump_field(dumper, field, field->name, &inner, value);
	}
}

static bool is_padding(struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (bytes.data[i])
			return false;
	}
	return true;
}

bool dump_encoded(struct dumper *dumper, layout_fn *layout, const struct scope *scope,
		  struct span bytes, enum byte_order order)
{
	struct cursor c = cursor_over(bytes, order);
	union any_value value;
	if (!layout || !layout_decode(layout, scope, &c, &value)) {
		dump_bytes(dumper, "undecoded", bytes);
		return false;
	}
	dump_fields(dumper, layout, scope, &value);
	struct span extra = cursor_rest(&c);
	if (!is_padding(extra))
		dump_bytes(dumper, "extra", extra);
	return true;
}
