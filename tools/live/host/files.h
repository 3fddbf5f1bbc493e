// Reading the small text files of /sys and /proc. Paths are given as printf formats.
#pragma once

#include <stdio.h>
#include <time.h>

#include "format/arch.h"
#include "format/base/arena.h"
#include "format/base/buffer.h"
#include "format/base/vector.h"

// As much as a sysfs attribute can hold.
struct host_text {
	char text[4096];
};

// The start of a file, less trailing white space. These two give false and set errno on failure.
PRINTF_LIKE(2, 3) bool host_read(struct host_text *ret, const char *path, ...);
// Decimal, or hexadecimal after 0x.
PRINTF_LIKE(2, 3) bool host_number(int64_t *ret, const char *path, ...);
PRINTF_LIKE(1, 2) bool host_exists(const char *path, ...);

// Append a whole file.
MUST_USE PRINTF_LIKE(2, 3) struct pdata_error *host_read_all(struct buffer *out, const char *path,
							     ...);

// Replace `out` with a whole file, followed by a NUL that `size` leaves out. False on any failure.
PRINTF_LIKE(2, 3) bool host_read_text(struct buffer *out, const char *path, ...);

// For a long file of which only some lines matter. NULL on failure, with errno set.
FILE *host_open_stream(const char *path);
DEFINE_GUARD(stream_guard, FILE, fclose)

// Zeroed, it is empty.
struct host_names {
	VECTOR(const char *) all;
	struct arena arena;
};

void host_names_deinit(struct host_names *names);

// Add the entries of a folder, with numbers in numeric order. A folder that is not there, or is
// not ours to read, has none.
MUST_USE PRINTF_LIKE(2, 3) struct pdata_error *host_list(struct host_names *names, const char *path,
							 ...);

// Where a file system of this type is mounted, with this option unless that is NULL.
bool host_find_mount(const char *type, const char *option, struct host_text *ret);

// Whether the kernel has announced anything since *count, which is brought up to date. It does so
// for each module that is loaded and each CPU that comes or goes, among much else.
bool host_had_uevents(int64_t *count);

enum arch host_arch(void);
// The general registers, as the bits of attr.sample_regs_user that the kernel takes.
uint64_t host_registers(void);
uint64_t host_time(clockid_t clock);
size_t host_page_size(void);

// parse_number() for a span.
bool number_from_text(struct span text, uint64_t *ret);
