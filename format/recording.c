// A recording's features and sections. Its events are in recording_events.c.
#include "format/recording.h"

#include "format/limits.h"
#include "format/sections/reduction.h"

void recording_deinit(struct recording *recording)
{
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++)
		buffer_deinit(&recording->features[bit].bytes);
	vector_deinit(&recording->events);
	vector_deinit(&recording->sections);
	table_deinit(&recording->events_by_id);
	arena_deinit(&recording->arena);
	memset(recording, 0, sizeof(*recording));
}

struct pdata_error *recording_copy(struct recording *to, const struct recording *from)
{
	to->order = from->order;
	to->name = arena_copy(&to->arena, span_of_string(from->name));
	to->event_types =
		span_of(arena_copy(&to->arena, from->event_types), from->event_types.size);
	if (!to->name || !to->event_types.data)
		return error_no_memory();

	vector_for_each(each, &from->events) {
		const struct event *event = *each;
		TRY(recording_add_stored_event(to, event->attr_bytes, event->ids));
		struct event *copy = *vector_last(&to->events);
		copy->leader = event->leader;
		copy->scope.branch_counters = event->scope.branch_counters;
		if (event->named)
			TRY(recording_name_event(to, copy, span_of_string(event->name)));
	}
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		const struct feature *feature = &from->features[bit];
		if (feature->present)
			TRY(recording_set_feature(to, bit, buffer_span(&feature->bytes)));
		to->features[bit].damaged = feature->damaged;
	}
	vector_for_each(section, &from->sections)
		if (section->kind != SECTION_CHECKSUMS)
			TRY(recording_add_section(to, section->kind, section->bytes));
	return NULL;
}

struct pdata_error *recording_set_feature(struct recording *recording, unsigned bit,
					  struct span bytes)
{
	// Copied first: the bytes may be a view of the feature that they replace.
	struct buffer copy = {.order = recording->order};
	buffer_put_span(&copy, bytes);
	TRY(buffer_check(&copy));
	recording_drop_feature(recording, bit);
	recording->features[bit] = (struct feature){.present = true, .bytes = copy};
	return NULL;
}

// The entries of BPF_PROG_INFO or BPF_BTF, without any padding after them.
static bool counted_entries(const struct recording *recording, unsigned bit, struct span bytes,
			    struct list *ret)
{
	struct cursor c = cursor_over(bytes, recording->order);
	const struct layout *layout = feature_layout(recording, bit)();
	union any_value value;
	if (!field_decode(&layout->fields[0], &(struct scope){0}, &c, &value))
		return false;
	memcpy(ret, field_member(&layout->fields[0], &value), sizeof(*ret));
	return true;
}

struct pdata_error *recording_merge_feature(struct recording *recording, unsigned bit,
					    struct span bytes)
{
	struct feature *feature = &recording->features[bit];
	if (bit == FEATURE_BUILD_ID && feature->present) {
		buffer_put_span(&feature->bytes, bytes);
		return buffer_check(&feature->bytes);
	}
	if (bit != FEATURE_BPF_PROG_INFO && bit != FEATURE_BPF_BTF)
		return recording_set_feature(recording, bit, bytes);

	struct list entries;
	if (!counted_entries(recording, bit, bytes, &entries))
		return error_new(ERROR_FORMAT, "the entries of %s do not fit in its %zu bytes",
				 feature_name(bit), bytes.size);
	if (feature->bytes.size < sizeof(uint32_t) || feature->damaged)
		TRY(recording_set_feature(recording, bit,
					  span_of(&(uint32_t){0}, sizeof(uint32_t))));
	buffer_put_span(&feature->bytes, entries.bytes);
	TRY(buffer_check(&feature->bytes));
	uint32_t count = load_u32(feature->bytes.data, recording->order);
	store_u32(feature->bytes.data, count + entries.count, recording->order);
	return NULL;
}

void recording_drop_feature(struct recording *recording, unsigned bit)
{
	buffer_deinit(&recording->features[bit].bytes);
	recording->features[bit] = (struct feature){0};
}

struct pdata_error *recording_add_section(struct recording *recording, uint32_t kind,
					  struct span bytes)
{
	if (recording->sections.count >= LIMIT_SECTIONS)
		return error_new(ERROR_LIMIT, "%s: more than the limit of %d sections",
				 recording->name, LIMIT_SECTIONS);
	const void *copy = arena_copy(&recording->arena, bytes);
	if (!copy)
		return error_no_memory();
	if (kind == SECTION_REDUCTION)
		reduction_mark_events(recording, bytes);
	return vector_append(&recording->sections,
			     (struct section){kind, span_of(copy, bytes.size)});
}

struct pdata_error *recording_encode_section(struct recording *recording, uint32_t kind,
					     const void *value)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	layout_encode(section_layout(kind), NULL, value, &bytes);
	TRY(buffer_check(&bytes));
	return recording_add_section(recording, kind, buffer_span(&bytes));
}

void recording_drop_sections(struct recording *recording, uint32_t kind)
{
	size_t kept = 0;
	vector_for_each(section, &recording->sections)
		if (section->kind != kind)
			recording->sections.items[kept++] = *section;
	recording->sections.count = kept;
}

bool recording_next_section(const struct recording *recording, uint32_t kind, size_t *at,
			    void *value)
{
	while (*at < recording->sections.count) {
		const struct section *section = &recording->sections.items[(*at)++];
		struct cursor c = cursor_over(section->bytes, ORDER_LITTLE);
		if (section->kind == kind && layout_decode(section_layout(kind), NULL, &c, value))
			return true;
	}
	return false;
}

enum arch recording_arch(const struct recording *recording)
{
	enum arch arch = arch_from_name(feature_text(recording, FEATURE_ARCH));
	struct elf_machine_feature machine;
	if (arch == ARCH_UNKNOWN && feature_decode(recording, FEATURE_E_MACHINE, &machine))
		return arch_from_elf(machine.e_machine);
	return arch;
}

struct span recording_pmu_name(const struct recording *recording, uint32_t type)
{
	struct pmu_mappings_feature mappings = {0};
	struct pmu_mapping pmu;
	feature_decode(recording, FEATURE_PMU_MAPPINGS, &mappings);
	for (struct list_items it = list_items(&mappings.pmus, pmu_mapping_layout, NULL);
	     list_next(&it, &pmu);)
		if (pmu.type == type)
			return pmu.name;
	return span_of(NULL, 0);
}
