#include "tools/live/sources/live.h"

#include "readers/file.h"
#include "tools/live/bpf/snapshot.h"
#include "tools/live/host/vdso.h"
#include "tools/live/sources/boot.h"
#include "tools/live/sources/held_files.h"
#include "tools/live/sources/held_modules.h"
#include "tools/live/sources/kernel.h"
#include "tools/live/sources/processes.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"

struct live {
	// These two are NULL for a finished recording.
	struct held_files *holder;
	struct held_modules *modules;
	struct running_kernel kernel;
	const char *doubt;
	int64_t end_time; // Of a finished recording.

	pthread_mutex_t scan_lock;
	bool scanned;
	struct process_maps running;
};

static struct pdata_error *create(bool certain, struct live **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	pthread_mutex_init(&(*ret)->scan_lock, NULL);
	return running_kernel_init(&(*ret)->kernel, certain);
}

struct pdata_error *live_create(struct live **ret)
{
	AUTO(live_guard) struct live *live = NULL;
	TRY(create(true, &live));
	TRY(held_files_create(&live->holder));
	TRY(held_modules_create(&live->modules));
	*ret = HAND_OVER(live);
	return NULL;
}

struct pdata_error *live_create_for(const struct recording *recording, const char *path,
				    struct live **ret)
{
	AUTO(live_guard) struct live *live = NULL;
	TRY(create(origin_boot_id(recording).size, &live));
	live->end_time = recording_end_time(recording, path);
	live->doubt = boot_doubt(recording, live->end_time);
	*ret = HAND_OVER(live);
	return NULL;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;
	held_files_destroy(live->holder);
	held_modules_destroy(live->modules);
	running_kernel_deinit(&live->kernel);
	process_maps_deinit(&live->running);
	pthread_mutex_destroy(&live->scan_lock);
	free(live);
}

struct pdata_error *live_describe_origin(struct recording *recording)
{
	AUTO(buffer_deinit) struct buffer boot_id = {0};
	boot_id_read(&boot_id);
	struct origin_section origin = {.boot_id = buffer_span(&boot_id)};
	return recording_encode_section(recording, SECTION_ORIGIN, &origin);
}

struct pdata_error *live_notice(struct live *live, struct span records)
{
	for (size_t at = 0; records.size - at >= RECORD_HEADER_SIZE;) {
		struct record record = record_at(records.data + at, ORDER_HOST);
		if (record.bytes.size < RECORD_HEADER_SIZE || record.bytes.size > records.size - at)
			break;
		if (record.type == RECORD_MMAP2 || record.type == RECORD_EXIT)
			TRY(held_files_notice(live->holder, record.bytes));
		if (record.type == RECORD_MMAP)
			TRY(held_modules_notice(live->modules, &record));
		at += record.bytes.size;
	}
	return NULL;
}

void live_settle(struct live *live)
{
	held_modules_settle(live->modules);
}

const char *live_doubt(const struct live *live)
{
	return live->doubt;
}

static struct pdata_error *scan_once(struct live *live)
{
	pthread_mutex_lock(&live->scan_lock);
	struct pdata_error *error = live->scanned ? NULL : process_maps_scan(&live->running);
	live->scanned = true;
	pthread_mutex_unlock(&live->scan_lock);
	return error;
}

static int open_running(const struct process_map *map)
{
	int fd = process_open_map(map->pid, map->start, map->end);
	return fd >= 0 ? fd : process_open_path(map->pid, map->path);
}

// A file that was replaced, or is in a container, can be had from any process that still maps it.
static struct pdata_error *add_running_file(struct live *live, struct object *object)
{
	// An inode means something only on its own host.
	if (live->doubt && !object->identity.build_id.size)
		return NULL;
	AUTO_CLOSE int in_place = -1;
	TRY(error_forgive(file_open_regular(object->path, &in_place, NULL)));
	if (file_has_identity(in_place, &object->identity))
		return NULL;

	TRY(scan_once(live));
	vector_for_each(map, &live->running.maps) {
		if (!span_is(path_undeleted(object->identity.path), map->path))
			continue;
		AUTO_CLOSE int fd = open_running(map);
		// Without the privilege for map_files, a program is still its process's "exe".
		if (!file_has_identity(fd, &object->identity)) {
			fd_guard(&fd);
			fd = process_open_program(map->pid);
		}
		if (file_has_identity(fd, &object->identity))
			return object_add_elf(object, fd_hand_over(&fd), object->path);
	}
	return NULL;
}

static struct pdata_error *add_running_generator(struct live *live, struct object *object)
{
	struct jit_home home;
	if (live->doubt || !jit_home_find(object->identity.pid, &home))
		return NULL;
	AUTO_CLOSE int folder = home.folder;
	// Otherwise the pid has since gone to another process.
	if (home.started > live->end_time)
		return NULL;

	TRY(scan_once(live));
	vector_for_each(map, &live->running.maps) {
		if (map->pid != object->identity.pid || !path_is_jitdump(span_of_string(map->path)))
			continue;
		AUTO_CLOSE int dump = open_running(map);
		if (dump >= 0)
			TRY(error_forgive(object_add_jitdump(object, dump, map->path)));
	}
	AUTO_CLOSE int names = jit_home_open_map(&home);
	return add_jit_map_file(object, names);
}

// Every process of this one's word size has the same vdso.
static struct pdata_error *add_own_vdso(const struct live *live, struct object *object)
{
	struct span image = vdso_image();
	bool provable = object->identity.build_id.size ||
			(!live->doubt && span_is(object->identity.path, "[vdso]"));
	return image.size && provable ? object_add_elf_image(object, image) : NULL;
}

static struct pdata_error *add_sources(struct live *live, struct object *object)
{
	switch (object->identity.kind) {
	case OBJECT_FILE:
		return live->holder ? held_files_add_file(live->holder, object)
				    : add_running_file(live, object);
	case OBJECT_JIT:
		return live->holder ? held_files_add_generated(live->holder, object, &(size_t){0})
				    : add_running_generator(live, object);
	case OBJECT_VDSO:
		return add_own_vdso(live, object);
	case OBJECT_MODULE:
		if (live->modules)
			TRY(held_modules_add_names(live->modules, object));
		__attribute__((fallthrough));
	case OBJECT_KERNEL:
		return live->doubt ? NULL : running_kernel_add_sources(&live->kernel, object);
	default:
		return NULL;
	}
}

// What the running system cannot give may yet be found among the files.
static struct pdata_error *offer_sources(void *context, struct object *object)
{
	return error_forgive(add_sources(context, object));
}

void live_connect(struct live *live, struct object_options *options)
{
	options->add_live_sources = offer_sources;
	options->live_context = live;
}

struct pdata_error *live_update_generated(struct live *live, struct objects *objects,
					  size_t *growth)
{
	for (size_t i = 0; i < objects_count(objects); i++) {
		struct object *object = objects_get(objects, i);
		size_t added = 0;
		if (object->has_versions && object_is_in_use(object))
			TRY(error_forgive(held_files_add_generated(live->holder, object, &added)));
		*growth += added ? 1 + added / KIB(64) : 0;
	}
	return NULL;
}

static bool kernel_is_running(struct live *live, struct objects *objects)
{
	for (size_t i = 0; !live->doubt && i < objects_count(objects); i++) {
		const struct object_identity *identity = &objects_get(objects, i)->identity;
		if (identity->kind == OBJECT_KERNEL)
			return !running_kernel_doubt(&live->kernel, identity);
	}
	return !live->doubt && live->kernel.certain;
}

struct pdata_error *live_add_bpf(struct live *live, const struct profile *profile,
				 struct recording *out)
{
	AUTO(table_deinit) struct table seen = {0};
	AUTO(vector_deinit) VECTOR(struct object *) wanted = {0};
	vector_for_each(row, &profile->rows) {
		struct object *object = profile->locations.items[row->leaf].object;
		if (!object || !object_is_kernel_generated(object) ||
		    table_find(&seen, object->index))
			continue;
		TRY(table_set(&seen, object->index, 1));
		TRY(vector_append(&wanted, object));
	}
	if (!wanted.count || !kernel_is_running(live, replay_objects(profile->replay)))
		return NULL;
	return bpf_snapshot_add(replay_generated_code(profile->replay), wanted.items, wanted.count,
				out);
}

struct pdata_error *live_embed(struct live *live, int fd, const char *name,
			       const struct embed_options *options, struct recording *recording)
{
	AUTO(reader_guard) struct reader *reader = NULL;
	TRY(reader_open_fd(fd, name, &(struct reader_options){.rewindable = true}, &reader));
	struct replay_options replay_options = {.progress = console_progress};
	live_connect(live, &replay_options.objects);
	AUTO(replay_guard) struct replay *replay = NULL;
	TRY(replay_open(reader, &replay_options, &replay));
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(profile_build(&profile, replay,
			  &(struct profile_options){.stacks = true, .merge_threads = true}));

	AUTO(embedding_deinit) struct embedding embedding = {0};
	TRY(embedding_gather(&embedding, &profile, options));
	TRY(embedding_store(&embedding, recording));
	TRY(running_kernel_note_refusals(&live->kernel, recording));

	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(caveats_add_profile(&caveats, &profile));
	// The capture itself tells of what it lost.
	uint64_t not_unwound = caveats.losses.truncations[TRUNCATED_BY_ARCH];
	caveats.losses = (struct losses){.truncated_stacks = not_unwound,
					 .truncations[TRUNCATED_BY_ARCH] = not_unwound,
					 .deep_forks = caveats.losses.deep_forks};
	return caveats_warn(&caveats);
}
