// Shows on the screen's last line that work is going on, if it takes longer than a blink. In
// between the two calls, another thread draws, so the caller must leave the terminal alone.
#pragma once

#include <stdint.h>

void progress_begin(void);
void progress_end(void);

// How far the work has come, as for console_progress(). Any thread may call it.
void progress_note(const char *what, uint64_t done, uint64_t total);
