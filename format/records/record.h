// Records: the header that all share, and the table of types.
// To add a type, write its field list in kernel.h or user.h and add a line to RECORD_TYPES.
#pragma once

#include "format/records/kernel.h"
#include "format/records/sample.h"
#include "format/records/user.h"

// F(number, name, layout)
#define RECORD_TYPES(F) \
	F(1, MMAP, mmap_record) \
	F(2, LOST, lost_record) \
	F(3, COMM, comm_record) \
	F(4, EXIT, task_record) \
	F(5, THROTTLE, throttle_record) \
	F(6, UNTHROTTLE, throttle_record) \
	F(7, FORK, task_record) \
	F(8, READ, read_record) \
	F(9, SAMPLE, sample) \
	F(10, MMAP2, mmap2_record) \
	F(11, AUX, aux_record) \
	F(12, ITRACE_START, itrace_start_record) \
	F(13, LOST_SAMPLES, lost_samples_record) \
	F(14, SWITCH, nothing) \
	F(15, SWITCH_CPU_WIDE, switch_record) \
	F(16, NAMESPACES, namespaces_record) \
	F(17, KSYMBOL, ksymbol_record) \
	F(18, BPF_EVENT, bpf_event_record) \
	F(19, CGROUP, cgroup_record) \
	F(20, TEXT_POKE, text_poke_record) \
	F(21, AUX_OUTPUT_HW_ID, aux_hw_id_record) \
	F(22, CALLCHAIN_DEFERRED, deferred_record) \
	F(64, HEADER_ATTR, attr_record) \
	F(65, HEADER_EVENT_TYPE, event_type_record) \
	F(66, HEADER_TRACING_DATA, tracing_data_record) \
	F(67, HEADER_BUILD_ID, build_id_record) \
	F(68, FINISHED_ROUND, nothing) \
	F(69, ID_INDEX, id_index_record) \
	F(70, AUXTRACE_INFO, auxtrace_info_record) \
	F(71, AUXTRACE, auxtrace_record) \
	F(72, AUXTRACE_ERROR, auxtrace_error_record) \
	F(73, THREAD_MAP, thread_map_record) \
	F(74, CPU_MAP, cpu_map) \
	F(75, STAT_CONFIG, stat_config_record) \
	F(76, STAT, stat_record) \
	F(77, STAT_ROUND, stat_round_record) \
	F(78, EVENT_UPDATE, event_update_record) \
	F(79, TIME_CONV, time_conv_record) \
	F(80, HEADER_FEATURE, feature_record) \
	F(81, COMPRESSED, compressed_record) \
	F(82, FINISHED_INIT, nothing) \
	F(83, COMPRESSED2, compressed2_record) \
	F(84, BPF_METADATA, bpf_metadata_record) \
	F(85, SCHEDSTAT_CPU, schedstat_cpu_record) \
	F(86, SCHEDSTAT_DOMAIN, schedstat_domain_record)

#define AS_RECORD_TYPE(number, name, layout) RECORD_##name = number,
enum record_type {
	RECORD_TYPES(AS_RECORD_TYPE)
};

enum {
	RECORD_FIRST_USER_TYPE = 64, // Below are the kernel's, which may end in a sample_id.
	RECORD_HEADER_SIZE = 8,
	RECORD_MAX_SIZE = 65535,
};

// The low bits of misc.
enum cpu_mode {
	MODE_UNKNOWN,
	MODE_KERNEL,
	MODE_USER,
	MODE_HYPERVISOR,
	MODE_GUEST_KERNEL,
	MODE_GUEST_USER,
};

// The rest of misc. The meaning of a bit depends on the type.
enum {
	MISC_MODE_MASK = 7,
	MISC_PROC_MAP_TIMEOUT = 1 << 12,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_EXEC = 1 << 13, // Made up by the recorder: the child does not inherit maps.
	MISC_SWITCH_OUT = 1 << 13,
	MISC_EXACT_IP = 1 << 14,
	MISC_SWITCH_OUT_PREEMPT = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
};

// A framed record, not yet decoded.
struct record {
	uint32_t type;
	uint16_t misc;
	bool compressed;     // It was inside a COMPRESSED record, and `offset` is that one's.
	struct span bytes;   // Header included.
	struct span payload; // What follows AUXTRACE and HEADER_TRACING_DATA outside their size.
	uint64_t offset;
};

// The record at the start of `bytes`, which must hold all of it.
static inline struct record record_at(const uint8_t *bytes, enum byte_order order)
{
	return (struct record){
		.type = load_u32(bytes, order),
		.misc = load_u16(bytes + 4, order),
		.bytes = span_of(bytes, load_u16(bytes + 6, order)),
	};
}

static inline struct span record_body(const struct record *record)
{
	return span_of(record->bytes.data + RECORD_HEADER_SIZE,
		       record->bytes.size - RECORD_HEADER_SIZE);
}

// Both give NULL for an unknown type.
const char *record_type_name(uint32_t type);
layout_fn *record_type_layout(uint32_t type);

struct event;
struct recording;

// For record_event(), where a recording has several events.
const struct event *record_event_by_id(const struct recording *recording,
				       const struct record *record);

// A record split for decoding.
struct record_parts {
	const struct event *event; // NULL for perf's own types.
	struct scope scope;
	struct span body;    // Between the header and the trailer.
	struct span trailer; // The sample_id; empty if there is none.
};

// The errors of these two name the file, the offset and the type.
MUST_USE struct pdata_error *record_split(const struct recording *recording,
					  const struct record *record, struct record_parts *ret);

// Decode a record of a known type into the struct of its layout, and its trailer into *id.
// Either may be NULL. For samples, sample_decode() is many times faster.
MUST_USE struct pdata_error *record_decode(const struct recording *recording,
					   const struct record *record, void *value,
					   struct sample_id *id);

// Append a record of a known type, padded to 8 bytes. `event` sets a sample's layout and another
// kernel record's trailer, which is zero if `id` is NULL; perf's own types need no event.
MUST_USE struct pdata_error *record_encode(struct buffer *out, uint32_t type, uint16_t misc,
					   const void *value, const struct event *event,
					   const struct sample_id *id);

// For a body that the caller appends itself: begin, append, and end with what begin returned.
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);
MUST_USE struct pdata_error *record_end(struct buffer *out, size_t start);

// The layout of a record's type; NULL too for a sample with fields that are newer than this pdata.
layout_fn *record_layout(const struct recording *recording, const struct record *record);

// Whether a record decodes. One without a layout passes.
MUST_USE struct pdata_error *record_check(const struct recording *recording,
					  const struct record *record);
