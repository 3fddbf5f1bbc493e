// Where the running kernel and its modules are, as MMAP records and BUILD_ID entries.
#pragma once

#include "tools/live/session/sink.h"

struct kernel_map {
	uint64_t start, end;
	char name[64];
};

typedef VECTOR(struct kernel_map) kernel_map_vector;

// Zeroed, it knows nothing and sends nothing.
struct kernel_maps {
	const struct event *event; // Gives the records their trailer.
	struct kernel_map text;
	kernel_map_vector modules; // As last sent.
	int64_t last_uevent;
};

// Warns if the kernel hides its addresses.
void kernel_maps_init(struct kernel_maps *maps, const struct event *event);
void kernel_maps_deinit(struct kernel_maps *maps);

// Send the kernel and every module.
MUST_USE struct pdata_error *kernel_maps_describe(struct kernel_maps *maps,
						  const struct capture_sink *sink);

// Send the modules that have been loaded since, as of `time`. It is cheap when there are none.
MUST_USE struct pdata_error *kernel_maps_follow(struct kernel_maps *maps, uint64_t time,
						const struct capture_sink *sink);
