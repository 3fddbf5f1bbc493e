#include "samples/replay/machine.h"

#include "samples/replay/anonymous.h"
enum {
	PROTECTION_EXECUTE = 4,
	PROTECTION_JIT_SYMBOLS = 0x4000,  // simpleperf's: the file has run-time addresses.
	MISC_DROPPED_BY_FILTER = 1 << 15, // Of LOST_SAMPLES: the user asked for that.
};

static const char KERNEL_PATH[] = "[kernel.kallsyms]";

struct pdata_error *machine_init(struct machine *machine, const struct recording *recording,
				 const struct object_options *options)
{
	machine->recording = recording;
	machine->modules = address_space_create((struct snapshot){0});
	if (!machine->modules)
		return error_no_memory();
	struct object_options with_maps = *options;
	with_maps.list_maps = tasks_list_maps;
	with_maps.maps_context = &machine->tasks;
	TRY(objects_create(recording, &with_maps, &machine->objects));
	TRY(generated_code_create(recording, machine->objects, &machine->generated));
	TRY(tasks_note(&machine->tasks, 0, 0));
	return tasks_note(&machine->tasks, -1, -1);
}

void machine_deinit(struct machine *machine)
{
	tasks_deinit(&machine->tasks);
	address_space_release(machine->modules);
	if (machine->objects)
		objects_destroy(machine->objects);
	generated_code_guard(&machine->generated);
	table_deinit(&machine->cgroups);
	interner_deinit(&machine->cgroup_paths);
	interner_deinit(&machine->deferred_chains);
	table_deinit(&machine->deferred_by_cookie);
}

static struct object_identity identity_of(const struct mmap2_record *map, enum object_kind kind)
{
	return (struct object_identity){
		.kind = kind,
		.path = map->filename,
		.build_id = span_slice(map->build_id, 0, map->build_id_size),
		.major = map->maj,
		.minor = map->min,
		.inode = map->ino,
		.inode_generation = map->ino_generation,
		.pid = map->pid,
		.start = map->start,
		.size = map->len,
		.pgoff = map->pgoff,
	};
}

static struct pdata_error *map_user(struct machine *machine, const struct mmap2_record *map,
				    uint64_t moment)
{
	enum object_kind kind = OBJECT_FILE;
	if (path_is_anonymous(map->filename))
		kind = map->prot & PROTECTION_EXECUTE ? OBJECT_JIT : OBJECT_ANONYMOUS;
	else if (span_starts_with(map->filename, span_of_string("[vdso")))
		kind = OBJECT_VDSO;

	struct region region = {map->start, add_saturating(map->start, map->len)};
	if (kind == OBJECT_FILE && !(map->prot & PROTECTION_JIT_SYMBOLS))
		region.bias = map->pgoff - map->start;
	else if (kind == OBJECT_VDSO) // Old kernels give its address as its pgoff.
		region.bias = -map->start;
	struct object_identity identity = identity_of(map, kind);
	// All of a process's generated code is one object; only its versions have bounds.
	if (kind == OBJECT_JIT)
		identity.start = identity.size = 0;
	TRY(objects_intern(machine->objects, &identity, map->pid, &region.object));
	return tasks_map(&machine->tasks, map->pid, region, moment);
}

static struct pdata_error *map_kernel(struct machine *machine, const struct mmap2_record *map,
				      uint64_t moment)
{
	bool is_kernel = span_starts_with(map->filename, span_of_string(KERNEL_PATH));
	struct object_identity identity =
		identity_of(map, is_kernel ? OBJECT_KERNEL : OBJECT_MODULE);
	struct region region = {map->start, add_saturating(map->start, map->len)};
	TRY(objects_intern(machine->objects, &identity, map->pid, &region.object));
	if (!is_kernel)
		return address_space_add(machine->modules, region, moment);

	if (!map->len) // The recorder was not allowed to know.
		region.end = UINT64_MAX;
	machine->kernel = region;
	return NULL;
}

static struct pdata_error *decode_map(const struct recording *recording,
				      const struct record *record, struct mmap2_record *ret)
{
	if (record->type == RECORD_MMAP2)
		return record_decode(recording, record, ret, NULL);
	struct mmap_record old;
	TRY(record_decode(recording, record, &old, NULL));
	*ret = (struct mmap2_record){
		.pid = old.pid,
		.tid = old.tid,
		.start = old.start,
		.len = old.len,
		.pgoff = old.pgoff,
		.prot = record->misc & MISC_MMAP_DATA ? 0 : PROTECTION_EXECUTE,
		.filename = old.filename,
	};
	return NULL;
}

static struct pdata_error *apply_map(struct machine *machine, const struct record *record,
				     uint64_t moment)
{
	struct mmap2_record map = {0};
	TRY(decode_map(machine->recording, record, &map));
	machine->losses.map_timeouts += !!(record->misc & MISC_PROC_MAP_TIMEOUT);
	enum cpu_mode mode = record->misc & MISC_MODE_MASK;
	if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER || map.start == UINT64_MAX)
		return NULL;
	if (mode == MODE_KERNEL || map.pid == -1)
		return map_kernel(machine, &map, moment);
	return map.len ? map_user(machine, &map, moment) : NULL;
}

static uint64_t deferred_key(int32_t tid, uint64_t cookie)
{
	return hash_u64(hash_u64(cookie)) ^ (uint32_t)tid;
}

static struct pdata_error *keep_deferred(struct machine *machine,
					 const struct deferred_record *deferred, int32_t tid)
{
	uint32_t chain;
	TRY(interner_add(&machine->deferred_chains, deferred->callchain.bytes, &chain));
	return table_set(&machine->deferred_by_cookie, deferred_key(tid, deferred->cookie), chain);
}

static struct pdata_error *keep_cgroup(struct machine *machine, const struct cgroup_record *cgroup)
{
	const char *path = interner_string(&machine->cgroup_paths, cgroup->path);
	struct table_slot *slot = path ? table_insert(&machine->cgroups, cgroup->id) : NULL;
	if (!slot)
		return error_no_memory();
	slot->pointer = (void *)path;
	return NULL;
}

static struct pdata_error *apply_other(struct machine *machine, const struct record *record,
				       uint64_t moment)
{
	union {
		union any_value any;
		struct comm_record comm;
		struct task_record task;
		struct lost_record lost;
		struct lost_samples_record lost_samples;
		struct aux_record aux;
		struct cgroup_record cgroup;
		struct deferred_record deferred;
	} as;
	struct sample_id id = {0};
	TRY(record_decode(machine->recording, record, &as, &id));

	struct losses *losses = &machine->losses;
	switch (record->type) {
	case RECORD_COMM:
		return tasks_rename(&machine->tasks, &as.comm, record->misc & MISC_COMM_EXEC,
				    moment);
	case RECORD_FORK:
		TRY(tasks_fork(&machine->tasks, &as.task, !(record->misc & MISC_FORK_EXEC),
			       moment));
		losses->deep_forks = machine->tasks.deep_forks;
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		return keep_deferred(machine, &as.deferred, id.tid);
	case RECORD_CGROUP:
		return keep_cgroup(machine, &as.cgroup);
	case RECORD_EXIT:
		tasks_exit(&machine->tasks, as.task.tid, moment);
		break;
	case RECORD_LOST:
		losses->lost_records = add_saturating(losses->lost_records, as.lost.lost);
		break;
	case RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_DROPPED_BY_FILTER))
			losses->lost_samples =
				add_saturating(losses->lost_samples, as.lost_samples.lost);
		break;
	case RECORD_THROTTLE:
		losses->throttles++;
		break;
	case RECORD_AUX:
		losses->truncated_aux += !!(as.aux.flags & AUX_TRUNCATED);
		break;
	default:
		break;
	}
	return NULL;
}

struct pdata_error *machine_apply(struct machine *machine, const struct record *record,
				  uint64_t moment)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return apply_map(machine, record, moment);
	case RECORD_KSYMBOL:
	case RECORD_BPF_EVENT:
	case RECORD_TEXT_POKE:
		return generated_code_add(machine->generated, record);
	default:
		return apply_other(machine, record, moment);
	}
}

struct pdata_error *machine_assume_kernel(struct machine *machine)
{
	const struct mmap2_record everywhere = {.pid = -1, .filename = span_of_string(KERNEL_PATH)};
	return machine->kernel.object ? NULL : map_kernel(machine, &everywhere, 0);
}

struct region machine_kernel_region(const struct machine *machine, struct snapshot modules,
				    uint64_t address)
{
	struct region found = snapshot_find(modules, address);
	const struct region *kernel = &machine->kernel;
	if (found.object || address < kernel->start || address >= kernel->end)
		return found;
	return (struct region){MAX(found.start, kernel->start), MIN(found.end, kernel->end), 0,
			       kernel->object};
}

struct list machine_deferred_chain(const struct machine *machine, int32_t tid, uint64_t cookie)
{
	const struct table_slot *slot =
		table_find(&machine->deferred_by_cookie, deferred_key(tid, cookie));
	if (!slot)
		return (struct list){0};
	struct span words = machine->deferred_chains.keys.items[slot->value];
	return (struct list){words, words.size / 8, machine->recording->order};
}
