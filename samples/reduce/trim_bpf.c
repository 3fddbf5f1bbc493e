#include "samples/reduce/trim_bpf.h"

#include "format/sections/image.h"

static struct pdata_error *trim_programs(struct recording *recording, const struct table *starts,
					 struct table *btf_ids)
{
	struct bpf_programs_feature feature;
	if (!feature_decode(recording, FEATURE_BPF_PROG_INFO, &feature))
		return NULL;
	AUTO(buffer_deinit) struct buffer kept = {.order = recording->order};
	size_t count = 0;
	struct list_items items = list_items(&feature.programs, bpf_entry_layout, NULL);
	for (struct bpf_entry entry; list_next(&items, &entry);) {
		struct bpf_contents program;
		bpf_entry_contents(&entry, &program);
		const struct list *addresses = &program.arrays[BPF_ARRAY_FUNCTION_ADDRESSES];
		bool is_needed = false;
		for (size_t i = 0; i < addresses->bytes.size / sizeof(uint64_t); i++) {
			const struct table_slot *slot = table_find(starts, list_u64(addresses, i));
			is_needed |= slot != NULL;
			if (slot && slot->value)
				TRY(table_set(btf_ids, program.info.btf_id, true));
		}
		if (is_needed)
			layout_encode(bpf_entry_layout, NULL, &entry, &kept);
		count += is_needed;
	}
	TRY(buffer_check(&kept));
	feature.programs = list_of_buffer(&kept, count);
	return feature_encode(recording, FEATURE_BPF_PROG_INFO, &feature);
}

static struct pdata_error *trim_btf(struct recording *recording, const struct table *ids)
{
	struct btf_feature feature;
	if (!feature_decode(recording, FEATURE_BPF_BTF, &feature))
		return NULL;
	AUTO(buffer_deinit) struct buffer kept = {.order = recording->order};
	size_t count = 0;
	struct list_items items = list_items(&feature.blobs, btf_entry_layout, NULL);
	for (struct btf_entry entry; list_next(&items, &entry);) {
		if (!table_find(ids, entry.id))
			continue;
		layout_encode(btf_entry_layout, NULL, &entry, &kept);
		count++;
	}
	TRY(buffer_check(&kept));
	feature.blobs = list_of_buffer(&kept, count);
	return feature_encode(recording, FEATURE_BPF_BTF, &feature);
}

static void trim_images(struct recording *recording, const struct table *starts)
{
	size_t kept = 0;
	vector_for_each(section, &recording->sections) {
		struct cursor c = cursor_over(section->bytes, ORDER_LITTLE);
		struct image_section image;
		if (section->kind != SECTION_IMAGE ||
		    !layout_decode(image_section_layout, NULL, &c, &image) ||
		    table_find(starts, image.address) ||
		    table_find(starts, image.address + image.offset))
			recording->sections.items[kept++] = *section;
	}
	recording->sections.count = kept;
}

struct pdata_error *trim_bpf(struct recording *recording, const struct table *starts)
{
	AUTO(table_deinit) struct table btf_ids = {0};
	trim_images(recording, starts);
	TRY(trim_programs(recording, starts, &btf_ids));
	return trim_btf(recording, &btf_ids);
}
