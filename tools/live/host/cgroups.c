#include "tools/live/host/cgroups.h"

#include <sys/stat.h>

struct pdata_error *cgroups_find(struct host_text *ret)
{
	if (host_find_mount("cgroup", "perf_event", ret) || host_find_mount("cgroup2", NULL, ret))
		return NULL;
	return error_remedy(error_new(ERROR_NOT_FOUND, "no cgroup file system is mounted"),
			    "As root, run `mount -t cgroup2 none /sys/fs/cgroup`.");
}

// A cgroup is a folder, and its id is the folder's inode.
static struct pdata_error *describe_tree(const struct event *event, struct buffer *path,
					 size_t mount_size, struct buffer *out)
{
	struct stat status;
	if (lstat(buffer_string(path), &status) || !S_ISDIR(status.st_mode))
		return buffer_check(path);
	struct span name = span_slice(buffer_span(path), mount_size, path->size);
	struct cgroup_record record = {.id = status.st_ino,
				       .path = name.size ? name : span_of_string("/")};
	TRY(record_encode(out, RECORD_CGROUP, 0, &record, event, NULL));

	AUTO(host_names_deinit) struct host_names entries = {0};
	TRY(host_list(&entries, "%s", buffer_string(path)));
	size_t size = path->size;
	vector_for_each(entry, &entries.all) {
		path->size = size;
		buffer_printf(path, "/%s", *entry);
		TRY(describe_tree(event, path, mount_size, out));
	}
	return NULL;
}

struct pdata_error *cgroups_describe(const struct event *event, struct buffer *out)
{
	struct host_text mount;
	TRY(cgroups_find(&mount));
	AUTO(buffer_deinit) struct buffer path = {0};
	buffer_put_string(&path, mount.text);
	return describe_tree(event, &path, path.size, out);
}
