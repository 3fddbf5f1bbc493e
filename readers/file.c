#include "readers/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/vfs.h>

__attribute__((weak)) void file_note_input(const struct stat *status)
{
}

// The kernel's own file systems call their files regular, but reading one can block or act.
static bool is_made_by_kernel(const struct statfs *system)
{
	static const uint32_t types[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      DEBUGFS_MAGIC,	   TRACEFS_MAGIC,
		SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,
	};
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)system->f_type == types[i])
			return true;
	return false;
}

static struct pdata_error *check_regular(const char *path, const struct stat *status,
					 const struct statfs *system)
{
	if (!S_ISREG(status->st_mode) || is_made_by_kernel(system))
		return error_new(ERROR_FORMAT, "%s is not a regular file", path);
	return NULL;
}

struct pdata_error *file_open_regular(const char *path, int *fd, uint64_t *size)
{
	// Checked before opening, since opening a device can act; and after, in case of a swap.
	struct stat status;
	struct statfs system;
	if (stat(path, &status) < 0 || statfs(path, &system) < 0)
		return error_system(errno, "cannot open %s", path);
	TRY(check_regular(path, &status, &system));

	AUTO_CLOSE int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (opened < 0 || fstat(opened, &status) < 0 || fstatfs(opened, &system) < 0)
		return error_system(errno, "cannot open %s", path);
	TRY(check_regular(path, &status, &system));
	file_note_input(&status);
	if (size)
		*size = status.st_size;
	*fd = fd_hand_over(&opened);
	return NULL;
}

struct pdata_error *file_read_at(int fd, const char *name, uint64_t offset, void *bytes,
				 size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, offset + done);
		if (got == 0)
			return error_system(ENODATA,
					    "%s: offset %#" PRIx64
					    ": the file ends early, or shrank while it was read",
					    name, offset + done);
		if (got < 0 && errno != EINTR)
			return error_system(errno, "%s: offset %#" PRIx64 ": cannot read", name,
					    offset + done);
		done += MAX(got, 0);
	}
	return NULL;
}

struct pdata_error *file_read_some(int fd, const char *name, size_t most, struct buffer *out,
				   bool *ended)
{
	uint8_t *room = buffer_reserve(out, most);
	if (!room)
		return error_no_memory();
	ssize_t got;
	while ((got = read(fd, room, most)) < 0) {
		if (errno == EAGAIN)
			poll(&(struct pollfd){fd, POLLIN}, 1, -1);
		else if (errno != EINTR)
			return error_system(errno, "cannot read %s", name);
	}
	out->size += got;
	*ended = got == 0;
	return NULL;
}

static struct pdata_error *check_size(const char *name, uint64_t size, size_t limit)
{
	if (size <= limit)
		return NULL;
	return error_new(ERROR_LIMIT, "%s is larger than the limit of %zu bytes", name, limit);
}

struct pdata_error *file_read_all(int fd, const char *name, size_t limit, struct buffer *out)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		TRY(check_size(name, status.st_size, limit));
	size_t start = out->size;
	for (bool ended = false; !ended;) {
		TRY(file_read_some(fd, name, MAX(KIB(16), (out->size - start) / 2), out, &ended));
		TRY(check_size(name, out->size - start, limit));
	}
	return NULL;
}

struct pdata_error *file_open_scratch(int *fd)
{
	const char *folder = secure_getenv("TMPDIR");
	folder = folder && *folder ? folder : "/tmp";
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/pdata-XXXXXX", folder);
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return error_remedy(
			error_system(errno, "cannot make a temporary file in %s", folder),
			"Set TMPDIR to a folder that you can write to.");
	unlink(path);
	return NULL;
}

struct pdata_error *file_append_scratch(int fd, struct span bytes)
{
	while (bytes.size) {
		ssize_t written = write(fd, bytes.data, bytes.size);
		if (written < 0 && errno != EINTR)
			return error_remedy(error_system(errno, "cannot write a temporary file"),
					    "Set TMPDIR to a folder with more room.");
		bytes = span_slice(bytes, MAX(written, 0), bytes.size);
	}
	return NULL;
}
