#include "tools/live/host/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "readers/file.h"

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
	file_note_input(&status);
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_CLOEXEC);
}

int handle_in_root(int root, const char *path)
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

int process_open_path(int32_t pid, const char *path)
{
	AUTO_CLOSE int root = process_open_root(pid);
	return open_in_root(root, path);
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
