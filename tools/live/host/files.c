#include "tools/live/host/files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "readers/file.h"
#include "tools/cli/options.h"
#include "tools/live/host/kernel.h"

#define LIMIT_HOST_FILE_SIZE MIB(256)

// Declares `path`, filled in from the calling function's format and arguments.
#define FORMAT_PATH(path, format) \
	char path[PATH_MAX]; \
	va_list arguments; \
	va_start(arguments, format); \
	vsnprintf(path, sizeof(path), format, arguments); \
	va_end(arguments)

static bool read_text(const char *path, struct host_text *ret)
{
	ret->text[0] = '\0';
	AUTO_CLOSE int fd = kernel_open_path(path);
	if (fd < 0)
		return false;
	ssize_t size = TEMP_FAILURE_RETRY(read(fd, ret->text, sizeof(ret->text) - 1));
	if (size < 0)
		return false;
	while (size > 0 && isspace((unsigned char)ret->text[size - 1]))
		size--;
	ret->text[size] = '\0';
	return true;
}

bool host_read(struct host_text *ret, const char *path, ...)
{
	FORMAT_PATH(whole, path);
	return read_text(whole, ret);
}

bool host_number(int64_t *ret, const char *path, ...)
{
	FORMAT_PATH(whole, path);
	struct host_text file;
	if (!read_text(whole, &file))
		return false;
	bool negative = file.text[0] == '-';
	uint64_t magnitude;
	if (!parse_number(file.text + negative, &magnitude)) {
		errno = EINVAL;
		return false;
	}
	*ret = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

bool host_exists(const char *path, ...)
{
	FORMAT_PATH(whole, path);
	AUTO_CLOSE int fd = kernel_open_path(whole);
	return fd >= 0;
}

struct pdata_error *host_read_all(struct buffer *out, const char *path, ...)
{
	FORMAT_PATH(whole, path);
	AUTO_CLOSE int fd = kernel_open_path(whole);
	if (fd < 0)
		return error_system(errno, "cannot open %s", whole);
	return file_read_all(fd, whole, LIMIT_HOST_FILE_SIZE, out);
}

bool host_read_text(struct buffer *out, const char *path, ...)
{
	FORMAT_PATH(whole, path);
	out->size = 0;
	AUTO(error_guard) struct pdata_error *error = host_read_all(out, "%s", whole);
	buffer_string(out);
	return !error && !out->failed;
}

FILE *host_open_stream(const char *path)
{
	AUTO_CLOSE int fd = kernel_open_path(path);
	FILE *stream = fd >= 0 ? fdopen(fd, "r") : NULL;
	if (stream)
		fd_hand_over(&fd);
	return stream;
}

void host_names_deinit(struct host_names *names)
{
	vector_deinit(&names->all);
	arena_deinit(&names->arena);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

DEFINE_GUARD(folder_guard, DIR, closedir)

struct pdata_error *host_list(struct host_names *names, const char *path, ...)
{
	FORMAT_PATH(whole, path);
	AUTO_CLOSE int fd = kernel_open_path(whole);
	if (fd < 0)
		return errno == EMFILE ? error_system(errno, "cannot open %s", whole) : NULL;
	AUTO(folder_guard) DIR *folder = fdopendir(fd);
	if (!folder)
		return errno == ENOMEM ? error_no_memory() : NULL;
	fd_hand_over(&fd);

	for (struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		const char *name = arena_copy(&names->arena, span_of_string(entry->d_name));
		if (!name)
			return error_no_memory();
		TRY(vector_append(&names->all, name));
	}
	vector_sort(&names->all, compare_names);
	return NULL;
}

DEFINE_GUARD(mounts_guard, FILE, endmntent)

bool host_find_mount(const char *type, const char *option, struct host_text *ret)
{
	AUTO(mounts_guard) FILE *mounts = setmntent("/proc/mounts", "re");
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		if (strcmp(mount->mnt_type, type) == 0 && (!option || hasmntopt(mount, option))) {
			snprintf(ret->text, sizeof(ret->text), "%s", mount->mnt_dir);
			return true;
		}
	}
	return false;
}

bool host_had_uevents(int64_t *count)
{
	int64_t before = *count;
	return host_number(count, "/sys/kernel/uevent_seqnum") && *count != before;
}

enum arch host_arch(void)
{
	struct utsname system;
	return uname(&system) ? ARCH_UNKNOWN : arch_from_name(span_of_string(system.machine));
}

uint64_t host_registers(void)
{
	static const uint64_t masks[] = {
		[ARCH_X86_64] = 0xff0fff,     [ARCH_I386] = BIT(16) - 1,
		[ARCH_ARM64] = BIT(33) - 1,   [ARCH_ARM] = BIT(16) - 1,
		[ARCH_S390X] = BIT(34) - 1,   [ARCH_PPC64] = BIT(43) - 1,
		[ARCH_RISCV64] = BIT(32) - 1,
	};
	enum arch arch = host_arch();
	return arch < ARRAY_SIZE(masks) ? masks[arch] : 0;
}

uint64_t host_time(clockid_t clock)
{
	struct timespec now = {0};
	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

size_t host_page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

bool number_from_text(struct span text, uint64_t *ret)
{
	char digits[32];
	return snprintf(digits, sizeof(digits), "%.*s", SPAN_ARGS(text)) < (int)sizeof(digits) &&
	       parse_number(digits, ret);
}
