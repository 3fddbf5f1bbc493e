#include "samples/bpf/btf_blobs.h"

void btf_blobs_deinit(struct btf_blobs *blobs)
{
	table_for_each(slot, &blobs->by_id)
		if (slot->pointer)
			btf_types_deinit(slot->pointer);
	table_deinit(&blobs->by_id);
	arena_deinit(&blobs->arena);
}

static struct pdata_error *add_if_new(struct btf_blobs *blobs, struct btf_entry entry)
{
	struct table_slot *slot = table_insert(&blobs->by_id, entry.id);
	if (slot && slot->pointer)
		return NULL;
	if (!slot || !(slot->pointer = arena_new(&blobs->arena, struct btf_types)) ||
	    !(entry.data.data = arena_copy(&blobs->arena, entry.data)))
		return error_no_memory();
	return error_forgive(btf_types_init(slot->pointer, entry.data));
}

struct pdata_error *btf_blobs_update(struct btf_blobs *blobs, const struct recording *recording)
{
	size_t size = recording->features[FEATURE_BPF_BTF].bytes.size;
	struct btf_feature feature;
	if (size != blobs->feature_size && feature_decode(recording, FEATURE_BPF_BTF, &feature)) {
		struct list_items items = list_items(&feature.blobs, btf_entry_layout, NULL);
		for (struct btf_entry entry; list_next(&items, &entry);)
			TRY(add_if_new(blobs, entry));
	}
	blobs->feature_size = size;
	return NULL;
}

const struct btf_types *btf_blobs_find(const struct btf_blobs *blobs, uint32_t id)
{
	const struct table_slot *slot = table_find(&blobs->by_id, id);
	return slot ? slot->pointer : NULL;
}
