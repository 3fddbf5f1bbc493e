// Threads that work beside the one that drains the rings, and leave every signal to it.
#pragma once

#include <pthread.h>

// Gives 0 or an errno.
int thread_start_without_signals(void *(*run)(void *context), void *context, pthread_t *ret);
