// LOCK(&mutex) holds a mutex until the end of the block.
#pragma once

#include <pthread.h>

#include "format/base/macros.h"

#define LOCK(mutex) AUTO(unlock_guard) pthread_mutex_t *locked_ = lock_and_return(mutex)

// Workers want a lock at the same time, and most hold it for far less than going to sleep takes.
static inline pthread_mutex_t *lock_and_return(pthread_mutex_t *mutex)
{
	enum {
		TRIES = 100,
		PATIENCE = 200, // Each try takes the lock's cache line from its holder.
	};
	for (int i = 0; i < TRIES; i++) {
		if (pthread_mutex_trylock(mutex) == 0)
			return mutex;
		for (volatile int waited = 0; waited < PATIENCE; waited++)
			continue;
	}
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void unlock_guard(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}
