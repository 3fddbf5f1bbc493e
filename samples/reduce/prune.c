#include "samples/reduce/prune.h"

#include "readers/container/walk.h"
#include "samples/reduce/events.h"
#include "samples/replay/batch.h"

#define LARGE_FEATURE_SIZE KIB(2)

struct task {
	uint64_t needed_from; // The earliest time at which something needs its name or maps.
	uint64_t first_exec;  // 0 if there is none.
	uint32_t forks;	      // More than one if its id was used again.
	bool is_needed;
};

struct fork {
	uint64_t time, offset;
	int32_t tid, pid, parent_tid, parent_pid;
};

struct address {
	uint64_t value;
};

struct pruner {
	struct draft *from;
	bool keeps_all;		   // Some events speak of other threads and places than their own.
	struct table task_indexes; // By tid, plus 1.
	VECTOR(struct task) tasks;
	VECTOR(struct fork) forks;
	struct table seen;
	VECTOR(struct address) addresses; // Of all processes together.
	struct interner paths;		  // Of the maps that stay.
};

static void pruner_deinit(struct pruner *pruner)
{
	table_deinit(&pruner->task_indexes);
	vector_deinit(&pruner->tasks);
	vector_deinit(&pruner->forks);
	table_deinit(&pruner->seen);
	vector_deinit(&pruner->addresses);
	interner_deinit(&pruner->paths);
}

// It is valid until the next call. NULL when memory runs out.
static struct task *find_task(struct pruner *pruner, int32_t tid)
{
	struct table_slot *slot = table_insert(&pruner->task_indexes, (uint32_t)tid);
	if (slot && !slot->value) {
		AUTO(error_guard)
		struct pdata_error *full = vector_append(&pruner->tasks, (struct task){UINT64_MAX});
		slot->value = full ? 0 : pruner->tasks.count;
	}
	return slot && slot->value ? &pruner->tasks.items[slot->value - 1] : NULL;
}

static bool is_needed(const struct pruner *pruner, int32_t tid)
{
	const struct table_slot *slot = table_find(&pruner->task_indexes, (uint32_t)tid);
	return slot && pruner->tasks.items[slot->value - 1].is_needed;
}

static struct pdata_error *need_task(struct pruner *pruner, int32_t tid, uint64_t time)
{
	struct task *task = find_task(pruner, tid);
	if (!task)
		return error_no_memory();
	task->is_needed = true;
	task->needed_from = MIN(task->needed_from, time);
	return NULL;
}

static struct pdata_error *need_address(struct pruner *pruner, uint64_t address)
{
	if (table_find(&pruner->seen, address))
		return NULL;
	TRY(table_set(&pruner->seen, address, true));
	return vector_append(&pruner->addresses, (struct address){address});
}

static struct pdata_error *note_sample(struct pruner *pruner, const struct record *record)
{
	struct replay *replay = pruner->from->replay;
	const struct replayed_sample *sample;
	TRY(replay_resolve(replay, record, true, &sample));
	pruner->keeps_all |=
		!sample || event_nature(pruner->from->recording, sample->event) == EVENT_ORDERED;
	if (pruner->keeps_all)
		return NULL;
	const struct sample *fields = sample->fields;
	uint64_t time = fields->time;
	TRY(need_address(pruner, fields->ip));
	TRY(need_address(pruner, fields->addr));
	for (size_t i = 0; i < sample->depth; i++) {
		const struct frame *frame = &sample->frames[i];
		TRY(need_address(pruner, frame->ip));
		// On its way out of an exec, a thread still has the frames of the program before.
		if (sample->leaf.mode == MODE_KERNEL && frame->mode == MODE_USER && frame->object &&
		    !replay_locate(replay, fields->pid, MODE_USER, frame->ip, sample->moment)
			     .object)
			time = 0;
	}
	struct list_items items = list_items(&fields->branches, branch_layout, NULL);
	for (struct branch branch; list_next(&items, &branch);) {
		TRY(need_address(pruner, branch.from));
		TRY(need_address(pruner, branch.to));
	}
	TRY(need_task(pruner, fields->pid, time));
	return need_task(pruner, fields->tid, time);
}

static struct pdata_error *note_task_record(struct pruner *pruner, const struct record *record)
{
	const struct recording *recording = pruner->from->recording;
	uint64_t time = record_time(record, record_event(recording, record), recording->order);
	union {
		struct comm_record comm;
		struct task_record fork;
	} as;
	TRY(record_decode(recording, record, &as, NULL));
	struct task *task =
		find_task(pruner, record->type == RECORD_COMM ? as.comm.tid : as.fork.tid);
	if (!task)
		return error_no_memory();
	if (record->type == RECORD_FORK) {
		task->forks++;
		return vector_append(&pruner->forks,
				     (struct fork){time, record->offset, as.fork.tid, as.fork.pid,
						   as.fork.ptid, as.fork.ppid});
	}
	if (record->misc & MISC_COMM_EXEC && (!task->first_exec || time < task->first_exec))
		task->first_exec = time;
	return NULL;
}

static struct pdata_error *note_record(void *context, const struct record *record)
{
	struct pruner *pruner = context;
	pruner->keeps_all |= record->type == RECORD_SWITCH ||
			     record->type == RECORD_SWITCH_CPU_WIDE ||
			     record->type == RECORD_AUXTRACE;
	if (record->type == RECORD_SAMPLE)
		return note_sample(pruner, record);
	return record->type == RECORD_COMM || record->type == RECORD_FORK
		       ? note_task_record(pruner, record)
		       : NULL;
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct fork *a = left, *b = right;
	return COMPARE(b->time, a->time) ?: COMPARE(b->offset, a->offset);
}

// A thread has its name and maps from its parent, until it runs another program.
static struct pdata_error *need_parents(struct pruner *pruner)
{
	vector_sort(&pruner->forks, compare_newest_first);
	vector_for_each(fork, &pruner->forks) {
		const struct task *task = find_task(pruner, fork->tid);
		if (!task)
			return error_no_memory();
		bool stands_alone = task->forks == 1 && task->first_exec > fork->time &&
				    task->first_exec <= task->needed_from;
		if (!task->is_needed || stands_alone)
			continue;
		TRY(need_task(pruner, fork->parent_tid, fork->time));
		TRY(need_task(pruner, fork->parent_pid, fork->time));
	}
	return NULL;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct address *a = left, *b = right;
	return COMPARE(a->value, b->value);
}

// A return address may be just past the end.
static bool needs_map(const struct pruner *pruner, int32_t pid, uint64_t start, uint64_t size)
{
	size_t rank = vector_rank(&pruner->addresses, value, add_saturating(start, size));
	return is_needed(pruner, pid) && rank && pruner->addresses.items[rank - 1].value >= start;
}

// `path` is empty unless the record is a map.
static struct pdata_error *needs_record(const struct pruner *pruner, const struct record *record,
					bool *ret, struct span *path)
{
	const uint64_t prunable = BIT(RECORD_MMAP) | BIT(RECORD_MMAP2) | BIT(RECORD_COMM) |
				  BIT(RECORD_FORK) | BIT(RECORD_EXIT) | BIT(RECORD_NAMESPACES);
	*ret = true;
	*path = span_of(NULL, 0);
	if (!types_have(prunable, record->type))
		return NULL;
	union {
		struct mmap_record mmap;
		struct mmap2_record mmap2;
		struct comm_record comm;
		struct task_record task;
		struct namespaces_record namespaces;
	} as;
	TRY(record_decode(pruner->from->recording, record, &as, NULL));
	bool is_user = (record->misc & MISC_MODE_MASK) == MODE_USER;
	switch (record->type) {
	case RECORD_MMAP:
		*ret = !is_user || needs_map(pruner, as.mmap.pid, as.mmap.start, as.mmap.len);
		*path = as.mmap.filename;
		break;
	case RECORD_MMAP2:
		*ret = !is_user || needs_map(pruner, as.mmap2.pid, as.mmap2.start, as.mmap2.len);
		*path = as.mmap2.filename;
		break;
	case RECORD_COMM:
		*ret = is_needed(pruner, as.comm.tid);
		break;
	case RECORD_NAMESPACES:
		*ret = is_needed(pruner, as.namespaces.tid);
		break;
	default:
		*ret = is_needed(pruner, as.task.tid);
	}
	return NULL;
}

static struct pdata_error *note_path(void *context, const struct record *record)
{
	struct pruner *pruner = context;
	bool is_kept;
	struct span path;
	TRY(needs_record(pruner, record, &is_kept, &path));
	return is_kept && path.size ? interner_add(&pruner->paths, path, &(uint32_t){0}) : NULL;
}

static struct pdata_error *edit(void *context, const struct record **record)
{
	bool is_kept;
	TRY(needs_record(context, *record, &is_kept, &(struct span){0}));
	*record = is_kept ? *record : NULL;
	return NULL;
}

static struct pdata_error *prune_build_ids(struct pruner *pruner, struct recording *output)
{
	struct build_ids_feature feature;
	if (!feature_decode(output, FEATURE_BUILD_ID, &feature))
		return NULL;
	TRY(walk_records(pruner->from->reader, note_path, pruner));
	AUTO(buffer_deinit) struct buffer kept = {.order = output->order};
	struct list_items items = list_items(&feature.objects, build_id_entry_layout, NULL);
	for (struct build_id_entry entry; list_next(&items, &entry);)
		if ((entry.misc & MISC_MODE_MASK) != MODE_USER ||
		    interner_find(&pruner->paths, entry.filename, &(uint32_t){0}))
			layout_encode(build_id_entry_layout, NULL, &entry, &kept);
	TRY(buffer_check(&kept));
	return recording_set_feature(output, FEATURE_BUILD_ID, buffer_span(&kept));
}

// perf needs features uncompressed, and these take hundreds of bytes for each CPU.
static struct pdata_error *prune_topology(struct recording *output)
{
	static const unsigned bits[] = {FEATURE_CPU_TOPOLOGY, FEATURE_CACHE, FEATURE_MEM_TOPOLOGY,
					FEATURE_CPU_DOMAIN_INFO};
	struct reduction_section reduction = reduction_of(output);
	for (size_t i = 0; i < ARRAY_SIZE(bits); i++) {
		if (output->features[bits[i]].bytes.size > LARGE_FEATURE_SIZE) {
			recording_drop_feature(output, bits[i]);
			reduction.lost |= REDUCED_TOPOLOGY;
		}
	}
	return recording_set_reduction(output, reduction);
}

struct pdata_error *draft_prune(struct draft *from, struct rewrite_options options,
				struct draft *ret)
{
	AUTO(pruner_deinit) struct pruner pruner = {from};
	TRY(walk_records(from->reader, note_record, &pruner));
	TRY(need_parents(&pruner));
	vector_sort(&pruner.addresses, compare_addresses);

	AUTO(recording_deinit) struct recording output = {0};
	TRY(recording_copy(&output, from->recording));
	TRY(prune_topology(&output));
	if (!pruner.keeps_all) {
		TRY(prune_build_ids(&pruner, &output));
		options.edit = edit;
		options.context = &pruner;
	}
	return draft_write(ret, from->reader, &output, &options);
}
