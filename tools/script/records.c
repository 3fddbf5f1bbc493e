// The records that --show-*-events put between the samples, as perf prints them.
#include <inttypes.h>
#include <stdio.h>

#include "format/text/text.h"
#include "tools/script/printer.h"

union side_record {
	union any_value any;
	struct mmap_record mmap;
	struct mmap2_record mmap2;
	struct comm_record comm;
	struct task_record task;
	struct lost_record lost;
	struct switch_record other_task;
	struct namespaces_record namespaces;
	struct ksymbol_record ksymbol;
	struct bpf_event_record bpf;
	struct cgroup_record cgroup;
	struct text_poke_record poke;
};

static void print_range(struct buffer *out, int32_t pid, int32_t tid, uint64_t start, uint64_t size,
			uint64_t pgoff)
{
	buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, pid, tid, start, size,
		      pgoff);
}

static void print_mmap(struct buffer *out, const struct mmap_record *map, uint16_t misc)
{
	print_range(out, map->pid, map->tid, map->start, map->len, map->pgoff);
	buffer_put_string(out, misc & MISC_MMAP_DATA ? "]: r " : "]: x ");
	text_safe(out, map->filename);
}

static void print_mmap2(struct buffer *out, const struct mmap2_record *map, uint16_t misc)
{
	print_range(out, map->pid, map->tid, map->start, map->len, map->pgoff);
	if (misc & MISC_MMAP_BUILD_ID) {
		buffer_put_string(out, " <");
		text_hex_bytes(out, span_slice(map->build_id, 0, map->build_id_size));
		buffer_put_byte(out, '>');
	} else {
		buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, map->maj, map->min, map->ino,
			      map->ino_generation);
	}
	buffer_printf(out, "]: %c%c%c%c ", map->prot & 1 ? 'r' : '-', map->prot & 2 ? 'w' : '-',
		      map->prot & 4 ? 'x' : '-', map->flags & 1 ? 's' : 'p');
	text_safe(out, map->filename);
}

static void print_switch(struct buffer *out, const struct record *record,
			 const struct switch_record *other)
{
	bool leaves = record->misc & MISC_SWITCH_OUT;
	const char *how = record->misc & MISC_SWITCH_OUT_PREEMPT ? "OUT preempt" : "OUT";
	buffer_printf(out, " %-11s", leaves ? how : "IN");
	if (record->type == RECORD_SWITCH_CPU_WIDE)
		buffer_printf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev",
			      other->next_prev_pid, other->next_prev_tid);
}

static void print_namespaces(struct buffer *out, const struct namespaces_record *record)
{
	static const char *const kinds[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
	buffer_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", record->pid, record->tid,
		      record->namespaces.count);
	struct namespace_link link;
	struct list_items it = list_items(&record->namespaces, namespace_link_layout, NULL);
	for (size_t i = 0; list_next(&it, &link); i++)
		buffer_printf(out, "%s%s%zu/%s: %" PRIu64 "/%#" PRIx64, i ? ", " : "",
			      i && i % 4 == 0 ? "\n\t\t " : "", i,
			      i < ARRAY_SIZE(kinds) ? kinds[i] : "UNKNOWN", link.dev, link.inode);
	buffer_put_byte(out, ']');
}

static void print_text_poke(struct buffer *out, const struct text_poke_record *poke)
{
	buffer_printf(out, " %" PRIx64 " old len %u new len %u", poke->addr, poke->old_len,
		      poke->new_len);
	const struct span bytes[] = {poke->old_bytes, poke->new_bytes};
	for (size_t i = 0; i < ARRAY_SIZE(bytes); i++) {
		if (bytes[i].size)
			buffer_printf(out, "\n%12s%s bytes:", "", i ? "New" : "Old");
		for (size_t at = 0; at < bytes[i].size; at++)
			buffer_printf(out, " %02x", bytes[i].data[at]);
	}
}

static void print_body(struct buffer *out, const struct record *record, const union side_record *as)
{
	switch (record->type) {
	case RECORD_MMAP:
		print_mmap(out, &as->mmap, record->misc);
		break;
	case RECORD_MMAP2:
		print_mmap2(out, &as->mmap2, record->misc);
		break;
	case RECORD_COMM:
		buffer_put_string(out, record->misc & MISC_COMM_EXEC ? " exec: " : ": ");
		text_safe(out, as->comm.comm);
		buffer_printf(out, ":%d/%d", as->comm.pid, as->comm.tid);
		break;
	case RECORD_FORK:
	case RECORD_EXIT:
		buffer_printf(out, "(%d:%d):(%d:%d)", as->task.pid, as->task.tid, as->task.ppid,
			      as->task.ptid);
		break;
	case RECORD_LOST:
		buffer_printf(out, " lost %" PRIu64, as->lost.lost);
		break;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		print_switch(out, record, &as->other_task);
		break;
	case RECORD_NAMESPACES:
		print_namespaces(out, &as->namespaces);
		break;
	case RECORD_KSYMBOL:
		buffer_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ",
			      as->ksymbol.addr, as->ksymbol.len, as->ksymbol.ksym_type,
			      as->ksymbol.flags);
		text_safe(out, as->ksymbol.name);
		break;
	case RECORD_BPF_EVENT:
		buffer_printf(out, " type %u, flags %u, id %u", as->bpf.subtype, as->bpf.flags,
			      as->bpf.id);
		break;
	case RECORD_CGROUP:
		buffer_printf(out, " cgroup: %" PRIu64 " ", as->cgroup.id);
		text_safe(out, as->cgroup.path);
		break;
	default:
		print_text_poke(out, &as->poke);
	}
}

// The thread that a record is about, which for one made up by the recorder is not its trailer's.
static int32_t subject(const struct replayed_record *side, const union side_record *as)
{
	switch (side->record->type) {
	case RECORD_MMAP:
		return as->mmap.tid;
	case RECORD_MMAP2:
		return as->mmap2.tid;
	case RECORD_COMM:
		return as->comm.tid;
	case RECORD_FORK:
	case RECORD_EXIT:
		return as->task.tid;
	case RECORD_NAMESPACES:
		return as->namespaces.tid;
	default:
		return side->id.tid;
	}
}

struct pdata_error *print_record(const struct script *script, struct buffer *out,
				 const struct replayed_record *side)
{
	union side_record as;
	TRY(record_decode(replay_recording(script->replay), side->record, &as, NULL));
	int32_t tid = subject(side, &as);
	const struct thread *thread = replay_thread(script->replay, tid, side->moment);
	char made_up[16];
	snprintf(made_up, sizeof(made_up), ":%d", tid);
	print_heading(out, script, side->event, thread ? thread->comm : made_up, &side->id,
		      side->record);
	buffer_printf(out, "PERF_RECORD_%s", record_type_name(side->record->type));
	print_body(out, side->record, &as);
	buffer_put_byte(out, '\n');
	return NULL;
}
