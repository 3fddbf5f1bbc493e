// The features that describe this machine.
#pragma once

#include "format/recording.h"
#include "tools/capture/events/pmu.h"

// The system, the processor, the PMUs and pdata's own command line.
MUST_USE struct pdata_error *host_describe(struct recording *recording, const struct pmus *pmus);

// Sockets, cores, NUMA nodes and caches. NRCPUS must have been set.
MUST_USE struct pdata_error *host_describe_topology(struct recording *recording);

// How the events' clock relates to the wall clock.
MUST_USE struct pdata_error *host_describe_clock(struct recording *recording, int clock);

// Items for a layout's list, in the host's byte order. Start with ITEMS_EMPTY.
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
