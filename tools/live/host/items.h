// Items for a layout's list, in the host's byte order.
#pragma once

#include "format/layout.h"

// Start with ITEMS_EMPTY.
struct items {
	struct buffer bytes;
	uint64_t count;
};

#define ITEMS_EMPTY \
	{ \
		.bytes.order = ORDER_HOST \
	}

static inline void items_deinit(struct items *items)
{
	buffer_deinit(&items->bytes);
}

MUST_USE static inline struct pdata_error *items_add(struct items *items, layout_fn *layout,
						     const void *value)
{
	layout_encode(layout, NULL, value, &items->bytes);
	items->count++;
	return buffer_check(&items->bytes);
}

static inline struct list items_list(const struct items *items)
{
	return list_of_buffer(&items->bytes, items->count);
}
