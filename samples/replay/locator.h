// Finds what was at an address that a sample holds without a mode: a branch's end, or its data.
// The address is the process's if that had anything there, and otherwise may be the kernel's.
#pragma once

#include "samples/replay/view.h"

// For one thread at a time. It holds nothing that needs freeing.
struct locator {
	const struct machine *machine;
	uint64_t lowest_kernel_address; // A kernel map of unknown extent would claim every address.
	struct view view;
};

void locator_init(struct locator *locator, const struct replay *replay);

// Look as the sample's thread did, at its moment.
static inline void locator_follow(struct locator *locator, const struct replayed_sample *sample)
{
	const struct sample *fields = sample->fields;
	if (!view_is_of(&locator->view, fields->pid, fields->tid, sample->moment))
		view_init(&locator->view, locator->machine, fields->pid, fields->tid,
			  sample->moment);
}

// As the view sees it. The frame is built in place, since copying one that was just built stalls.
static inline void locator_fill(struct locator *locator, uint64_t address, uint64_t time,
				struct frame *ret)
{
	*ret = (struct frame){.ip = address, .mode = MODE_USER};
	view_locate(&locator->view, ret, time);
	if (ret->object || address < locator->lowest_kernel_address)
		return;
	ret->mode = MODE_KERNEL;
	view_locate(&locator->view, ret, time);
}

static inline struct frame locator_find_at(struct locator *locator, uint64_t address, uint64_t time)
{
	struct frame frame;
	locator_fill(locator, address, time, &frame);
	return frame;
}

// `sample` is the one that was last followed.
static inline void locator_find(struct locator *locator, const struct replayed_sample *sample,
				uint64_t address, struct frame *ret)
{
	locator_fill(locator, address, sample->fields->time, ret);
}
