// A stable radix sort for tables of addresses, several times faster than qsort().
#pragma once

#include "format/base/error.h"

// Each item starts with its key, a uint64_t. The items move to new memory.
#define vector_sort_by_address(vector) \
	sort_by_address((void **)&(vector)->items, (vector)->count, &(vector)->capacity, \
			sizeof(*(vector)->items))

MUST_USE struct pdata_error *sort_by_address(void **items, size_t count, size_t *capacity,
					     size_t width);
