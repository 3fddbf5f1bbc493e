// One record: what all have in common, then its own fields, its trailer and its payload.
#include <stdio.h>

#include "format/sections/chunk.h"
#include "format/text/text.h"
#include "tools/output/dump/dumper.h"

// What the upper bits of misc mean in each type.
static const struct {
	uint32_t type;
	uint16_t bit;
	const char *name;
} misc_flags[] = {
	{RECORD_SAMPLE, MISC_EXACT_IP, "exact_ip"},
	{RECORD_MMAP, MISC_MMAP_DATA, "data"},
	{RECORD_MMAP2, MISC_MMAP_DATA, "data"},
	{RECORD_MMAP, MISC_PROC_MAP_TIMEOUT, "timed_out"},
	{RECORD_MMAP2, MISC_PROC_MAP_TIMEOUT, "timed_out"},
	{RECORD_COMM, MISC_COMM_EXEC, "exec"},
	{RECORD_FORK, MISC_FORK_EXEC, "exec"},
	{RECORD_SWITCH, MISC_SWITCH_OUT, "out"},
	{RECORD_SWITCH_CPU_WIDE, MISC_SWITCH_OUT, "out"},
	{RECORD_SWITCH, MISC_SWITCH_OUT_PREEMPT, "preempted"},
	{RECORD_SWITCH_CPU_WIDE, MISC_SWITCH_OUT_PREEMPT, "preempted"},
};

static const char *const mode_names[MISC_MODE_MASK + 1] = {
	[MODE_KERNEL] = "kernel",	  [MODE_USER] = "user",
	[MODE_HYPERVISOR] = "hypervisor", [MODE_GUEST_KERNEL] = "guest-kernel",
	[MODE_GUEST_USER] = "guest-user",
};

struct type_name type_name_of(uint32_t type)
{
	struct type_name name;
	const char *known = record_type_name(type);
	if (known)
		*stpncpy(name.text, known, sizeof(name.text) - 1) = '\0';
	else
		snprintf(name.text, sizeof(name.text), "TYPE_%u", type);
	return name;
}

static void dump_record_header(struct dumper *dumper, const struct record *record)
{
	struct listing *listing = &dumper->listing;
	if (!listing->is_json)
		listing_hex(listing, NULL, record->offset);
	listing_label(listing, "type", type_name_of(record->type).text);
	if (record->type == RECORD_SAMPLE && dumper->event)
		listing_string(listing, "event", dumper->event->name);
	if (listing->is_json)
		listing_unsigned(listing, "file_offset", record->offset);
	listing_flag(listing, "compressed", record->compressed);
	listing_unsigned(listing, "record_size", record->bytes.size);
	listing_hex(listing, "misc", record->misc);
	if (mode_names[record->misc & MISC_MODE_MASK])
		listing_string(listing, "mode", mode_names[record->misc & MISC_MODE_MASK]);
	for (size_t i = 0; record->misc > MISC_MODE_MASK && i < ARRAY_SIZE(misc_flags); i++) {
		if (misc_flags[i].type == record->type)
			listing_flag(listing, misc_flags[i].name, record->misc & misc_flags[i].bit);
	}
}

static void dump_chunk(struct dumper *dumper, const struct record *record)
{
	listing_open_object(&dumper->listing, "pdata_chunk");
	dump_encoded(dumper, chunk_layout, NULL, record_body(record), ORDER_LITTLE);
	listing_close_object(&dumper->listing);
}

static void dump_feature_record(struct dumper *dumper, const struct feature_record *carrier)
{
	listing_unsigned(&dumper->listing, "feature", carrier->feature);
	if (!carrier->data.size) // The end of the features, or a feature that is only a flag.
		return;
	unsigned bit = MIN(carrier->feature, FEATURE_BITS - 1);
	if (feature_name(bit))
		listing_string(&dumper->listing, "name", feature_name(bit));
	struct scope scope = feature_scope(dumper->recording);
	listing_open_object(&dumper->listing, "data");
	dump_encoded(dumper, feature_layout(dumper->recording, bit), &scope, carrier->data,
		     dumper->recording->order);
	listing_close_object(&dumper->listing);
}

static bool dump_body(struct dumper *dumper, const struct record *record,
		      const struct record_parts *parts)
{
	enum byte_order order = dumper->recording->order;
	struct cursor c = cursor_over(parts->body, order);
	struct feature_record carrier;
	if (record_is_chunk(record)) {
		dump_chunk(dumper, record);
		return true;
	}
	if (record->type == RECORD_HEADER_FEATURE &&
	    layout_decode(feature_record_layout, NULL, &c, &carrier)) {
		dump_feature_record(dumper, &carrier);
		return true;
	}
	return dump_encoded(dumper, record_type_layout(record->type), &parts->scope, parts->body,
			    order);
}

static void dump_trace(struct dumper *dumper, const struct record *record)
{
	struct sample sample;
	const struct event *event;
	if (record->type == RECORD_AUXTRACE)
		dump_intel_pt(dumper, record->payload);
	else if (record->type == RECORD_SAMPLE && dumper->event->attr.sample_type & SAMPLE_AUX &&
		 dumper_check(dumper, sample_decode(dumper->recording, record, &sample, &event)))
		dump_intel_pt(dumper, sample.aux);
}

static bool dump_contents(struct dumper *dumper, const struct record *record,
			  const struct record_parts *parts)
{
	if (!dump_body(dumper, record, parts))
		return false;
	if (parts->trailer.size) {
		listing_open_object(&dumper->listing, "sample_id");
		dump_encoded(dumper, sample_id_layout, &parts->scope, parts->trailer,
			     dumper->recording->order);
		listing_close_object(&dumper->listing);
	}
	if (record->payload.size)
		dump_bytes(dumper, "payload", record->payload);
	if (dumper->aux_packets && dumper->has_intel_pt)
		dump_trace(dumper, record);
	return true;
}

struct pdata_error *dump_record(struct dumper *dumper, const struct record *record)
{
	struct record_parts parts = {0};
	bool is_known = record_layout(dumper->recording, record);
	struct pdata_error *fault =
		is_known ? record_split(dumper->recording, record, &parts) : NULL;
	dumper->event = fault ? NULL : parts.event;

	listing_open_row(&dumper->listing, NULL, NULL);
	dump_record_header(dumper, record);
	if (fault || !is_known)
		dump_bytes(dumper, "undecoded", record_body(record));
	else if (!dump_contents(dumper, record, &parts))
		fault = record_decode(dumper->recording, record, &(union any_value){0}, NULL);
	listing_close_row(&dumper->listing);
	return fault;
}
