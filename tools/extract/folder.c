#include "tools/extract/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "readers/file.h"
#include "tools/cli/input.h"
#include "writers/output_file.h"

enum {
	LIMIT_FOLDER_DEPTH = 64,
};

struct pdata_error *folder_open(struct folder *folder, const char *path, const char *input)
{
	folder->input = input;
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

static bool is_input(const struct folder *folder, int parent, const char *part)
{
	struct stat status;
	return !fstatat(parent, part, &status, AT_SYMLINK_NOFOLLOW) &&
	       input_has_file(folder->input, part, &status);
}

static struct pdata_error *open_below(const struct folder *folder, const char *name, int flags,
				      int *ret)
{
	TRY(check_name(name));
	AUTO_FREE char *copy = strdup(name);
	if (!copy)
		return error_no_memory();
	AUTO_CLOSE int parent = fcntl(folder->fd, F_DUPFD_CLOEXEC, 0);
	char *rest = copy, *part;
	while ((part = strsep(&rest, "/")) && rest) {
		if (mkdirat(parent, part, 0700) && errno != EEXIST)
			return refusal(folder, name, errno);
		AUTO_CLOSE int above = parent;
		parent = openat(above, part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (parent < 0)
			return refusal(folder, name, errno);
	}
	if ((flags & O_EXCL) && !is_input(folder, parent, part))
		unlinkat(parent, part, 0);
	*ret = openat(parent, part, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
	return *ret < 0 ? refusal(folder, name, errno) : NULL;
}

bool folder_has(const struct folder *folder, const char *name)
{
	uint32_t id;
	return interner_find(&folder->written, span_of_string(name), &id);
}

struct pdata_error *folder_create(struct folder *folder, const char *name, int *fd)
{
	if (folder_has(folder, name))
		return error_new(ERROR_FORMAT, "%s stands for several files; the first is kept",
				 name);
	TRY(open_below(folder, name, O_CREAT | O_EXCL, fd));
	uint32_t id;
	return interner_add(&folder->written, span_of_string(name), &id);
}

struct pdata_error *folder_write(struct folder *folder, const char *name, struct span bytes)
{
	AUTO_CLOSE int fd = -1;
	TRY(folder_create(folder, name, &fd));
	return write_all(fd, name, bytes);
}

struct pdata_error *folder_append(struct folder *folder, const char *name, struct span bytes)
{
	if (!folder_has(folder, name))
		return folder_write(folder, name, bytes);
	AUTO_CLOSE int fd = -1;
	TRY(open_below(folder, name, O_APPEND, &fd));
	return write_all(fd, name, bytes);
}
