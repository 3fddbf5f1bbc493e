// Shows any part of a recording field by field, as text or JSON. This is what the parts share.
#pragma once

#include "readers/container/reader.h"
#include "samples/bpf/btf_blobs.h"
#include "samples/bpf/payload.h"
#include "samples/tracepoints.h"
#include "tools/output/dump/listing.h"

struct dumper {
	struct listing listing;
	const struct recording *recording;
	bool verbose;	  // Show all bytes, and every item of BTF, formats and embedded objects.
	bool aux_packets; // Decode hardware traces.

	const struct event *event; // Of the record being dumped, or NULL.
	bool has_intel_pt;

	// Made when they are first needed, and again once a pipe has brought more.
	struct tracepoints *tracepoints;
	size_t tracing_data_size;
	struct payload_types payload_types;
	struct btf_blobs btf;

	struct pdata_error *error; // The first, for functions that return none.
};

void dumper_deinit(struct dumper *dumper);

// False if `error` is one, which is then kept if it is the first.
bool dumper_check(struct dumper *dumper, struct pdata_error *error);

// Whether there is an error, which for bad input is then forgotten.
bool dumper_is_damage(struct dumper *dumper, struct pdata_error *error);

// Write out what has gathered, and hand over any error.
MUST_USE struct pdata_error *dumper_spill(struct dumper *dumper);

// fields.c: any layout. These add to the open row or object.
void dump_fields(struct dumper *dumper, layout_fn *layout, const struct scope *scope,
		 const void *value);
// Decode first. Bytes left over are shown as "extra"; if they do not fit, all are "undecoded".
bool dump_encoded(struct dumper *dumper, layout_fn *layout, const struct scope *scope,
		  struct span bytes, enum byte_order order);
void dump_list(struct dumper *dumper, const char *name, layout_fn *layout,
	       const struct scope *scope, const struct list *list);
// As text, long bytes are cut short unless the dump is verbose.
void dump_bytes(struct dumper *dumper, const char *name, struct span bytes);

// Shows a field of one layout in a way of its own. `value` is the whole struct. False leaves the
// field to be shown in the usual way.
typedef bool touch_fn(struct dumper *dumper, const struct field *field, const struct scope *scope,
		      const void *value);

#define FIELD_IS(field, tag, member) ((field)->offset == offsetof(struct tag, member))

// samples.c
touch_fn touch_sample, touch_user_registers, touch_intr_registers;
// The object "fields" of a tracepoint's payload, which `script --json` has too.
void dump_trace_fields(struct listing *listing, const struct trace_format *format, struct span raw,
		       bool with_common);
// bpf.c
touch_fn touch_bpf_entry, touch_btf_entry;
touch_fn touch_event_section, touch_image_section, touch_program_section;
// header.c
touch_fn touch_mmap2, touch_build_id_entry, touch_tracing_data, touch_object_section;

// header.c: the container, events, features and sections, as one row or, as text, several.
MUST_USE struct pdata_error *dump_header(struct dumper *dumper, const struct container *container);

// records.c. An ERROR_FORMAT means that the record was shown as bytes.
MUST_USE struct pdata_error *dump_record(struct dumper *dumper, const struct record *record);

// The name of any record type: TYPE_<n> if it is unknown.
struct type_name {
	char text[32];
};

struct type_name type_name_of(uint32_t type);

// stats.c: counts of records, and of each event's samples.
struct stats {
	const struct recording *recording;
	uint64_t common[128];
	struct table others;
	VECTOR(uint64_t) samples;
};

MUST_USE struct pdata_error *stats_add(struct stats *stats, const struct record *record);
// Add all the remaining records.
MUST_USE struct pdata_error *stats_scan(struct stats *stats, struct reader *reader,
					unsigned threads);
MUST_USE struct pdata_error *stats_print(const struct stats *stats, struct dumper *dumper);
void stats_deinit(struct stats *stats);

// intel_pt.c
void dump_intel_pt(struct dumper *dumper, struct span trace);
