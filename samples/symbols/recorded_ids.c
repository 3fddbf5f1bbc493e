// Matching objects with the entries of the BUILD_ID feature, which knows them only by path.
#include "samples/symbols/state.h"

#define KERNEL_NAME "[kernel.kallsyms]"

void recorded_ids_deinit(struct recorded_ids *ids)
{
	interner_deinit(&ids->paths);
	vector_deinit(&ids->ids);
	arena_deinit(&ids->arena);
	*ids = (struct recorded_ids){0};
}

static const uint8_t *module_suffix(struct span base)
{
	return base.size ? memmem(base.data, base.size, ".ko", 3) : NULL;
}

struct span module_name(struct span path)
{
	struct span base = path_base(path);
	if (base.size >= 2 && base.data[0] == '[' && base.data[base.size - 1] == ']')
		return span_of(base.data + 1, base.size - 2);
	const uint8_t *suffix = module_suffix(base);
	return suffix ? span_of(base.data, suffix - base.data) : base;
}

// perf lists the kernel under its vmlinux if it found one, and a module under its file or its name.
static struct span kernel_key(struct span path)
{
	bool is_module = module_suffix(path_base(path)) ||
			 (span_starts_with(path, span_of_string("[")) &&
			  !span_starts_with(path, span_of_string(KERNEL_NAME)));
	if (is_module)
		return module_name(path);
	bool is_kernel = span_starts_with(path, span_of_string(KERNEL_NAME)) ||
			 span_starts_with(path_base(path), span_of_string("vmlinux"));
	return is_kernel ? span_of_string(KERNEL_NAME) : path;
}

static struct pdata_error *add_entry(struct recorded_ids *ids, struct span path, struct span id)
{
	uint32_t index;
	TRY(interner_add(&ids->paths, path, &index));
	if (index < ids->ids.count) {
		if (!span_equal(ids->ids.items[index], id))
			ids->ids.items[index].size = 0;
		return NULL;
	}
	id.data = arena_copy(&ids->arena, id);
	return id.data ? vector_append(&ids->ids, id) : error_no_memory();
}

static bool is_all_zero(struct span id)
{
	for (size_t i = 0; i < id.size; i++)
		if (id.data[i])
			return false;
	return true;
}

static struct pdata_error *index_feature(const struct recording *recording,
					 struct recorded_ids *ids)
{
	recorded_ids_deinit(ids);
	struct build_ids_feature feature;
	if (!feature_decode(recording, FEATURE_BUILD_ID, &feature))
		return NULL;
	struct build_id_entry entry;
	for (struct list_items items = list_items(&feature.objects, build_id_entry_layout, NULL);
	     list_next(&items, &entry);) {
		enum cpu_mode mode = entry.misc & MISC_MODE_MASK;
		struct span id = build_id_entry_id(&entry);
		if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER || is_all_zero(id))
			continue;
		TRY(add_entry(ids,
			      mode == MODE_KERNEL ? kernel_key(entry.filename) : entry.filename,
			      id));
	}
	return NULL;
}

struct pdata_error *recorded_id_find(struct objects *objects,
				     const struct object_identity *identity, struct span *ret)
{
	struct recorded_ids *ids = &objects->recorded_ids;
	size_t size = objects->recording->features[FEATURE_BUILD_ID].bytes.size;
	if (size != ids->feature_size) {
		TRY(index_feature(objects->recording, ids));
		ids->feature_size = size;
	}
	bool in_kernel = identity->kind == OBJECT_KERNEL || identity->kind == OBJECT_MODULE;
	uint32_t index;
	bool found = identity->path.size &&
		     interner_find(&ids->paths,
				   in_kernel ? kernel_key(identity->path) : identity->path, &index);
	*ret = found && index < ids->ids.count ? ids->ids.items[index] : span_of(NULL, 0);
	return NULL;
}
