// A library to preload, which makes one thing go wrong in a program.
//
//	FAULT=allocation	allocation number FAULT_AT fails, and its callers are printed
//	FAULT=write		that write to a file or to standard output, or that new name,
//				finds the disk full
//	FAULT=shrink		at that allocation or read, FAULT_PATH is cut to a tenth
//
// At exit it writes to FAULT_REPORT how many chances there were, and how many blocks are not freed.

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// glibc's allocator under its other names.
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t width);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);
ssize_t __pread64(int fd, void *bytes, size_t size, off64_t offset);
ssize_t __pwrite64(int fd, const void *bytes, size_t size, off64_t offset);

static const char *fault = "";
static long fault_at;
static atomic_long chances, blocks;

__attribute__((constructor)) static void start(void)
{
	void *caller;
	backtrace(&caller, 1);	// The first call allocates.
	unsetenv("LD_PRELOAD"); // A capture's command is left in peace.
	fault = getenv("FAULT") ?: "";
	fault_at = strtol(getenv("FAULT_AT") ?: "0", NULL, 10);
}

__attribute__((destructor)) static void finish(void)
{
	long counted = chances, unfreed = blocks;
	fault = "";
	FILE *report = fopen(getenv("FAULT_REPORT") ?: "/dev/null", "w");
	if (report) {
		fprintf(report, "%ld %ld\n", counted, unfreed);
		fclose(report);
	}
}

static bool is_due(const char *kind)
{
	return strcmp(fault, kind) == 0 && ++chances == fault_at;
}

static void shrink_if_due(void)
{
	const char *path = is_due("shrink") ? getenv("FAULT_PATH") : NULL;
	struct stat status;
	if (path && (stat(path, &status) != 0 || truncate(path, status.st_size / 10) != 0))
		abort();
}

static bool allocation_fails(void)
{
	shrink_if_due();
	if (!is_due("allocation"))
		return false;
	void *callers[24];
	int count = backtrace(callers, sizeof(callers) / sizeof(*callers));
	backtrace_symbols_fd(callers, count, STDERR_FILENO);
	errno = ENOMEM;
	return true;
}

static bool disk_is_full(void)
{
	if (!is_due("write"))
		return false;
	errno = ENOSPC;
	return true;
}

static bool write_fails(int fd)
{
	struct stat status;
	bool is_file = fd != STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	return (is_file || fd == STDOUT_FILENO) && disk_is_full();
}

static void *counted(void *block)
{
	blocks += block != NULL;
	return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
void *malloc(size_t size)
{
	return allocation_fails() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t width)
{
	return allocation_fails() ? NULL : counted(__libc_calloc(count, width));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return allocation_fails() ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **ret, size_t alignment, size_t size)
{
	*ret = aligned_alloc(alignment, size);
	return *ret ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size)
{
	if (!block)
		return malloc(size);
	blocks -= !size;
	return size && allocation_fails() ? NULL : __libc_realloc(block, size);
}

void free(void *block)
{
	blocks -= block != NULL;
	__libc_free(block);
}

ssize_t read(int fd, void *bytes, size_t size)
{
	shrink_if_due();
	return syscall(SYS_read, fd, bytes, size);
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
	shrink_if_due();
	return __pread64(fd, bytes, size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	return write_fails(fd) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
	return write_fails(fd) ? -1 : __pwrite64(fd, bytes, size, offset);
}

int fsync(int fd)
{
	return write_fails(fd) ? -1 : syscall(SYS_fsync, fd);
}

int rename(const char *from, const char *to)
{
	return disk_is_full() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
	return disk_is_full() ? -1 : syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int mkdirat(int folder, const char *path, mode_t mode)
{
	return disk_is_full() ? -1 : syscall(SYS_mkdirat, folder, path, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
