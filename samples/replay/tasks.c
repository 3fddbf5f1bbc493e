#include "samples/replay/tasks.h"

#include <stdio.h>

#include "samples/replay/moved_text.h"

enum {
	COMPACT_AFTER_MAPS = 1024,
};

struct thread_name {
	struct thread thread;
	bool made_up;
	bool by_fork;
	char text[];
};

struct naming {
	uint64_t from;
	struct thread_name *name;
};

struct thread_history {
	VECTOR(struct naming) namings;
	uint64_t exited; // 0 while it lives.
};

struct image {
	uint64_t from;
	struct address_space *space;
	bool by_exec;
};

struct process_history {
	VECTOR(struct image) images;
	size_t compacted_count; // How many maps were left by the last compaction.
	bool has_threads;	// Only for tasks_forget().
};

static void *history_find(const struct table *table, int32_t id)
{
	const struct table_slot *slot = table_find(table, (uint32_t)id);
	return slot ? slot->pointer : NULL;
}

// Zeroed if it is new; NULL when memory runs out.
static void *history_get(struct table *table, int32_t id, size_t size)
{
	struct table_slot *slot = table_insert(table, (uint32_t)id);
	if (!slot)
		return NULL;
	if (!slot->pointer)
		slot->pointer = calloc(1, size);
	return slot->pointer;
}

static void thread_history_destroy(struct thread_history *history)
{
	if (!history)
		return;
	vector_for_each(naming, &history->namings)
		free(naming->name);
	vector_deinit(&history->namings);
	free(history);
}

static void process_history_destroy(struct process_history *history)
{
	if (!history)
		return;
	vector_for_each(image, &history->images)
		address_space_release(image->space);
	vector_deinit(&history->images);
	free(history);
}

void tasks_deinit(struct tasks *tasks)
{
	table_for_each(slot, &tasks->threads)
		thread_history_destroy(slot->pointer);
	table_for_each(slot, &tasks->processes)
		process_history_destroy(slot->pointer);
	table_deinit(&tasks->threads);
	table_deinit(&tasks->processes);
}

// Without `text`, a name is made up.
static struct pdata_error *add_name(struct tasks *tasks, int32_t pid, int32_t tid,
				    const struct span *text, uint64_t moment)
{
	char made_up[16] = "swapper";
	if (!text && tid)
		snprintf(made_up, sizeof(made_up), ":%d", tid);
	struct span comm = text ? *text : span_of_string(made_up);

	struct thread_history *history = history_get(&tasks->threads, tid, sizeof(*history));
	AUTO_FREE struct thread_name *name = calloc(1, sizeof(*name) + comm.size + 1);
	if (!history || !name)
		return error_no_memory();
	name->thread = (struct thread){pid, tid, name->text, tasks->name_count++};
	name->made_up = !text;
	if (comm.size)
		memcpy(name->text, comm.data, comm.size);

	if (history->namings.count)
		moment = MAX(moment, vector_last(&history->namings)->from);
	TRY(vector_append(&history->namings, (struct naming){moment, name}));
	name = NULL;
	history->exited = 0;
	return NULL;
}

static struct pdata_error *add_image(struct tasks *tasks, int32_t pid, struct snapshot inherited,
				     bool by_exec, uint64_t moment)
{
	struct process_history *history = history_get(&tasks->processes, pid, sizeof(*history));
	AUTO(address_space_guard) struct address_space *space = address_space_create(inherited);
	if (!history || !space)
		return error_no_memory();
	if (history->images.count)
		moment = MAX(moment, vector_last(&history->images)->from);
	TRY(vector_append(&history->images, (struct image){moment, space, by_exec}));
	tasks->deep_forks += space->generation >= LIMIT_GENERATIONS;
	space = NULL;
	return NULL;
}

static struct snapshot whole(struct address_space *space)
{
	return (struct snapshot){space, space ? space->maps.count : 0};
}

static struct address_space *latest_space(const struct tasks *tasks, int32_t pid)
{
	const struct process_history *history = history_find(&tasks->processes, pid);
	return history ? vector_last(&history->images)->space : NULL;
}

struct pdata_error *tasks_note(struct tasks *tasks, int32_t pid, int32_t tid)
{
	return history_find(&tasks->threads, tid) ? NULL : add_name(tasks, pid, tid, NULL, 0);
}

struct pdata_error *tasks_rename(struct tasks *tasks, const struct comm_record *comm, bool is_exec,
				 uint64_t moment)
{
	TRY(add_name(tasks, comm->pid, comm->tid, &comm->comm, moment));
	return is_exec ? add_image(tasks, comm->pid, whole(NULL), true, moment) : NULL;
}

struct pdata_error *tasks_fork(struct tasks *tasks, const struct task_record *fork,
			       bool inherits_maps, uint64_t moment)
{
	// A parent of another process is an earlier owner of that tid, whose exit was lost.
	const struct thread_history *history = history_find(&tasks->threads, fork->ptid);
	const struct thread_name *parent = history ? vector_last(&history->namings)->name : NULL;
	bool has_name = parent && !parent->made_up && parent->thread.pid == fork->ppid;
	struct span comm = span_of_string(has_name ? parent->text : NULL);
	TRY(add_name(tasks, fork->pid, fork->tid, has_name ? &comm : NULL, moment));
	struct thread_history *child = history_find(&tasks->threads, fork->tid);
	vector_last(&child->namings)->name->by_fork = true;

	if (fork->pid == fork->ppid || fork->pid != fork->tid)
		return NULL;
	struct address_space *inherited = inherits_maps ? latest_space(tasks, fork->ppid) : NULL;
	return add_image(tasks, fork->pid, whole(inherited), false, moment);
}

void tasks_exit(struct tasks *tasks, int32_t tid, uint64_t moment)
{
	struct thread_history *history = history_find(&tasks->threads, tid);
	if (history)
		history->exited = MAX(moment, 1);
}

struct pdata_error *tasks_map(struct tasks *tasks, int32_t pid, struct region region,
			      uint64_t moment)
{
	if (!latest_space(tasks, pid)) {
		TRY(tasks_note(tasks, pid, pid));
		TRY(add_image(tasks, pid, whole(NULL), false, 0));
	}
	return moved_text_add_map(latest_space(tasks, pid), region, moment);
}

struct pdata_error *tasks_list_maps(void *tasks, int32_t pid, region_vector *ret)
{
	const struct process_history *history =
		history_find(&((const struct tasks *)tasks)->processes, pid);
	if (!history)
		return NULL;
	vector_for_each(image, &history->images)
		vector_for_each(map, &image->space->maps)
			TRY(vector_append(ret, map->region));
	return NULL;
}

static void forget_namings(struct thread_history *history, uint64_t moment)
{
	size_t past = MAX(vector_rank(&history->namings, from, moment), 1) - 1;
	for (size_t i = 0; i < past; i++)
		free(history->namings.items[i].name);
	history->namings.count -= past;
	memmove(history->namings.items, history->namings.items + past,
		history->namings.count * sizeof(struct naming));
}

static struct pdata_error *forget_images(struct process_history *history, uint64_t moment)
{
	size_t past = MAX(vector_rank(&history->images, from, moment), 1) - 1;
	for (size_t i = 0; i < past; i++)
		address_space_release(history->images.items[i].space);
	history->images.count -= past;
	memmove(history->images.items, history->images.items + past,
		history->images.count * sizeof(struct image));

	struct image *image = vector_last(&history->images);
	if (image->space->maps.count < 2 * history->compacted_count + COMPACT_AFTER_MAPS)
		return NULL;
	struct address_space *compact;
	TRY(address_space_compact(image->space, &compact));
	address_space_release(image->space);
	image->space = compact;
	history->compacted_count = compact->maps.count;
	return NULL;
}

static struct pdata_error *forget_threads(struct tasks *tasks, uint64_t moment)
{
	AUTO(vector_deinit) VECTOR(int32_t) dead = {0};
	table_for_each(slot, &tasks->threads) {
		struct thread_history *history = slot->pointer;
		if (history->exited && history->exited < moment) {
			TRY(vector_append(&dead, (int32_t)slot->key));
			continue;
		}
		forget_namings(history, moment);
		int32_t pid = vector_last(&history->namings)->name->thread.pid;
		struct process_history *process = history_find(&tasks->processes, pid);
		if (process)
			process->has_threads = true;
	}
	vector_for_each(tid, &dead) {
		thread_history_destroy(history_find(&tasks->threads, *tid));
		table_remove(&tasks->threads, (uint32_t)*tid);
	}
	return NULL;
}

struct pdata_error *tasks_forget(struct tasks *tasks, uint64_t moment)
{
	TRY(forget_threads(tasks, moment));
	AUTO(vector_deinit) VECTOR(int32_t) dead = {0};
	table_for_each(slot, &tasks->processes) {
		struct process_history *history = slot->pointer;
		TRY(history->has_threads ? forget_images(history, moment)
					 : vector_append(&dead, (int32_t)slot->key));
		history->has_threads = false;
	}
	vector_for_each(pid, &dead) {
		process_history_destroy(history_find(&tasks->processes, *pid));
		table_remove(&tasks->processes, (uint32_t)*pid);
	}
	return NULL;
}

const struct thread *tasks_thread(const struct tasks *tasks, int32_t tid, uint64_t moment,
				  struct interval *lasts)
{
	const struct thread_history *history = history_find(&tasks->threads, tid);
	size_t rank = history ? timeline_rank(&history->namings, moment, lasts) : 0;
	return rank ? &history->namings.items[rank - 1].name->thread : NULL;
}

const struct thread *tasks_thread_at_last(const struct tasks *tasks, int32_t tid, uint64_t moment)
{
	const struct thread_history *history = history_find(&tasks->threads, tid);
	size_t rank = history ? vector_rank(&history->namings, from, moment) : 0;
	while (rank && rank < history->namings.count && !history->namings.items[rank].name->by_fork)
		rank++;
	return rank ? &history->namings.items[rank - 1].name->thread : NULL;
}

struct process_maps tasks_maps(const struct tasks *tasks, int32_t pid, uint64_t moment,
			       struct interval *lasts)
{
	const struct process_history *history = history_find(&tasks->processes, pid);
	size_t rank = history ? timeline_rank(&history->images, moment, lasts) : 0;
	if (!rank)
		return (struct process_maps){0};
	const struct image *image = &history->images.items[rank - 1];
	return (struct process_maps){
		.current = address_space_at(image->space, moment, lasts),
		.before_exec = whole(image->by_exec && rank > 1 ? image[-1].space : NULL),
	};
}
