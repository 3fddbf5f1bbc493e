// Makes random instances of any layout, in both byte orders at once. It writes the bytes itself
// from the list of fields, so that it shares no mistake with the encoder or the swapper.
#pragma once

#include "format/layout.h"

struct instance {
	struct buffer bytes[2]; // By enum byte_order.
};

void instance_deinit(struct instance *instance);

// Ends the test if it finds none.
struct instance instance_generate(layout_fn *layout, const struct scope *scope, uint64_t *seed);
