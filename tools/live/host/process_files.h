// Reaching the files of running processes through /proc, whatever container they are in.
// Each function gives a descriptor, or -1.
#pragma once

#include <stdint.h>

// These give an O_PATH descriptor. No link leads out of `root`.
int process_open_root(int32_t pid);
int handle_in_root(int root, const char *path);

// These open for reading, and only a regular file.
int open_in_root(int root, const char *path);
int process_open_path(int32_t pid, const char *path);
int process_open_map(int32_t pid, uint64_t start, uint64_t end); // This takes privileges.
int process_open_program(int32_t pid);
