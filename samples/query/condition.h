// Conditions on fields, in the grammar of the kernel's tracepoint filters:
//
//	id == 110 && (comm ~ "web*" || !(flags & 0x40))
//
// Numbers take == != < <= > >= and &, and text takes == != and ~, which matches * ? and [].
// Times and durations are nanoseconds, unless they have a unit (us, ms, s) or a decimal point,
// which means seconds. No comparison with a field that a sample lacks is true.
#pragma once

#include "samples/query/field_set.h"

struct condition;

// Find a field, and give the number by which its values are to be asked for.
typedef struct pdata_error *field_finder(void *context, struct span name, struct bound_field *field,
					 uint32_t *number);
typedef struct cell field_getter(void *context, uint32_t number);

// A slip in the text is an ERROR_USAGE that points at it.
MUST_USE struct pdata_error *condition_parse(const char *text, field_finder *find, void *context,
					     struct condition **ret);
void condition_destroy(struct condition *condition);
DEFINE_GUARD(condition_guard, struct condition, condition_destroy)

// What one thread has learnt in matching patterns. Zeroed, it is empty.
struct condition_memory {
	struct table matches;
	struct buffer text;
};

void condition_memory_deinit(struct condition_memory *memory);

// A lack of memory fails the memory's buffer.
bool condition_holds(const struct condition *condition, struct condition_memory *memory,
		     field_getter *get, void *context);

// Such as "100ms" or "1.5s". A bare number is in `unit` nanoseconds.
bool duration_parse(struct span text, uint64_t unit, uint64_t *ret);
