#include "tools/capture/live/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "readers/elf/build_id.h"
#include "readers/file.h"
#include "tools/capture/host/files.h"
#include "tools/capture/host/processes.h"

#define LIMIT_SYSTEM_FILE_SIZE MIB(256)

enum {
	START_TIME_FIELD = 22, // Of /proc/PID/stat.
	CLOCK_SLACK_SECONDS = 2,
};

bool system_file_read(struct buffer *out, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	out->size = 0;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	AUTO(error_guard)
	struct pdata_error *error = file_read_all(fd, path, LIMIT_SYSTEM_FILE_SIZE, out);
	buffer_string(out);
	return !error && !out->failed;
}

int64_t boot_time(void)
{
	struct timespec now, uptime;
	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return now.tv_sec - uptime.tv_sec;
}

int process_open_root(int32_t pid)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// Takes an O_PATH descriptor, so that a FIFO or a device is never really opened.
static int reopen_regular(int handle)
{
	AUTO_CLOSE int owned = handle;
	struct stat status;
	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
		return -1;
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int handle_in_root(int root, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
	int handle = syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (handle >= 0 || (errno != ENOSYS && errno != EPERM))
		return handle;
	// Before Linux 5.6. The paths in maps hold no links, and callers check what they get.
	return openat(root, path + strspn(path, "/"), O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

int open_in_root(int root, const char *path)
{
	return root < 0 ? -1 : reopen_regular(handle_in_root(root, path));
}

int process_open_map(int32_t pid, uint64_t start, uint64_t end)
{
	char path[96];
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	return reopen_regular(open(path, O_PATH | O_CLOEXEC));
}

int process_open_program(int32_t pid)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return reopen_regular(open(path, O_PATH | O_CLOEXEC));
}

bool file_has_identity(int fd, const struct object_identity *identity)
{
	if (fd < 0)
		return false;
	if (identity->build_id.size) {
		struct build_id id = build_id_of_file(fd);
		return build_id_matches(identity->build_id, build_id_span(&id));
	}
	// The device is not compared: overlayfs and btrfs give stat another than they give a map.
	struct stat status;
	return !fstat(fd, &status) && status.st_ino == identity->inode;
}

static bool ends_with(struct span text, const char *suffix)
{
	size_t size = strlen(suffix);
	return text.size >= size && span_is(span_slice(text, text.size - size, size), suffix);
}

struct span path_undeleted(struct span path)
{
	static const char mark[] = " (deleted)";
	if (ends_with(path, mark))
		path.size -= strlen(mark);
	return path;
}

bool path_is_jitdump(struct span path)
{
	return ends_with(path, ".dump") && memmem(path.data, path.size, "/jit-", strlen("/jit-"));
}

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
static struct pdata_error *add_map(struct process_maps *maps, int32_t pid, const char *line)
{
	char *rest;
	struct process_map map = {.pid = pid, .start = strtoull(line, &rest, 16)};
	if (*rest != '-')
		return NULL;
	map.end = strtoull(rest + 1, &rest, 16);
	const char *path = strchr(rest, '/');
	if (!path || path - rest < 4 || rest[3] != 'x')
		return NULL;
	map.path = arena_copy(&maps->paths, path_undeleted(span_of_string(path)));
	return map.path ? vector_append(&maps->maps, map) : error_no_memory();
}

struct pdata_error *process_maps_scan(struct process_maps *maps)
{
	AUTO(host_names_deinit) struct host_names entries = {0};
	TRY(error_forgive(host_list(&entries, "/proc")));
	AUTO(buffer_deinit) struct buffer text = {0};
	vector_for_each(entry, &entries.all) {
		int32_t pid = task_id_of_name(*entry);
		if (pid <= 0 || !system_file_read(&text, "/proc/%d/maps", pid))
			continue;
		for (char *rest = (char *)text.data; rest;)
			TRY(add_map(maps, pid, strsep(&rest, "\n")));
	}
	return buffer_check(&text);
}

void process_maps_deinit(struct process_maps *maps)
{
	vector_deinit(&maps->maps);
	arena_deinit(&maps->paths);
}

// The last number on a line of /proc/PID/status.
static long status_value(const char *status, const char *label, long otherwise)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	return tab ? strtol(tab, NULL, 10) : otherwise;
}

static bool read_start_time(int32_t pid, int64_t *ret)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	if (!system_file_read(&text, "/proc/%d/stat", pid))
		return false;
	// The second field is the name, in brackets, which may hold anything.
	const char *at = strrchr(buffer_string(&text), ')');
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (at)
		*ret = boot_time() + strtoll(at, NULL, 10) / sysconf(_SC_CLK_TCK);
	return at;
}

bool jit_home_find(int32_t pid, struct jit_home *ret)
{
	AUTO(buffer_deinit) struct buffer status = {0};
	AUTO_CLOSE int root = process_open_root(pid);
	if (root < 0 || !system_file_read(&status, "/proc/%d/status", pid) ||
	    !read_start_time(pid, &ret->started))
		return false;
	ret->started -= CLOCK_SLACK_SECONDS;
	ret->own_pid = status_value(buffer_string(&status), "\nNSpid:", pid);
	ret->owner = status_value(buffer_string(&status), "\nUid:", 0);
	ret->folder = handle_in_root(root, "/tmp");
	return ret->folder >= 0;
}

int jit_home_open_map(const struct jit_home *home)
{
	char name[32];
	snprintf(name, sizeof(name), "perf-%d.map", home->own_pid);
	AUTO_CLOSE int fd = open_in_root(home->folder, name);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || status.st_mtime < home->started)
		return -1;
	bool trusted = !status.st_uid || status.st_uid == home->owner || status.st_uid == geteuid();
	return trusted ? fd_hand_over(&fd) : -1;
}
