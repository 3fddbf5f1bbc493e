#include "writers/output_file.h"
#include "format/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static struct pdata_error *write_failed(int errnum, const char *name)
{
	struct pdata_error *error = error_system(errnum, "cannot write %s", name);
	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		return error_remedy(error, "Free some space, or write to another file system.");
	if (errnum == EACCES || errnum == EROFS || errnum == ENOENT)
		return error_remedy(error,
				    "Name a file in a folder that you can write to with -o.");
	return error;
}

// At the descriptor's position if `offset` is NULL.
static struct pdata_error *write_fully(int fd, const char *name, uint64_t *offset,
				       struct span bytes)
{
	while (bytes.size) {
		ssize_t written = offset ? pwrite(fd, bytes.data, bytes.size, *offset)
					 : write(fd, bytes.data, bytes.size);
		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
		else if (written < 0 && errno != EINTR)
			return write_failed(errno, name);
		written = MAX(written, 0);
		bytes = span_slice(bytes, written, bytes.size);
		if (offset)
			*offset += written;
	}
	return NULL;
}

struct pdata_error *write_all(int fd, const char *name, struct span bytes)
{
	return write_fully(fd, name, NULL, bytes);
}

struct pdata_error *write_all_at(int fd, const char *name, uint64_t offset, struct span bytes)
{
	return write_fully(fd, name, &offset, bytes);
}

// The shell's >(...) and /dev/stdout are links too, but to a descriptor that the user opened.
static bool names_a_descriptor(const char *path)
{
	struct span folder = path_folder(span_of_string(path));
	return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
	       span_is(folder, "/dev/fd/") || span_is(folder, "/proc/self/fd/");
}

struct descriptor_path {
	char text[32];
};

static struct descriptor_path descriptor_path(int fd)
{
	struct descriptor_path path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

// A file that has no name is not left behind even by a kill. It takes a file system that has such
// files, and /proc to give it a name through.
static bool open_unnamed(struct output_file *file)
{
	char folder[PATH_MAX];
	snprintf(folder, sizeof(folder), "%.*s.",
		 SPAN_ARGS(path_folder(span_of_string(file->path))));
	file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (file->fd >= 0 && access(descriptor_path(file->fd).text, F_OK) < 0) {
		close(file->fd);
		file->fd = -1;
	}
	return file->fd >= 0;
}

// A link cannot replace a file, so even this one has a temporary name for a moment.
static struct pdata_error *name_unnamed(struct output_file *file)
{
	struct stat status;
	char *name;
	if (fstat(file->fd, &status) < 0)
		return write_failed(errno, file->name);
	if (asprintf(&name, "%s.tmp-%jx", file->path, (uintmax_t)status.st_ino) < 0)
		return error_no_memory();
	if (linkat(AT_FDCWD, descriptor_path(file->fd).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW) <
	    0) {
		struct pdata_error *error = write_failed(errno, file->name);
		free(name);
		return error;
	}
	file->temporary = name;
	return NULL;
}

static struct pdata_error *open_temporary(struct output_file *file)
{
	if (asprintf(&file->temporary, "%s.tmp-XXXXXX", file->path) < 0) {
		file->temporary = NULL;
		return error_no_memory();
	}
	file->fd = mkostemp(file->temporary, O_CLOEXEC);
	if (file->fd >= 0)
		return NULL;
	struct pdata_error *error = write_failed(errno, file->name);
	free(HAND_OVER(file->temporary));
	return error;
}

__attribute__((weak)) struct pdata_error *output_file_may_replace(const char *name,
								  const struct stat *status)
{
	return NULL;
}

static struct pdata_error *check_replaceable(const char *path)
{
	struct stat status;
	bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
	return is_file ? output_file_may_replace(path, &status) : NULL;
}

struct pdata_error *output_file_open(struct output_file *file, const char *path)
{
	if (strcmp(path, "-") == 0) {
		*file = (struct output_file){STDOUT_FILENO, "standard output", .is_stream = true};
		return NULL;
	}
	TRY(check_replaceable(path));
	*file = (struct output_file){.path = strdup(path)};
	if (!file->path)
		return error_no_memory();
	file->name = file->path;

	struct stat status;
	file->is_stream =
		names_a_descriptor(path) ||
		(lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode));
	if (file->is_stream) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		if (file->fd < 0)
			return write_failed(errno, path);
	} else if (!open_unnamed(file)) {
		TRY(open_temporary(file));
	}
	file->owns_fd = true;
	return NULL;
}

struct pdata_error *output_file_commit(struct output_file *file)
{
	if (file->is_stream)
		return NULL;
	TRY(check_replaceable(file->path)); // More may have been read meanwhile.
	// Only a file that replaces another must reach the disk first, lest a crash lose both.
	if (access(file->path, F_OK) == 0 && fsync(file->fd) < 0 && errno != EINVAL)
		return write_failed(errno, file->name);
	if (!file->temporary)
		TRY(name_unnamed(file));
	file->owns_fd = false;
	if (close(file->fd) < 0 || rename(file->temporary, file->path) < 0)
		return write_failed(errno, file->name);
	free(HAND_OVER(file->temporary));
	return NULL;
}

void output_file_deinit(struct output_file *file)
{
	if (file->owns_fd)
		close(file->fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	*file = (struct output_file){0};
}
