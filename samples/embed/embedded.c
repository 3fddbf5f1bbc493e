// Finding the OBJECT section that belongs to a map.
#include "samples/embed/embedded.h"

#include "format/base/lock.h"
#include "readers/elf/build_id.h"
#include "samples/embed/excerpt.h"

enum {
	// Each takes a decoded copy. A writer gives every object a section of its own.
	LIMIT_OBJECTS_OF_SECTION = 16,
};

// Entries are known by number, which counts from 1.
struct entry {
	struct span section;
	size_t claims;
	size_t previous_version; // Of the same process.
};

struct embedded {
	const struct recording *recording;
	pthread_mutex_t lock;
	size_t sections_seen;
	VECTOR(struct entry) entries;
	struct interner keys;
	VECTOR(size_t) last_by_key;
	struct table last_version_by_pid;
	struct buffer key;
};

struct pdata_error *embedded_create(const struct recording *recording, struct embedded **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->recording = recording;
	pthread_mutex_init(&(*ret)->lock, NULL);
	return NULL;
}

void embedded_destroy(struct embedded *embedded)
{
	if (!embedded)
		return;
	pthread_mutex_destroy(&embedded->lock);
	vector_deinit(&embedded->entries);
	interner_deinit(&embedded->keys);
	vector_deinit(&embedded->last_by_key);
	table_deinit(&embedded->last_version_by_pid);
	buffer_deinit(&embedded->key);
	free(embedded);
}

// What a key holds besides the object's path and place.
enum match {
	BY_INODE = 1 << 0,
	BY_BUILD_ID = 1 << 1, // `perf inject` can trade a map's inode for its build id.
	BY_BOTH = BY_INODE | BY_BUILD_ID,
};

static struct pdata_error *make_key(struct buffer *key, enum match match,
				    const struct object_heading *heading, struct span build_id)
{
	const uint64_t place[] = {match,	 heading->kind, heading->pid,	   heading->start,
				  heading->size, heading->from, heading->path.size};
	const uint64_t inode[] = {heading->major, heading->minor, heading->inode,
				  heading->inode_generation};
	key->size = 0;
	buffer_put(key, place, sizeof(place));
	buffer_put_span(key, heading->path);
	if (match & BY_INODE)
		buffer_put(key, inode, sizeof(inode));
	if (match & BY_BUILD_ID) {
		struct build_id recorded = build_id_as_recorded(build_id);
		buffer_put_span(key, build_id_span(&recorded));
	}
	return buffer_check(key);
}

static struct pdata_error *add_entry(struct embedded *embedded, struct span section,
				     const struct object_heading *heading)
{
	TRY(vector_append(&embedded->entries, (struct entry){section}));
	struct span id = heading->file_build_id.size ? heading->file_build_id : heading->build_id;
	for (enum match match = BY_INODE; match <= BY_BOTH; match++) {
		uint32_t key;
		TRY(make_key(&embedded->key, match, heading, id));
		TRY(vector_resize(&embedded->last_by_key, embedded->keys.keys.count + 1));
		TRY(interner_add(&embedded->keys, buffer_span(&embedded->key), &key));
		embedded->last_by_key.items[key] = embedded->entries.count;
	}
	if (heading->kind != OBJECT_JIT || !heading->size)
		return NULL;
	struct table_slot *last = table_insert(&embedded->last_version_by_pid, heading->pid);
	if (!last)
		return error_no_memory();
	vector_last(&embedded->entries)->previous_version = last->value;
	last->value = embedded->entries.count;
	return NULL;
}

static struct pdata_error *index_new_sections(struct embedded *embedded)
{
	const struct recording *recording = embedded->recording;
	for (; embedded->sections_seen < recording->sections.count; embedded->sections_seen++) {
		const struct section *section = &recording->sections.items[embedded->sections_seen];
		struct object_heading heading;
		if (section->kind == SECTION_OBJECT &&
		    object_heading_decode(section->bytes, &heading))
			TRY(add_entry(embedded, section->bytes, &heading));
	}
	return NULL;
}

// Raise *number to that of the last entry that matches in this way.
static struct pdata_error *seek(struct embedded *embedded, enum match match,
				const struct object_heading *wanted, struct span build_id,
				size_t *number)
{
	uint32_t key;
	TRY(make_key(&embedded->key, match, wanted, build_id));
	if (interner_find(&embedded->keys, buffer_span(&embedded->key), &key))
		*number = MAX(*number, embedded->last_by_key.items[key]);
	return NULL;
}

static struct pdata_error *find_entry(struct embedded *embedded,
				      const struct object_heading *wanted, size_t *number)
{
	struct span id = wanted->build_id, none = {0};
	if (!id.size)
		return seek(embedded, BY_INODE, wanted, none, number);
	TRY(seek(embedded, BY_BOTH, wanted, id, number));
	TRY(seek(embedded, BY_BOTH, wanted, none, number));
	return *number ? NULL : seek(embedded, BY_BUILD_ID, wanted, id, number);
}

struct pdata_error *embedded_claim(struct embedded *embedded,
				   const struct object_identity *identity, struct span *ret)
{
	*ret = span_of(NULL, 0);
	LOCK(&embedded->lock);
	TRY(index_new_sections(embedded));
	struct object_heading wanted = heading_of_identity(identity);
	size_t number = 0;
	TRY(find_entry(embedded, &wanted, &number));
	if (!number)
		return NULL;
	struct entry *entry = &embedded->entries.items[number - 1];
	if (++entry->claims > LIMIT_OBJECTS_OF_SECTION)
		return error_new(
			ERROR_LIMIT,
			"an OBJECT section is claimed by more than the limit of %d objects",
			LIMIT_OBJECTS_OF_SECTION);
	*ret = entry->section;
	return NULL;
}

struct pdata_error *embedded_list_versions(struct embedded *embedded, int32_t pid,
					   jit_version_vector *ret)
{
	LOCK(&embedded->lock);
	TRY(index_new_sections(embedded));
	const struct table_slot *last = table_find(&embedded->last_version_by_pid, pid);
	for (size_t number = last ? last->value : 0; number;) {
		const struct entry *entry = &embedded->entries.items[number - 1];
		struct object_heading at;
		if (object_heading_decode(entry->section, &at))
			TRY(vector_append(
				ret, (struct jit_version){at.from, at.until, at.start, at.size}));
		number = entry->previous_version;
	}
	return NULL;
}
