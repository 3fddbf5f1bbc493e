#include "format/features/events.h"

#include "format/records/record.h"

enum {
	BUILD_ID_MAX_SIZE = 20,
	BUILD_ID_ENTRY_HEAD = 36, // All but the file name.
	BUILD_ID_PATH_MAX = 4095,
};

DEFINE_COUNT(filename_size, build_id_entry, (uint64_t)self->size - BUILD_ID_ENTRY_HEAD)
DEFINE_COUNT(described_attr_size, event_name, scope->version)
DEFINE_COUNT(described_id_count, event_name, self->id_count)
DEFINE_COUNT(described_event_count, event_names_feature, self->count)

DEFINE_LAYOUT(tracing_data_feature, TRACING_DATA_FIELDS)
DEFINE_LAYOUT(build_id_entry, BUILD_ID_ENTRY_FIELDS)
DEFINE_LAYOUT(build_ids_feature, BUILD_IDS_FIELDS)
DEFINE_LAYOUT(event_name, EVENT_NAME_FIELDS)
DEFINE_LAYOUT(event_names_feature, EVENT_NAMES_FIELDS)
DEFINE_LAYOUT(pmu_mapping, PMU_MAPPING_FIELDS)
DEFINE_LAYOUT(pmu_mappings_feature, PMU_MAPPINGS_FIELDS)
DEFINE_LAYOUT(event_group, EVENT_GROUP_FIELDS)
DEFINE_LAYOUT(groups_feature, GROUPS_FIELDS)
DEFINE_LAYOUT(auxtrace_place, AUXTRACE_PLACE_FIELDS)
DEFINE_LAYOUT(auxtrace_index_feature, AUXTRACE_INDEX_FIELDS)
DEFINE_LAYOUT(simpleperf_auxtrace_feature, SIMPLEPERF_INDEX_FIELDS)
DEFINE_LAYOUT(sample_time_feature, SAMPLE_TIME_FIELDS)
DEFINE_LAYOUT(directory_feature, DIRECTORY_FIELDS)
DEFINE_LAYOUT(compression_feature, COMPRESSION_FIELDS)
DEFINE_LAYOUT(capability, CAPABILITY_FIELDS)
DEFINE_LAYOUT(cpu_capabilities_feature, CPU_CAPABILITIES_FIELDS)
DEFINE_LAYOUT(pmu_capability_list, PMU_CAPABILITY_LIST_FIELDS)
DEFINE_LAYOUT(pmu_capabilities_feature, PMU_CAPABILITIES_FIELDS)

struct span build_id_entry_id(const struct build_id_entry *entry)
{
	if (entry->misc & MISC_BUILD_ID_SIZE)
		return span_slice(entry->build_id, 0, entry->build_id_size);
	return entry->build_id;
}

void build_id_entry_put(struct buffer *out, uint16_t cpu_mode, struct span id, struct span path)
{
	path = span_slice(path, 0, BUILD_ID_PATH_MAX);
	struct build_id_entry entry = {
		.misc = cpu_mode | MISC_BUILD_ID_SIZE,
		.size = BUILD_ID_ENTRY_HEAD + ALIGN_UP(path.size + 1, 64),
		.pid = -1,
		.build_id = id,
		.build_id_size = MIN(id.size, BUILD_ID_MAX_SIZE),
		.filename = path,
	};
	layout_encode(build_id_entry_layout, NULL, &entry, out);
}
