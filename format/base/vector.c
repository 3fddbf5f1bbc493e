#include "format/base/vector.h"

#include <string.h>

#include "format/base/memory.h"

// What every VECTOR looks like, whatever its items are.
struct __attribute__((may_alias)) any_vector {
	char *items;
	size_t count, capacity;
};

void vector_deinit(void *vector)
{
	struct any_vector *any = vector;
	free(any->items);
	*any = (struct any_vector){0};
}

struct pdata_error *vector_grow(void *vector, size_t total, size_t width)
{
	struct any_vector *any = vector;
	size_t capacity = MAX(total, any->capacity + any->capacity / 2 + 4);
	char *items = memory_resize(any->items, capacity, width);
	if (!items)
		return error_no_memory();
	any->items = items;
	any->capacity = capacity;
	return NULL;
}

struct pdata_error *vector_set_count(void *vector, size_t total, size_t width)
{
	struct any_vector *any = vector;
	if (total > any->capacity)
		TRY(vector_grow(vector, total, width));
	if (total > any->count)
		memset(any->items + any->count * width, 0, (total - any->count) * width);
	any->count = total;
	return NULL;
}
