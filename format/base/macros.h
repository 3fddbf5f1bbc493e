// Small language helpers: arithmetic, attributes and scope guards.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define KIB(n) ((size_t)(n) << 10)
#define MIB(n) ((size_t)(n) << 20)
#define NSEC_PER_SEC UINT64_C(1000000000)

// These evaluate their arguments more than once.
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ALIGN_UP(n, to) (((n) + (to)-1) / (to) * (to))

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define MUST_USE __attribute__((warn_unused_result))

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

// Scope guards.
//
//	AUTO(buffer_deinit) struct buffer text = {0};	a value with a _deinit function
//	AUTO(reader_guard) struct reader *reader = NULL;	a handle with DEFINE_GUARD
//	AUTO_FREE char *name = strdup(...);		memory from malloc
//	*ret = HAND_OVER(reader);			ownership leaves the scope
#define AUTO(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE AUTO(free_guard)

#define DEFINE_GUARD(name, type, destroy) \
	static inline void name(type **pointer) \
	{ \
		if (*pointer) \
			destroy(*pointer); \
	}

#define HAND_OVER(pointer) \
	({ \
		__auto_type handed_ = (pointer); \
		(pointer) = NULL; \
		handed_; \
	})

static inline void free_guard(void *pointer)
{
	free(*(void **)pointer);
}
