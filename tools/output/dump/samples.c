// The fields of a sample that mean more than their bytes: registers, payloads and data sources.
#include <stdio.h>

#include "samples/memory/data_source.h"
#include "tools/output/dump/dumper.h"
#include "tools/output/payload.h"

static void dump_registers(struct dumper *dumper, const struct list *values, uint64_t mask)
{
	enum arch arch = recording_arch(dumper->recording);
	listing_open_object(&dumper->listing, "values");
	for (size_t i = 0; i < values->count && mask; i++, mask &= mask - 1) {
		unsigned bit = __builtin_ctzll(mask);
		struct span name = arch_register_name(arch, bit);
		char unnamed[16];
		if (!name.size)
			name = span_of(unnamed, snprintf(unnamed, sizeof(unnamed), "reg%u", bit));
		listing_key(&dumper->listing, name);
		listing_hex(&dumper->listing, NULL, list_u64(values, i));
	}
	listing_close_object(&dumper->listing);
}

bool touch_user_registers(struct dumper *dumper, const struct field *field,
			  const struct scope *scope, const void *value)
{
	if (!FIELD_IS(field, user_registers, values))
		return false;
	dump_registers(dumper, field_member(field, value), scope->attr->sample_regs_user);
	return true;
}

bool touch_intr_registers(struct dumper *dumper, const struct field *field,
			  const struct scope *scope, const void *value)
{
	if (!FIELD_IS(field, intr_registers, values))
		return false;
	dump_registers(dumper, field_member(field, value), scope->attr->sample_regs_intr);
	return true;
}

static void dump_trace_item(struct listing *listing, const struct trace_format *format,
			    const struct trace_field *field, struct span bytes, size_t i)
{
	uint64_t item = trace_field_item(format, field, bytes, i);
	int64_t exact = (int64_t)1 << 53; // What JSON readers hold without rounding.
	bool is_negative = field->is_signed && (int64_t)item < 0;
	if (field->kind == TRACE_ADDRESS || (is_negative ? (int64_t)item < -exact : item > BIT(53)))
		listing_hex(listing, NULL, item);
	else
		listing_signed(listing, NULL, (int64_t)item);
}

static void dump_trace_field(struct listing *listing, const struct trace_format *format,
			     const struct trace_field *field, struct span bytes)
{
	listing_key(listing, field->name);
	if (field->kind == TRACE_TEXT) {
		listing_text(listing, NULL, bytes);
	} else if (field->kind == TRACE_BYTES) {
		listing_bytes(listing, NULL, bytes);
	} else if (field->kind == TRACE_ARRAY) {
		listing_open_array(listing, NULL);
		for (size_t i = 0; i < bytes.size / field->item_size; i++)
			dump_trace_item(listing, format, field, bytes, i);
		listing_close_array(listing);
	} else {
		dump_trace_item(listing, format, field, bytes, 0);
	}
}

void dump_trace_fields(struct listing *listing, const struct trace_format *format, struct span raw,
		       bool with_common)
{
	listing_open_object(listing, "fields");
	vector_for_each(field, &format->fields) {
		struct span bytes;
		if ((with_common || !field->is_common) &&
		    trace_field_bytes(format, field, raw, &bytes))
			dump_trace_field(listing, format, field, bytes);
	}
	listing_close_object(listing);
}

static void dump_tracepoint(struct dumper *dumper, struct span raw)
{
	size_t size = dumper->recording->features[FEATURE_TRACING_DATA].bytes.size;
	if (!dumper->tracepoints || size != dumper->tracing_data_size) {
		tracepoints_destroy(HAND_OVER(dumper->tracepoints));
		dumper->tracing_data_size = size;
		if (!dumper_check(dumper, tracepoints_create(dumper->recording, NULL, NULL,
							     &dumper->tracepoints)))
			return;
	}
	const struct trace_format *format = tracepoints_format(dumper->tracepoints, dumper->event);
	if (format)
		dump_trace_fields(&dumper->listing, format, raw, true);
}

static void dump_bpf_output(struct dumper *dumper, struct span raw)
{
	struct listing *listing = &dumper->listing;
	struct payload_types *types = &dumper->payload_types;
	dumper_check(dumper, payload_types_load(types, dumper->recording));
	if (listing->is_json) {
		payload_print_json(&listing->json, types, dumper->event, raw);
	} else if (payload_type_of(types, dumper->event, raw)) {
		listing_open_object(listing, "fields");
		payload_print(listing->out, types, dumper->event, raw);
		listing_close_object(listing);
	} else if (payload_as_text(raw).size) {
		listing_text(listing, "text", payload_as_text(raw));
	}
}

static void dump_data_source(struct dumper *dumper, uint64_t source)
{
	AUTO(buffer_deinit) struct buffer words = {0};
	struct data_source decoded = data_source_decode(source);
	data_source_words(&words, &decoded);
	if (dumper_check(dumper, buffer_check(&words)))
		listing_text(&dumper->listing, "access", buffer_span(&words));
}

bool touch_sample(struct dumper *dumper, const struct field *field, const struct scope *scope,
		  const void *value)
{
	const struct sample *sample = value;
	if (FIELD_IS(field, sample, raw)) {
		dump_bytes(dumper, field->name, sample->raw);
		if (scope->attr->type == ATTR_TYPE_TRACEPOINT)
			dump_tracepoint(dumper, sample->raw);
		else if (event_is_bpf_output(dumper->event))
			dump_bpf_output(dumper, sample->raw);
		return true;
	}
	if (FIELD_IS(field, sample, data_src)) {
		listing_hex(&dumper->listing, field->name, sample->data_src);
		dump_data_source(dumper, sample->data_src);
		return true;
	}
	return false;
}
