#include "tools/live/host/processes.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "readers/file.h"
#include "tools/cli/options.h"
#include "tools/live/host/files.h"
#include "tools/live/host/process_files.h"
#include "tools/live/host/vdso.h"

int32_t task_status_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	return tab ? (int32_t)strtoul(tab, NULL, 10) : 0;
}

bool task_read_status(int32_t tid, struct task_status *ret)
{
	struct host_text file;
	if (!host_read(&file, "/proc/%d/status", tid))
		return false;
	ret->pid = task_status_number(file.text, "\nTgid:");
	ret->parent = task_status_number(file.text, "\nPPid:");
	// The name in the status file is escaped.
	if (!host_read(&file, "/proc/%d/comm", tid))
		return false;
	snprintf(ret->name, sizeof(ret->name), "%.63s", file.text);
	return ret->pid;
}

int32_t task_id_of_name(const char *name)
{
	uint64_t id;
	return parse_number(name, &id) ? (int32_t)id : 0;
}

struct pdata_error *process_descendants(int32_t pid, pid_vector *ret)
{
	AUTO(host_names_deinit) struct host_names entries = {0};
	AUTO(vector_deinit) VECTOR(struct task_status) processes = {0};
	TRY(host_list(&entries, "/proc"));
	vector_for_each(entry, &entries.all) {
		struct task_status status;
		if (task_read_status(task_id_of_name(*entry), &status))
			TRY(vector_append(&processes, status));
	}
	for (size_t next = ret->count;; pid = ret->items[next++]) {
		vector_for_each(process, &processes) {
			if (process->parent == pid) {
				TRY(vector_append(ret, process->pid));
				process->parent = -1;
			}
		}
		if (next == ret->count)
			return NULL;
	}
}

void process_describer_deinit(struct process_describer *describer)
{
	interner_deinit(&describer->files);
	vector_deinit(&describer->ids);
}

static struct pdata_error *describe_thread(struct process_describer *describer, int32_t tid)
{
	struct task_status status;
	if (!task_read_status(tid, &status))
		return NULL;
	int32_t parent = tid == status.pid ? status.parent : status.pid;
	struct task_record birth = {.pid = status.pid, .tid = tid, .ppid = parent, .ptid = parent};
	struct comm_record comm = {
		.pid = status.pid, .tid = tid, .comm = span_of_string(status.name)};
	if (!describer->time)
		TRY(record_encode(describer->out, RECORD_FORK, MISC_FORK_EXEC, &birth,
				  describer->event, NULL));
	return record_encode(describer->out, RECORD_COMM, 0, &comm, describer->event,
			     &(struct sample_id){.time = describer->time});
}

// The mapped file itself, though it was replaced or is in a container: by the kernel's link to it,
// which takes privileges, or else by its name if that still leads to the same inode.
static struct build_id read_build_id(const struct mmap2_record *map)
{
	AUTO_CLOSE int mapped = process_open_map(map->pid, map->start, map->start + map->len);
	if (mapped >= 0)
		return build_id_of_file(mapped);

	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%.*s", SPAN_ARGS(map->filename));
	AUTO_CLOSE int fd = process_open_path(map->pid, path);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == map->ino)
		return build_id_of_file(fd);
	return (struct build_id){0};
}

static struct pdata_error *find_build_id(struct process_describer *describer,
					 struct mmap2_record *map)
{
	const uint64_t file[] = {map->maj, map->min, map->ino};
	uint32_t index;
	TRY(interner_add(&describer->files, span_of(file, sizeof(file)), &index));
	if (index == describer->ids.count)
		TRY(vector_append(&describer->ids, read_build_id(map)));
	const struct build_id *id = &describer->ids.items[index];
	map->build_id = span_of(id->bytes, BUILD_ID_RECORDED_SIZE);
	map->build_id_size = MIN(id->size, BUILD_ID_RECORDED_SIZE);
	return NULL;
}

// START-END rwxp OFFSET MAJOR:MINOR INODE NAME
bool process_parse_map(char *line, struct mmap2_record *map)
{
	map->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	map->len = strtoull(line + 1, &line, 16) - map->start;
	if (strnlen(line, 6) < 6)
		return false;
	map->prot = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
		    (line[3] == 'x' ? PROT_EXEC : 0);
	map->flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	map->pgoff = strtoull(line + 5, &line, 16);
	map->maj = strtoul(line, &line, 16);
	if (*line != ':')
		return false;
	map->min = strtoul(line + 1, &line, 16);
	map->ino = strtoull(line, &line, 10);
	line += strspn(line, " ");
	bool is_anonymous = !*line || strncmp(line, "[anon:", 6) == 0;
	map->filename = span_of_string(is_anonymous ? "//anon" : line);
	return true;
}

static struct pdata_error *describe_map(struct process_describer *describer, int32_t pid,
					char *line)
{
	struct mmap2_record map = {.pid = pid, .tid = pid};
	if (!process_parse_map(line, &map))
		return NULL;
	uint16_t misc = MODE_USER;
	if (!(map.prot & PROT_EXEC)) {
		if (!(describer->event->attr.flags & ATTR_MMAP_DATA))
			return NULL;
		misc |= MISC_MMAP_DATA;
	}
	if (map.ino && (map.prot & PROT_EXEC || !(map.flags & MAP_SHARED)))
		TRY(find_build_id(describer, &map));
	struct build_id vdso;
	if (map.build_id_size || vdso_identify(&map, &vdso))
		misc |= MISC_MMAP_BUILD_ID;
	return record_encode(describer->out, RECORD_MMAP2, misc, &map, describer->event,
			     &(struct sample_id){.time = describer->time});
}

struct pdata_error *process_describe(struct process_describer *describer, int32_t pid)
{
	AUTO(host_names_deinit) struct host_names tasks = {0};
	TRY(host_list(&tasks, "/proc/%d/task", pid));
	TRY(describe_thread(describer, pid));
	AUTO(buffer_deinit) struct buffer maps = {0};
	vector_for_each(task, &tasks.all) {
		int32_t tid = task_id_of_name(*task);
		if (tid != pid)
			TRY(describe_thread(describer, tid));
		// The first thread shows no maps once it has exited.
		if (!maps.size)
			TRY(error_forgive(host_read_all(&maps, "/proc/%d/task/%d/maps", pid, tid)));
	}
	buffer_put_byte(&maps, '\0');
	TRY(buffer_check(&maps));
	for (char *rest = (char *)maps.data, *line; (line = strsep(&rest, "\n"));)
		TRY(describe_map(describer, pid, line));
	return NULL;
}
