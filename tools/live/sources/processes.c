#include "tools/live/sources/processes.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "readers/elf/build_id.h"
#include "readers/file.h"
#include "tools/live/host/processes.h"

enum {
	START_TIME_FIELD = 22, // Of /proc/PID/stat.
	CLOCK_SLACK_SECONDS = 2,
};

int64_t boot_time(void)
{
	struct timespec now, uptime;
	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return now.tv_sec - uptime.tv_sec;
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

static struct pdata_error *add_map(struct process_maps *maps, int32_t pid, char *line)
{
	struct mmap2_record parsed = {0};
	if (!process_parse_map(line, &parsed) || !(parsed.prot & PROT_EXEC) || !parsed.ino)
		return NULL;
	struct process_map map = {pid, parsed.start, parsed.start + parsed.len,
				  arena_copy(&maps->paths, path_undeleted(parsed.filename))};
	return map.path ? vector_append(&maps->maps, map) : error_no_memory();
}

struct pdata_error *process_maps_scan(struct process_maps *maps)
{
	AUTO(host_names_deinit) struct host_names entries = {0};
	TRY(error_forgive(host_list(&entries, "/proc")));
	AUTO(buffer_deinit) struct buffer text = {0};
	vector_for_each(entry, &entries.all) {
		int32_t pid = task_id_of_name(*entry);
		if (pid <= 0 || !host_read_text(&text, "/proc/%d/maps", pid))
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

static bool read_start_time(int32_t pid, int64_t *ret)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	if (!host_read_text(&text, "/proc/%d/stat", pid))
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
	if (root < 0 || !host_read_text(&status, "/proc/%d/status", pid) ||
	    !read_start_time(pid, &ret->started))
		return false;
	ret->started -= CLOCK_SLACK_SECONDS;
	ret->own_pid = task_status_number(buffer_string(&status), "\nNSpid:") ?: pid;
	ret->owner = task_status_number(buffer_string(&status), "\nUid:");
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
