#include "tools/live/capture/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool destination_is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static struct pdata_error *open_stdout(struct destination *destination)
{
	if (isatty(STDOUT_FILENO))
		return error_remedy(
			error_new(ERROR_USAGE, "will not write a recording to a terminal"),
			"Pipe it to a command, or give -o FILE.");
	destination->name = "standard output";
	destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return destination->fd < 0 ? error_system(errno, "cannot write to standard output") : NULL;
}

static struct pdata_error *open_special(struct destination *destination)
{
	// O_CREAT makes the kernel refuse a FIFO that another user has planted in a shared folder.
	const char *path = destination->path;
	struct stat status;
	destination->fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0600);
	if (destination->fd < 0 || fstat(destination->fd, &status))
		return error_system(errno, "cannot write to %s", path);
	if (!S_ISFIFO(status.st_mode) && !S_ISCHR(status.st_mode))
		return error_new(ERROR_USAGE, "cannot write to %s: it is not a file or a pipe",
				 path);
	return NULL;
}

static struct pdata_error *create_file(struct destination *destination)
{
	AUTO_FREE char *temporary = NULL;
	if (asprintf(&temporary, "%s.XXXXXX", destination->path) < 0) {
		temporary = NULL;
		return error_no_memory();
	}
	destination->fd = mkostemp(temporary, O_CLOEXEC);
	if (destination->fd < 0)
		return error_remedy(error_system(errno, "cannot create %s", destination->path),
				    "Choose another place with -o.");
	destination->temporary = HAND_OVER(temporary);
	destination->is_stream = false;
	return NULL;
}

struct pdata_error *destination_open(struct destination *destination, const char *path)
{
	*destination =
		(struct destination){.path = path, .name = path, .fd = -1, .is_stream = true};
	if (destination_is_stdout(path))
		return open_stdout(destination);
	struct stat status;
	if (stat(path, &status) || S_ISREG(status.st_mode))
		return create_file(destination);
	// Such a link may belong to the system, so it is not even moved aside.
	if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
		return error_remedy(error_new(ERROR_UNSUPPORTED,
					      "%s is a link, which a capture never follows", path),
				    "Give what it leads to, or -o - for a pipe.");
	return open_special(destination);
}

struct old_path {
	char text[PATH_MAX + sizeof(".old")];
};

static struct old_path old_path(const struct destination *destination)
{
	struct old_path old;
	snprintf(old.text, sizeof(old.text), "%s.old", destination->path);
	return old;
}

struct pdata_error *destination_publish(struct destination *destination)
{
	if (destination->is_stream)
		return NULL;
	const char *path = destination->path;
	struct old_path old = old_path(destination);
	struct stat status;
	// An empty file, such as mktemp leaves, is not worth an older recording.
	if (lstat(path, &status) == 0 && status.st_size) {
		if (rename(path, old.text))
			return error_remedy(
				error_system(errno, "cannot keep %s as %s", path, old.text),
				"Choose another name with -o.");
		destination->kept_old = true;
	}
	if (rename(destination->temporary, path)) {
		int errnum = errno;
		if (destination->kept_old)
			rename(old.text, path);
		return error_system(errnum, "cannot create %s", path);
	}
	free(HAND_OVER(destination->temporary));
	return NULL;
}

struct pdata_error *destination_check(const struct destination *destination)
{
	int copy = fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);
	if (copy >= 0 && close(copy) && errno != EINTR)
		return error_system(errno, "cannot write %s", destination->name);
	return NULL;
}

void destination_withdraw(struct destination *destination)
{
	if (destination->is_stream || destination->temporary)
		return;
	struct old_path old = old_path(destination);
	if (destination->kept_old)
		rename(old.text, destination->path);
	else
		unlink(destination->path);
}

void destination_deinit(struct destination *destination)
{
	if (destination->temporary)
		unlink(destination->temporary);
	if (destination->path && destination->fd >= 0)
		close(destination->fd);
	free(destination->temporary);
	*destination = (struct destination){0};
}
