// What a thread could see over a stretch of time in which nothing changed. Consecutive samples
// nearly always share a view, and their frames the few regions that it remembers.
#pragma once

#include "samples/replay/machine.h"

enum {
	RECENT_REGIONS = 8,
	RECENT_GAPS = 4,
};

// The most recently used first.
struct recent_regions {
	struct region items[RECENT_REGIONS];
};

// Zeroed, it lasts for no moment.
struct view {
	const struct machine *machine;
	int32_t pid, tid;
	struct interval lasts;
	const struct thread *thread;
	struct process_maps maps;
	struct snapshot modules;
	struct recent_regions user, kernel;
	struct region gaps[RECENT_GAPS]; // Code without frame pointers gives callers in no map.
	unsigned next_gap;
	bool has_asked_time; // Set whenever a frame's object depends on more than the view.
};

void view_init(struct view *view, const struct machine *machine, int32_t pid, int32_t tid,
	       uint64_t moment);

static inline bool view_is_of(const struct view *view, int32_t pid, int32_t tid, uint64_t moment)
{
	return view->tid == tid && view->pid == pid && moment >= view->lasts.from &&
	       moment < view->lasts.until;
}

static inline bool region_holds(const struct region *region, uint64_t address)
{
	return address - region->start < region->end - region->start;
}

static inline void view_place(struct view *view, struct frame *frame, const struct region *region,
			      uint64_t time)
{
	frame->offset = frame->ip + region->bias;
	frame->object = region->object;
	if (region->object && region->object->has_versions) {
		frame->object = object_at(region->object, frame->offset - frame->is_return, time);
		view->has_asked_time = true;
	}
}

void view_search(struct view *view, struct frame *frame, uint64_t time);

// Fill in the object and offset of a frame that has its ip and mode.
static inline void view_locate(struct view *view, struct frame *frame, uint64_t time)
{
	const struct region *last = &view->user.items[0];
	if (frame->mode == MODE_USER && region_holds(last, frame->ip))
		view_place(view, frame, last, time);
	else
		view_search(view, frame, time);
}

// The same in the program that the process ran before its last exec. False if nothing was there.
bool view_locate_before_exec(struct view *view, struct frame *frame, uint64_t time);
