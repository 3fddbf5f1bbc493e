// libdw and libtraceevent abort, or follow a null pointer, when some of their allocations fail.
// This makes that an error. No output is harmed, as none replaces a file until it is whole.
#pragma once

// Call once, before any thread starts. A sanitizer's handlers are left in place.
void crash_watch(void);

// The handler that crash_watch() installs. Unless memory ran out, the signal takes its course.
void crash_handler(int number);

// For a handler that takes its place: end the process if this signal came of a lack of memory.
void crash_exit_if_out_of_memory(int number, int errnum);
