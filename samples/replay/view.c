#include "samples/replay/view.h"

#include "samples/replay/moved_text.h"

void view_init(struct view *view, const struct machine *machine, int32_t pid, int32_t tid,
	       uint64_t moment)
{
	*view = (struct view){.machine = machine, .pid = pid, .tid = tid, .lasts = {0, UINT64_MAX}};
	view->thread = tasks_thread(&machine->tasks, tid, moment, &view->lasts)
			       ?: tasks_thread(&machine->tasks, -1, moment, &view->lasts);
	view->maps = tasks_maps(&machine->tasks, pid, moment, &view->lasts);
	view->modules = address_space_at(machine->modules, moment, &view->lasts);
}

static struct region find_in_process(struct view *view, uint64_t address)
{
	for (size_t i = 0; i < RECENT_GAPS; i++)
		if (region_holds(&view->gaps[i], address))
			return view->gaps[i];
	struct region found = snapshot_find(view->maps.current, address);
	if (!found.object)
		view->gaps[view->next_gap++ % RECENT_GAPS] = found;
	return found;
}

static struct region find_region(struct view *view, bool in_kernel, uint64_t address)
{
	struct region *recent = in_kernel ? view->kernel.items : view->user.items;
	size_t at = 0;
	while (at < RECENT_REGIONS - 1 && !region_holds(&recent[at], address))
		at++;
	struct region found = recent[at];
	if (!region_holds(&found, address))
		found = in_kernel ? machine_kernel_region(view->machine, view->modules, address)
				  : find_in_process(view, address);
	if (!found.object)
		return found;
	if (unlikely(found.rival))
		found = moved_text_settle(found, address);
	for (; at; at--)
		recent[at] = recent[at - 1];
	recent[0] = found;
	return found;
}

void view_search(struct view *view, struct frame *frame, uint64_t time)
{
	struct region region = {0};
	uint64_t address = frame->ip - frame->is_return;
	if (frame->mode == MODE_KERNEL &&
	    generated_code_may_hold(view->machine->generated, address)) {
		region.object = generated_code_find(view->machine->generated, address, time);
		view->has_asked_time = true;
	}
	if (!region.object && (frame->mode == MODE_KERNEL || frame->mode == MODE_USER))
		region = find_region(view, frame->mode == MODE_KERNEL, frame->ip);
	view_place(view, frame, &region, time);
}

bool view_locate_before_exec(struct view *view, struct frame *frame, uint64_t time)
{
	struct region region = snapshot_find(view->maps.before_exec, frame->ip);
	view_place(view, frame, &region, time);
	return frame->object;
}
