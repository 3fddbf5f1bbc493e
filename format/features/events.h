// The features that describe the events, the sampled objects and the file itself.
#pragma once

#include "format/records/user.h"

// A container of its own, with its own byte order.
#define TRACING_DATA_FIELDS(F) F(bytes, data, NONE)
DECLARE_LAYOUT(tracing_data_feature, TRACING_DATA_FIELDS);

// An entry is a HEADER_BUILD_ID record, header and all.
#define BUILD_ID_ENTRY_FIELDS(F) \
	F(u32, record_type, COUNT) \
	F(u16, misc, HEX) \
	F(u16, size, COUNT) \
	BUILD_ID_FIELDS(F, chars, filename, TEXT, .count_of = filename_size)
DECLARE_LAYOUT(build_id_entry, BUILD_ID_ENTRY_FIELDS);

#define BUILD_IDS_FIELDS(F) F(list, objects, ITEMS, .of = build_id_entry_layout)
DECLARE_LAYOUT(build_ids_feature, BUILD_IDS_FIELDS);

// The id proper. Without the size flag that is all 20 bytes, of which the last may be padding.
struct span build_id_entry_id(const struct build_id_entry *entry);

// Append an entry of the BUILD_ID feature. A longer id is cut to 20 bytes, as perf does.
void build_id_entry_put(struct buffer *out, uint16_t cpu_mode, struct span id, struct span path);

#define EVENT_NAME_FIELDS(F) \
	F(group, attr, ITEMS, .count_of = described_attr_size, .of = attr_layout) \
	F(u32, id_count, NONE) \
	F(hstr, name, TEXT) \
	F(list, ids, ITEMS, .count_of = described_id_count, .of = item_id_layout)
DECLARE_LAYOUT(event_name, EVENT_NAME_FIELDS);

#define EVENT_NAMES_FIELDS(F) \
	F(u32, count, NONE) \
	F(u32, attr_size, COUNT, .is_version = true) \
	F(list, events, ITEMS, .count_of = described_event_count, .of = event_name_layout)
DECLARE_LAYOUT(event_names_feature, EVENT_NAMES_FIELDS);

#define PMU_MAPPING_FIELDS(F) \
	F(u32, type, COUNT) \
	F(hstr, name, TEXT)
DECLARE_LAYOUT(pmu_mapping, PMU_MAPPING_FIELDS);

#define PMU_MAPPINGS_FIELDS(F) F(list, pmus, ITEMS, .prefix = 4, .of = pmu_mapping_layout)
DECLARE_LAYOUT(pmu_mappings_feature, PMU_MAPPINGS_FIELDS);

#define EVENT_GROUP_FIELDS(F) \
	F(hstr, name, TEXT) \
	F(u32, leader, COUNT) \
	F(u32, members, COUNT)
DECLARE_LAYOUT(event_group, EVENT_GROUP_FIELDS);

#define GROUPS_FIELDS(F) F(list, groups, ITEMS, .prefix = 4, .of = event_group_layout)
DECLARE_LAYOUT(groups_feature, GROUPS_FIELDS);

// Where an AUXTRACE record is in the file, and the size of the record without its trace.
#define AUXTRACE_PLACE_FIELDS(F) \
	F(u64, file_offset, COUNT) \
	F(u64, size, COUNT)
DECLARE_LAYOUT(auxtrace_place, AUXTRACE_PLACE_FIELDS);

#define AUXTRACE_INDEX_FIELDS(F) F(list, records, ITEMS, .prefix = 8, .of = auxtrace_place_layout)
DECLARE_LAYOUT(auxtrace_index_feature, AUXTRACE_INDEX_FIELDS);

// simpleperf writes no count.
#define SIMPLEPERF_INDEX_FIELDS(F) F(list, records, ITEMS, .of = auxtrace_place_layout)
DECLARE_LAYOUT(simpleperf_auxtrace_feature, SIMPLEPERF_INDEX_FIELDS);

#define SAMPLE_TIME_FIELDS(F) \
	F(u64, first, ID) \
	F(u64, last, ID)
DECLARE_LAYOUT(sample_time_feature, SAMPLE_TIME_FIELDS);

#define DIRECTORY_FIELDS(F) F(u64, version, COUNT)
DECLARE_LAYOUT(directory_feature, DIRECTORY_FIELDS);

enum {
	COMPRESSION_ZSTD = 1,
};

// mmap_len is the most that one compressed record may expand to.
#define COMPRESSION_FIELDS(F) \
	F(u32, version, COUNT) \
	F(u32, method, COUNT) \
	F(s32, level, COUNT) \
	F(u32, ratio, COUNT) \
	F(u32, mmap_len, COUNT)
DECLARE_LAYOUT(compression_feature, COMPRESSION_FIELDS);

#define CAPABILITY_FIELDS(F) \
	F(hstr, name, TEXT) \
	F(hstr, value, TEXT)
DECLARE_LAYOUT(capability, CAPABILITY_FIELDS);

#define CPU_CAPABILITIES_FIELDS(F) \
	F(list, capabilities, ITEMS, .optional = true, .prefix = 4, .of = capability_layout)
DECLARE_LAYOUT(cpu_capabilities_feature, CPU_CAPABILITIES_FIELDS);

#define PMU_CAPABILITY_LIST_FIELDS(F) \
	F(list, capabilities, ITEMS, .prefix = 4, .of = capability_layout) \
	F(hstr, pmu, TEXT)
DECLARE_LAYOUT(pmu_capability_list, PMU_CAPABILITY_LIST_FIELDS);

#define PMU_CAPABILITIES_FIELDS(F) \
	F(list, pmus, ITEMS, .prefix = 4, .of = pmu_capability_list_layout)
DECLARE_LAYOUT(pmu_capabilities_feature, PMU_CAPABILITIES_FIELDS);
