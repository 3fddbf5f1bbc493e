// The signals of a capture, all of which go to the thread that drains the rings.
#pragma once

#include <pthread.h>

// Handle SIGINT, SIGTERM and, unless nohup has it ignored, SIGHUP. `flags` are sigaction()'s.
void signals_handle_stops(void (*handler)(int number), int flags);

// Gives 0 or an errno.
int thread_start_without_signals(void *(*run)(void *context), void *context, pthread_t *ret);
