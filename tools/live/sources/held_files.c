#include "tools/live/sources/held_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "format/base/interner.h"
#include "format/sections/checksums.h"
#include "readers/file.h"
#include "samples/replay/anonymous.h"
#include "tools/live/host/signals.h"
#include "tools/live/sources/processes.h"

#define LIMIT_QUEUED_MAPS_SIZE MIB(64)
#define LIMIT_COPY_SIZE MIB(16)
#define LIMIT_ALL_COPIES_SIZE MIB(128)
#define LIMIT_JIT_MAP_SIZE MIB(1024)

enum {
	LIMIT_HELD_ROOTS = 256,
	SPARE_DESCRIPTORS = 256,
};

struct held_file {
	int fd; // -1 until it has been caught.
	struct stat status;
	struct buffer copy; // Of a file that may be overwritten in place, as `cp` does.
};

// How much of a process's files its object has been given.
struct jit_progress {
	size_t map_size; // Of whole lines.
	uint64_t map_checksum;
	struct stat map_status;
	off_t dump_size;
};

struct held_process {
	struct jit_home home;
	int map, dump;
	const char *dump_path;
	struct jit_progress given;
};

// A process's root folder, through which to reach the files of its neighbours that have exited.
struct held_root {
	int fd;
	dev_t device;
	ino_t inode;
};

struct held_files {
	pthread_t thread;
	bool running;

	pthread_mutex_t queue_lock;
	pthread_cond_t wake;
	struct buffer queue;
	bool stopping;

	pthread_mutex_t lock; // Over the rest.
	struct pdata_error *error;
	int descriptor_limit;
	size_t copied;
	struct interner file_keys;
	VECTOR(struct held_file) files; // By key.
	struct table process_by_pid;
	VECTOR(struct held_process) processes;
	VECTOR(struct held_root) roots;
	struct arena arena;
};

// Takes a descriptor, and gives it back only if that leaves enough for everything else.
static int afford(const struct held_files *holder, int fd)
{
	if (fd < holder->descriptor_limit)
		return fd;
	close(fd);
	return -1;
}

static struct pdata_error *file_slot(struct held_files *holder,
				     const struct object_identity *identity, struct held_file **ret)
{
	// The build id of a file that is known by its inode may be learnt later.
	AUTO(buffer_deinit) struct buffer key = {0};
	buffer_put_uint(&key, 8, identity->inode);
	buffer_put_uint(&key, 4, identity->major);
	buffer_put_uint(&key, 4, identity->minor);
	buffer_put_span(&key, path_undeleted(identity->path));
	if (!identity->inode)
		buffer_put_span(&key, identity->build_id);
	TRY(buffer_check(&key));

	uint32_t id;
	TRY(vector_reserve(&holder->files, holder->files.count + 1));
	TRY(interner_add(&holder->file_keys, buffer_span(&key), &id));
	if (id == holder->files.count)
		holder->files.items[holder->files.count++] = (struct held_file){.fd = -1};
	*ret = &holder->files.items[id];
	return NULL;
}

static struct pdata_error *hold_root(struct held_files *holder, int32_t pid)
{
	AUTO_CLOSE int fd = afford(holder, process_open_root(pid));
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || holder->roots.count == LIMIT_HELD_ROOTS)
		return NULL;
	vector_for_each(root, &holder->roots) {
		if (root->device == status.st_dev && root->inode == status.st_ino)
			return NULL;
	}
	return vector_append(&holder->roots,
			     (struct held_root){fd_hand_over(&fd), status.st_dev, status.st_ino});
}

static int open_mapped(const struct held_files *holder, const struct mmap2_record *map,
		       const struct object_identity *identity, const char *path)
{
	AUTO_CLOSE int mapped = process_open_map(map->pid, map->start, map->start + map->len);
	if (file_has_identity(mapped, identity))
		return fd_hand_over(&mapped);

	AUTO_CLOSE int own_root = process_open_root(map->pid);
	for (size_t i = 0; i <= holder->roots.count; i++) {
		AUTO_CLOSE int fd =
			open_in_root(i ? holder->roots.items[i - 1].fd : own_root, path);
		if (file_has_identity(fd, identity))
			return fd_hand_over(&fd);
	}

	// Without the privilege for map_files, a deleted program is still its process's "exe".
	AUTO_CLOSE int program = process_open_program(map->pid);
	return file_has_identity(program, identity) ? fd_hand_over(&program) : -1;
}

static struct pdata_error *copy_if_at_risk(struct held_files *holder, struct held_file *file,
					   const char *path)
{
	// Package managers put a new file in the old one's place, which a descriptor outlives.
	bool packaged = !strncmp(path, "/lib", strlen("/lib")) ||
			(!strncmp(path, "/usr/", strlen("/usr/")) &&
			 strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0);
	uint64_t size = file->status.st_size;
	if (packaged || size > LIMIT_COPY_SIZE || size > LIMIT_ALL_COPIES_SIZE - holder->copied)
		return NULL;
	holder->copied += size;
	return error_forgive(file_read_all(file->fd, path, size, &file->copy));
}

static struct pdata_error *hold_file(struct held_files *holder, const struct mmap2_record *map)
{
	struct object_identity identity = {
		.path = map->filename,
		.build_id = span_slice(map->build_id, 0, map->build_id_size),
		.major = map->maj,
		.minor = map->min,
		.inode = map->ino,
	};
	struct held_file *file;
	TRY(file_slot(holder, &identity, &file));
	if (file->fd >= 0)
		return NULL;

	struct span undeleted = path_undeleted(map->filename);
	AUTO_FREE char *path = strndup((const char *)undeleted.data, undeleted.size);
	if (!path)
		return error_no_memory();
	TRY(hold_root(holder, map->pid));
	file->fd = afford(holder, open_mapped(holder, map, &identity, path));
	if (file->fd < 0 || fstat(file->fd, &file->status))
		return NULL;
	return copy_if_at_risk(holder, file, path);
}

static struct held_process *find_process(const struct held_files *holder, int32_t pid)
{
	const struct table_slot *slot = table_find(&holder->process_by_pid, pid);
	return slot && holder->processes.items ? &holder->processes.items[slot->value] : NULL;
}

// A container's files may be deleted as it exits, so the map is opened as soon as there is one.
static void catch_jit_map(const struct held_files *holder, struct held_process *process)
{
	if (process && process->map < 0)
		process->map = afford(holder, jit_home_open_map(&process->home));
}

static struct pdata_error *hold_generator(struct held_files *holder, const struct mmap2_record *map)
{
	struct held_process fresh = {.map = -1, .dump = -1};
	if (!find_process(holder, map->pid) && jit_home_find(map->pid, &fresh.home)) {
		fresh.home.folder = afford(holder, fresh.home.folder);
		TRY(vector_append(&holder->processes, fresh));
		TRY(table_set(&holder->process_by_pid, map->pid, holder->processes.count - 1));
	}
	struct held_process *process = find_process(holder, map->pid);
	catch_jit_map(holder, process);
	if (!process || process->dump >= 0 || !path_is_jitdump(map->filename))
		return NULL;

	process->dump_path = arena_copy(&holder->arena, map->filename);
	if (!process->dump_path)
		return error_no_memory();
	struct object_identity identity = {.inode = map->ino};
	process->dump = afford(holder, open_mapped(holder, map, &identity, process->dump_path));
	return NULL;
}

static bool may_be_generated(struct span path)
{
	return path_is_anonymous(path) || path_is_jitdump(path);
}

static struct pdata_error *hold(struct held_files *holder, const struct record *record)
{
	struct cursor c = cursor_over(record_body(record), ORDER_HOST);
	if (record->type == RECORD_EXIT) {
		catch_jit_map(holder, find_process(holder, cursor_u32(&c)));
		return NULL;
	}

	struct scope scope = {.misc = record->misc};
	struct mmap2_record map;
	if (!layout_decode(mmap2_record_layout, &scope, &c, &map) || map.pid <= 0 ||
	    !(map.prot & PROT_EXEC))
		return NULL;
	if (may_be_generated(map.filename))
		TRY(hold_generator(holder, &map));
	// A program can also be run from a memfd.
	bool is_file = span_starts_with(map.filename, span_of_string("/")) &&
		       (map.ino || map.build_id_size) && !path_is_jitdump(map.filename);
	return is_file ? hold_file(holder, &map) : NULL;
}

// Under `lock`.
static void work_off_queue(struct held_files *holder)
{
	pthread_mutex_lock(&holder->queue_lock);
	AUTO(buffer_deinit) struct buffer records = holder->queue;
	holder->queue = (struct buffer){0};
	pthread_mutex_unlock(&holder->queue_lock);

	for (size_t at = 0; at < records.size && !holder->error;) {
		struct record record = record_at(records.data + at, ORDER_HOST);
		holder->error = hold(holder, &record);
		at += record.bytes.size;
	}
}

static bool await_work(struct held_files *holder)
{
	pthread_mutex_lock(&holder->queue_lock);
	while (!holder->queue.size && !holder->stopping)
		pthread_cond_wait(&holder->wake, &holder->queue_lock);
	bool stopping = holder->stopping;
	pthread_mutex_unlock(&holder->queue_lock);
	return !stopping;
}

static void *run(void *context)
{
	struct held_files *holder = context;
	while (await_work(holder)) {
		pthread_mutex_lock(&holder->lock);
		work_off_queue(holder);
		pthread_mutex_unlock(&holder->lock);
	}
	return NULL;
}

DEFINE_GUARD(holder_guard, struct held_files, held_files_destroy)

struct pdata_error *held_files_create(struct held_files **ret)
{
	AUTO(holder_guard) struct held_files *holder = calloc(1, sizeof(*holder));
	if (!holder)
		return error_no_memory();
	pthread_mutex_init(&holder->lock, NULL);
	pthread_mutex_init(&holder->queue_lock, NULL);
	pthread_cond_init(&holder->wake, NULL);

	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	int descriptors = MIN(limit.rlim_cur, INT32_MAX);
	holder->descriptor_limit = descriptors - MIN(descriptors / 2, SPARE_DESCRIPTORS);
	TRY(hold_root(holder, getpid()));

	int errnum = thread_start_without_signals(run, holder, &holder->thread);
	holder->running = !errnum;
	if (errnum)
		return error_system(errnum, "cannot start a thread");
	*ret = HAND_OVER(holder);
	return NULL;
}

static void stop(struct held_files *holder)
{
	pthread_mutex_lock(&holder->queue_lock);
	holder->stopping = true;
	pthread_cond_signal(&holder->wake);
	pthread_mutex_unlock(&holder->queue_lock);
	pthread_join(holder->thread, NULL);
}

void held_files_destroy(struct held_files *holder)
{
	if (!holder)
		return;
	if (holder->running)
		stop(holder);
	vector_for_each(file, &holder->files) {
		fd_guard(&file->fd);
		buffer_deinit(&file->copy);
	}
	vector_for_each(process, &holder->processes) {
		fd_guard(&process->home.folder);
		fd_guard(&process->map);
		fd_guard(&process->dump);
	}
	vector_for_each(root, &holder->roots)
		close(root->fd);

	vector_deinit(&holder->files);
	vector_deinit(&holder->processes);
	vector_deinit(&holder->roots);
	interner_deinit(&holder->file_keys);
	table_deinit(&holder->process_by_pid);
	arena_deinit(&holder->arena);
	buffer_deinit(&holder->queue);
	error_guard(&holder->error);
	pthread_cond_destroy(&holder->wake);
	pthread_mutex_destroy(&holder->queue_lock);
	pthread_mutex_destroy(&holder->lock);
	free(holder);
}

struct pdata_error *held_files_notice(struct held_files *holder, struct span record)
{
	pthread_mutex_lock(&holder->queue_lock);
	if (holder->queue.size < LIMIT_QUEUED_MAPS_SIZE)
		buffer_put_span(&holder->queue, record);
	struct pdata_error *error = buffer_check(&holder->queue);
	pthread_cond_signal(&holder->wake);
	pthread_mutex_unlock(&holder->queue_lock);
	return error;
}

static bool has_changed(int fd, const struct stat *then)
{
	struct stat now;
	return fstat(fd, &now) || now.st_ino != then->st_ino || now.st_size != then->st_size ||
	       now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

static struct pdata_error *add_file(struct held_files *holder, struct object *object)
{
	struct held_file *file;
	TRY(file_slot(holder, &object->identity, &file));
	if (file->fd < 0)
		return NULL;
	if (has_changed(file->fd, &file->status) && file->copy.size)
		return object_add_elf_image(object, buffer_span(&file->copy));
	if (has_changed(file->fd, &file->status) && !object->identity.build_id.size)
		return NULL;
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? NULL : object_add_elf(object, fd, object->path);
}

static struct pdata_error *read_jit_map(const struct object *object, int fd, struct buffer *text)
{
	return fd < 0 || lseek(fd, 0, SEEK_SET)
		       ? NULL
		       : file_read_all(fd, object->path, LIMIT_JIT_MAP_SIZE, text);
}

struct pdata_error *add_jit_map_file(struct object *object, int fd)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(read_jit_map(object, fd, &text));
	return fd < 0 ? NULL : object_add_jit_map(object, buffer_span(&text));
}

static struct pdata_error *add_new_dump(struct held_process *process, struct object *object,
					size_t *added)
{
	struct stat status;
	if (process->dump < 0 || fstat(process->dump, &status) ||
	    status.st_size == process->given.dump_size)
		return NULL;
	process->given.dump_size = status.st_size;
	*added += status.st_size;
	return error_forgive(object_add_jitdump(object, process->dump, process->dump_path));
}

static struct pdata_error *add_new_lines(struct held_process *process, struct object *object,
					 size_t *added)
{
	// Some runtimes replace their map instead of adding to it.
	AUTO_CLOSE int newest = jit_home_open_map(&process->home);
	int fd = newest >= 0 ? newest : process->map;
	struct jit_progress *given = &process->given;
	if (!has_changed(fd, &given->map_status) || fstat(fd, &given->map_status))
		return NULL;
	AUTO(buffer_deinit) struct buffer file = {0};
	TRY(read_jit_map(object, fd, &file));
	if (!file.size)
		return NULL;
	struct span text = buffer_span(&file);
	const uint8_t *newline = memrchr(text.data, '\n', text.size);
	struct span lines = span_slice(text, 0, newline ? newline + 1 - text.data : 0);
	// Later on, a last line without its end is one that is still being written.
	if (given->map_size &&
	    checksum_of(span_slice(lines, 0, given->map_size)) == given->map_checksum)
		text = span_slice(lines, given->map_size, lines.size);
	given->map_size = lines.size;
	given->map_checksum = checksum_of(lines);
	*added += text.size;
	return text.size ? object_add_jit_map(object, text) : NULL;
}

// This works on a copy, since the holder's lock is to be taken after an object's.
struct pdata_error *held_files_add_generated(struct held_files *holder, struct object *object,
					     size_t *added)
{
	struct held_process copy = {0};
	pthread_mutex_lock(&holder->lock);
	work_off_queue(holder);
	struct pdata_error *error = HAND_OVER(holder->error);
	struct held_process *process = find_process(holder, object->identity.pid);
	if (process)
		copy = *process;
	pthread_mutex_unlock(&holder->lock);
	if (error || !process)
		return error;

	error = add_new_dump(&copy, object, added) ?: add_new_lines(&copy, object, added);
	pthread_mutex_lock(&holder->lock);
	find_process(holder, object->identity.pid)->given = copy.given;
	pthread_mutex_unlock(&holder->lock);
	return error;
}

struct pdata_error *held_files_add_file(struct held_files *holder, struct object *object)
{
	pthread_mutex_lock(&holder->lock);
	work_off_queue(holder);
	struct pdata_error *error = HAND_OVER(holder->error) ?: add_file(holder, object);
	pthread_mutex_unlock(&holder->lock);
	return error;
}
