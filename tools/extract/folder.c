#include "tools/extract/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "readers/file.h"
#include "writers/output_file.h"

enum {
	LIMIT_FOLDER_DEPTH = 64,
};

struct pdata_error *folder_open(struct folder *folder, const char *path)
{
	folder->path = path;
	if (mkdir(path, 0700) && errno != EEXIST)
		return error_system(errno, "cannot make %s", path);
	folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder->fd < 0 ? error_system(errno, "cannot open %s", path) : NULL;
}

void folder_deinit(struct folder *folder)
{
	fd_guard(&folder->fd);
	interner_deinit(&folder->written);
}

static struct pdata_error *refusal(const struct folder *folder, const char *name, int errnum)
{
	struct pdata_error *error = error_system(errnum, "cannot make %s/%s", folder->path, name);
	bool is_the_name = errnum == ENOTDIR || errnum == ELOOP || errnum == EISDIR ||
			   errnum == EEXIST || errnum == ENAMETOOLONG || errnum == EINVAL;
	if (is_the_name && error->code == ERROR_SYSTEM)
		error->code = ERROR_FORMAT;
	return error;
}

static bool is_plain(const char *part)
{
	for (const char *at = part; *at; at++) {
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			return false;
	}
	return *part && strcmp(part, ".") != 0 && strcmp(part, "..") != 0;
}

static struct pdata_error *check_name(const char *name)
{
	AUTO_FREE char *copy = strdup(name);
	if (!copy)
		return error_no_memory();
	int depth = 0;
	for (char *rest = copy; rest;) {
		if (!is_plain(strsep(&rest, "/")))
			return error_new(ERROR_FORMAT, "%s is no safe name for a file", name);
		if (rest && ++depth > LIMIT_FOLDER_DEPTH)
			return error_new(ERROR_LIMIT, "%s is deeper than the limit of %d folders",
					 name, LIMIT_FOLDER_DEPTH);
	}
	return NULL;
}

// The folder that holds `name`, which is made if need be.
static struct pdata_error *open_parent(const struct folder *folder, const char *name, int *ret)
{
	TRY(check_name(name));
	AUTO_FREE char *copy = strdup(name);
	if (!copy)
		return error_no_memory();
	AUTO_CLOSE int parent = fcntl(folder->fd, F_DUPFD_CLOEXEC, 0);
	for (char *rest = copy, *part; (part = strsep(&rest, "/")) && rest;) {
		if (mkdirat(parent, part, 0700) && errno != EEXIST)
			return refusal(folder, name, errno);
		AUTO_CLOSE int above = parent;
		parent = openat(above, part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (parent < 0)
			return refusal(folder, name, errno);
	}
	*ret = fd_hand_over(&parent);
	return NULL;
}

static struct pdata_error *check_replaceable(const struct folder *folder, int parent,
					     const char *name)
{
	struct stat status;
	if (fstatat(parent, basename(name), &status, AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	struct pdata_error *error = output_file_may_replace(name, &status);
	if (error && error->code == ERROR_USAGE)
		error->code = ERROR_FORMAT;
	return error_prefix(error, "%s", folder->path);
}

bool folder_has(const struct folder *folder, const char *name)
{
	uint32_t id;
	return interner_find(&folder->written, span_of_string(name), &id);
}

struct pdata_error *folder_make(struct folder *folder, const char *name,
				struct pdata_error *(*fill)(int fd, const char *name,
							    const void *context),
				const void *context)
{
	if (folder_has(folder, name))
		return error_new(ERROR_FORMAT, "%s stands for several files; the first is kept",
				 name);
	AUTO_CLOSE int parent = -1;
	TRY(open_parent(folder, name, &parent));
	TRY(check_replaceable(folder, parent, name));

	char temporary[32];
	snprintf(temporary, sizeof(temporary), ".pdata-%d.tmp", getpid());
	AUTO_CLOSE int fd =
		openat(parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return refusal(folder, name, errno);
	struct pdata_error *error = fill(fd, name, context);
	if (!error && renameat(parent, temporary, parent, basename(name)) < 0)
		error = refusal(folder, name, errno);
	if (error)
		unlinkat(parent, temporary, 0);
	return error ?: interner_add(&folder->written, span_of_string(name), &(uint32_t){0});
}

static struct pdata_error *fill_with_bytes(int fd, const char *name, const void *bytes)
{
	return write_all(fd, name, *(const struct span *)bytes);
}

struct pdata_error *folder_write(struct folder *folder, const char *name, struct span bytes)
{
	return folder_make(folder, name, fill_with_bytes, &bytes);
}

struct pdata_error *folder_append(struct folder *folder, const char *name, struct span bytes)
{
	if (!folder_has(folder, name))
		return folder_write(folder, name, bytes);
	AUTO_CLOSE int parent = -1;
	TRY(open_parent(folder, name, &parent));
	AUTO_CLOSE int fd =
		openat(parent, basename(name), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	struct pdata_error *error =
		fd < 0 ? refusal(folder, name, errno) : write_all(fd, name, bytes);
	if (error)
		unlinkat(parent, basename(name), 0);
	return error;
}
