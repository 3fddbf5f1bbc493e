// The name of each thread and the address space of each process, through fork, exec, rename, exit
// and the reuse of ids. Changes must come in order. Zeroed, it knows no task.
#pragma once

#include "samples/replay/address_space.h"
#include "samples/replay/replay.h"

struct tasks {
	struct table threads, processes; // Their histories, by tid and by pid.
	uint32_t name_count;
	uint64_t deep_forks; // As in struct losses.
};

void tasks_deinit(struct tasks *tasks);

// Make sure that a thread has some name from the very start, as perf's ":TID" if no better.
MUST_USE struct pdata_error *tasks_note(struct tasks *tasks, int32_t pid, int32_t tid);
MUST_USE struct pdata_error *tasks_rename(struct tasks *tasks, const struct comm_record *comm,
					  bool is_exec, uint64_t moment);
MUST_USE struct pdata_error *tasks_fork(struct tasks *tasks, const struct task_record *fork,
					bool inherits_maps, uint64_t moment);
// An exit changes nothing until it is forgotten, since a thread is still sampled after it.
void tasks_exit(struct tasks *tasks, int32_t tid, uint64_t moment);
MUST_USE struct pdata_error *tasks_map(struct tasks *tasks, int32_t pid, struct region region,
				       uint64_t moment);

// As object_options.list_maps.
MUST_USE struct pdata_error *tasks_list_maps(void *tasks, int32_t pid, region_vector *ret);

// Drop all that ended before a moment, which will not be asked about again.
MUST_USE struct pdata_error *tasks_forget(struct tasks *tasks, uint64_t moment);

// See replay_thread_at_last().
const struct thread *tasks_thread_at_last(const struct tasks *tasks, int32_t tid, uint64_t moment);

// Both narrow *lasts to the moments that have the same answer.

// NULL if unknown.
const struct thread *tasks_thread(const struct tasks *tasks, int32_t tid, uint64_t moment,
				  struct interval *lasts);

struct process_maps {
	struct snapshot current;
	struct snapshot before_exec;
};

struct process_maps tasks_maps(const struct tasks *tasks, int32_t pid, uint64_t moment,
			       struct interval *lasts);
