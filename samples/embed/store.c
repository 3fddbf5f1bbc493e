// Turns an embedding into a recording's sections and build ids.
#include "readers/elf/build_id.h"
#include "samples/embed/embed.h"

typedef VECTOR(struct span) span_vector;

static int compare_bytes(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	size_t common = MIN(a->size, b->size);
	return (common ? memcmp(a->data, b->data, common) : 0) ?: COMPARE(a->size, b->size);
}

// Objects are numbered as threads happen to meet them, so sections go in the order of their bytes.
static struct pdata_error *encode_sorted(const struct embedding *embedding, struct arena *arena,
					 span_vector *sections)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	vector_for_each(excerpt, &embedding->excerpts) {
		if (!*excerpt || excerpt_is_empty(*excerpt))
			continue;
		bytes.size = 0;
		TRY(excerpt_encode(*excerpt, &bytes));
		const void *copy = arena_copy(arena, buffer_span(&bytes));
		if (!copy)
			return error_no_memory();
		TRY(vector_append(sections, span_of(copy, bytes.size)));
	}
	vector_for_each(section, &embedding->others)
		TRY(vector_append(sections, *section));
	vector_sort(sections, compare_bytes);
	return NULL;
}

// The objects that share each path, linked by one more than their indexes.
struct namesakes {
	struct objects *objects;
	struct interner paths;
	VECTOR(size_t) last, previous; // By path; by object.
};

static void namesakes_deinit(struct namesakes *namesakes)
{
	interner_deinit(&namesakes->paths);
	vector_deinit(&namesakes->last);
	vector_deinit(&namesakes->previous);
}

static struct pdata_error *link_namesakes(struct namesakes *namesakes)
{
	size_t count = objects_count(namesakes->objects);
	TRY(vector_resize(&namesakes->last, count));
	for (size_t i = 0; i < count; i++) {
		uint32_t path;
		TRY(interner_add(&namesakes->paths,
				 objects_get(namesakes->objects, i)->identity.path, &path));
		TRY(vector_append(&namesakes->previous, namesakes->last.items[path]));
		namesakes->last.items[path] = i + 1;
	}
	return NULL;
}

// BUILD_ID goes by path alone, so it cannot speak for a path that stood for several files.
static bool path_is_ambiguous(const struct namesakes *namesakes,
			      const struct object_heading *heading)
{
	uint32_t path;
	if (!interner_find(&namesakes->paths, heading->path, &path))
		return false;
	for (size_t at = namesakes->last.items[path]; at; at = namesakes->previous.items[at - 1]) {
		const struct object_identity *other =
			&objects_get(namesakes->objects, at - 1)->identity;
		bool same = other->build_id.size
				    ? build_id_matches(other->build_id, heading->file_build_id)
				    : !heading->build_id.size && other->inode == heading->inode &&
					      other->inode_generation == heading->inode_generation;
		if (!same)
			return true;
	}
	return false;
}

static struct pdata_error *add_build_ids(const struct embedding *embedding,
					 const span_vector *sections, struct recording *recording)
{
	AUTO(interner_deinit) struct interner listed = {0};
	uint32_t id;
	struct build_ids_feature feature = {0};
	feature_decode(recording, FEATURE_BUILD_ID, &feature);
	struct list_items items = list_items(&feature.objects, build_id_entry_layout, NULL);
	for (struct build_id_entry entry; list_next(&items, &entry);)
		TRY(interner_add(&listed, entry.filename, &id));

	AUTO(namesakes_deinit) struct namesakes namesakes = {replay_objects(embedding->replay)};
	TRY(link_namesakes(&namesakes));
	AUTO(buffer_deinit) struct buffer entries = {.order = recording->order};
	vector_for_each(section, sections) {
		struct object_heading heading;
		if (!object_heading_decode(*section, &heading) || !heading.file_build_id.size ||
		    (heading.flags & OBJECT_UNVERIFIED) ||
		    interner_find(&listed, heading.path, &id) ||
		    path_is_ambiguous(&namesakes, &heading))
			continue;
		// perf seeks a listed vdso only in its cache, but checks its own against a map's
		// id.
		if (span_is(heading.path, "[vdso]") && heading.build_id.size)
			continue;
		TRY(interner_add(&listed, heading.path, &id));
		build_id_entry_put(&entries, MODE_USER, heading.file_build_id, heading.path);
	}
	TRY(buffer_check(&entries));
	if (!entries.size)
		return NULL;
	return recording_merge_feature(recording, FEATURE_BUILD_ID, buffer_span(&entries));
}

struct pdata_error *embedding_store(const struct embedding *embedding, struct recording *recording)
{
	AUTO(arena_deinit) struct arena arena = {0};
	AUTO(vector_deinit) span_vector sections = {0};
	TRY(encode_sorted(embedding, &arena, &sections));

	recording_drop_sections(recording, SECTION_OBJECT);
	vector_for_each(section, &sections)
		TRY(recording_add_section(recording, SECTION_OBJECT, *section));
	return add_build_ids(embedding, &sections, recording);
}
