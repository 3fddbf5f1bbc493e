#include "samples/bpf/programs.h"

#include <stdio.h>

void programs_deinit(struct programs *programs)
{
	btf_blobs_deinit(&programs->btf);
	table_deinit(&programs->by_id);
	vector_deinit(&programs->all);
	arena_deinit(&programs->arena);
}

// Made if it is new; NULL when memory runs out.
static struct program *program_with_id(struct programs *programs, uint32_t id)
{
	struct table_slot *slot = table_insert(&programs->by_id, id);
	if (!slot || slot->pointer)
		return slot ? slot->pointer : NULL;
	AUTO(error_guard)
	struct pdata_error *full = vector_reserve(&programs->all, programs->all.count + 1);
	struct program *program = full ? NULL : arena_new(&programs->arena, struct program);
	if (!program)
		return NULL;
	*program = (struct program){id, .unload_time = UINT64_MAX};
	programs->all.items[programs->all.count++] = program;
	return slot->pointer = program;
}

static struct pdata_error *keep(struct programs *programs, struct span *bytes)
{
	bytes->data = arena_copy(&programs->arena, *bytes);
	return bytes->data ? NULL : error_no_memory();
}

void program_set_tag(struct program *program, struct span tag)
{
	snprintf(program->tag, sizeof(program->tag), "%016llx",
		 (unsigned long long)load_u64(tag.data, ORDER_BIG));
}

struct pdata_error *programs_note_event(struct programs *programs,
					const struct bpf_event_record *event, uint64_t time,
					uint64_t order)
{
	struct program *program = program_with_id(programs, event->id);
	if (!program)
		return error_no_memory();
	program_set_tag(program, event->tag);
	if (event->subtype == BPF_EVENT_LOAD) {
		// One that was loaded as the recorder started is announced twice.
		program->load_time = MAX(program->load_time, time);
		program->load_order = order;
		program->was_loaded = true;
	} else if (event->subtype == BPF_EVENT_UNLOAD && time) {
		program->unload_time = time;
	}
	return NULL;
}

static struct pdata_error *take_contents(struct programs *programs,
					 const struct recording *recording)
{
	struct bpf_programs_feature feature;
	struct bpf_entry entry;
	if (!feature_decode(recording, FEATURE_BPF_PROG_INFO, &feature))
		return NULL;
	for (struct list_items it = list_items(&feature.programs, bpf_entry_layout, NULL);
	     list_next(&it, &entry);) {
		struct bpf_contents contents;
		bpf_entry_contents(&entry, &contents);
		if (!contents.info.tag.size)
			continue;
		struct program *program = program_with_id(programs, contents.info.id);
		if (!program)
			return error_no_memory();
		// A program that was withheld may have been read again later.
		if (program->described && (program->contents.arrays[BPF_ARRAY_JITED_CODE].count ||
					   !contents.arrays[BPF_ARRAY_JITED_CODE].count))
			continue;
		program->functions = NULL;
		TRY(keep(programs, &entry.info.bytes));
		TRY(keep(programs, &entry.data));
		bpf_entry_contents(&entry, &program->contents);
		program_set_tag(program, contents.info.tag);
		program->described = true;
	}
	return NULL;
}

static struct pdata_error *take_maps(struct programs *programs, struct program *program,
				     const struct list *maps)
{
	size_t count = MIN(maps->count, LIMIT_BPF_MAPS);
	program->map_count = 0;
	if (count &&
	    !(program->maps = arena_array(&programs->arena, count, sizeof(*program->maps))))
		return error_no_memory();
	struct program_map map;
	for (struct list_items it = list_items(maps, program_map_layout, NULL);
	     program->map_count < count && list_next(&it, &map);) {
		TRY(keep(programs, &map.name));
		program->maps[program->map_count++] =
			(struct named_map){map.id, (const char *)map.name.data};
	}
	return NULL;
}

static struct pdata_error *take_sections(struct programs *programs,
					 const struct recording *recording)
{
	struct program_section section;
	for (size_t at = programs->sections_read;
	     recording_next_section(recording, SECTION_PROGRAM, &at, &section);) {
		struct program *program = program_with_id(programs, section.id);
		if (!program)
			return error_no_memory();
		TRY(keep(programs, &section.target));
		TRY(keep(programs, &section.reason));
		TRY(take_maps(programs, program, &section.maps));
		program->explained = true;
		program->status = section.status;
		program->target = section.target;
		program->reason = section.reason;
	}
	return NULL;
}

// In a stream a program's BTF may come after it, so a program may be split twice.
static struct pdata_error *split_new_programs(struct programs *programs)
{
	vector_for_each(each, &programs->all) {
		struct program *program = *each;
		const struct btf_types *btf =
			btf_blobs_find(&programs->btf, program->contents.info.btf_id);
		if (!program->described || (program->functions && (program->btf || !btf)))
			continue;
		program->btf = btf;
		TRY(program_split(program, &programs->arena));
	}
	return NULL;
}

struct pdata_error *programs_update(struct programs *programs, const struct recording *recording,
				    bool *changed)
{
	size_t info_size = recording->features[FEATURE_BPF_PROG_INFO].bytes.size;
	size_t btf_size = recording->features[FEATURE_BPF_BTF].bytes.size;
	if (info_size == programs->info_size && btf_size == programs->btf.feature_size &&
	    recording->sections.count == programs->sections_read)
		return NULL;

	*changed = true;
	TRY(btf_blobs_update(&programs->btf, recording));
	TRY(take_contents(programs, recording));
	TRY(take_sections(programs, recording));
	programs->info_size = info_size;
	programs->sections_read = recording->sections.count;
	return split_new_programs(programs);
}

const char *program_map_name(const struct program *program, uint32_t map_id)
{
	for (size_t i = 0; i < program->map_count; i++)
		if (program->maps[i].id == map_id && *program->maps[i].name)
			return program->maps[i].name;
	return NULL;
}

const char *program_type_name(uint32_t type)
{
	static const char *const names[] = {
		NULL,
		"socket_filter",
		"kprobe",
		"sched_cls",
		"sched_act",
		"tracepoint",
		"xdp",
		"perf_event",
		"cgroup_skb",
		"cgroup_sock",
		"lwt_in",
		"lwt_out",
		"lwt_xmit",
		"sock_ops",
		"sk_skb",
		"cgroup_device",
		"sk_msg",
		"raw_tracepoint",
		"cgroup_sock_addr",
		"lwt_seg6local",
		"lirc_mode2",
		"sk_reuseport",
		"flow_dissector",
		"cgroup_sysctl",
		"raw_tracepoint_writable",
		"cgroup_sockopt",
		"tracing",
		"struct_ops",
		"ext",
		"lsm",
		"sk_lookup",
		"syscall",
		"netfilter",
	};
	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}
