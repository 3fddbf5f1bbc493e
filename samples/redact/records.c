// The records that a redacted file keeps, and what becomes of each.
#include <sys/mman.h>

#include "readers/container/walk.h"
#include "samples/redact/redactor.h"
#include "samples/replay/anonymous.h"
#include "samples/unwind/unwind.h"

// Older recorders stretch the kernel's map and the last module's to the end of all addresses.
#define LONGEST_KERNEL_MAP MIB(128)

static bool is_kernel_mode(enum cpu_mode mode)
{
	return mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL || mode == MODE_HYPERVISOR;
}

static bool is_file(struct span path)
{
	return span_starts_with(path, span_of_string("/")) && !path_is_anonymous(path);
}

// What of a map can hold code. Some kernel maps start at 0, and have their address in pgoff.
static struct placement trimmed(struct placement map)
{
	if (map.in_kernel) {
		map.start = map.start ?: map.pgoff;
		map.size = map.start ? MIN(map.size, LONGEST_KERNEL_MAP) : map.size;
	}
	return map;
}

struct placement redactor_move_map(struct redactor *redactor, struct placement map)
{
	const struct relocation *space = map.in_kernel ? &redactor->kernel : &redactor->user;
	map = trimmed(map);
	// Where there is no file, pgoff is an address too.
	if (map.in_kernel || !is_file(map.path))
		map.pgoff = map.pgoff ? relocation_move(space, map.pgoff) : 0;
	map.start = map.start ? relocation_move(space, map.start) : 0;
	map.path = alias_of_path(&redactor->aliases, map.path);
	return map;
}

struct pdata_error *redactor_number_inode(struct redactor *redactor, uint32_t major, uint32_t minor,
					  uint64_t inode, uint64_t generation, uint64_t *ret)
{
	uint64_t key[] = {major, minor, inode, generation};
	uint32_t id;
	TRY(interner_add(&redactor->inodes, span_of(key, sizeof(key)), &id));
	*ret = major || minor || inode || generation ? id + 1 : 0;
	return NULL;
}

// A number for a file in place of its build id, where names are removed.
static struct pdata_error *number_build(struct redactor *redactor, struct span build_id,
					uint64_t *ret)
{
	uint32_t id;
	TRY(interner_add(&redactor->inodes, build_id, &id));
	*ret = id + 1;
	return NULL;
}

// The decoded body of any record that is kept.
union body {
	union any_value any;
	struct mmap_record mmap;
	struct mmap2_record mmap2;
	struct comm_record comm;
	struct ksymbol_record ksymbol;
	struct bpf_event_record bpf_event;
	struct text_poke_record text_poke;
};

// False for a map of data, which no sample's address needs.
static bool read_map(const struct record *record, const union body *body, struct placement *ret)
{
	const struct mmap_record *old = &body->mmap;
	const struct mmap2_record *new = &body->mmap2;
	*ret = record->type == RECORD_MMAP
		       ? (struct placement){false, old->start, old->len, old->pgoff, old->filename}
		       : (struct placement){false, new->start, new->len, new->pgoff, new->filename};
	ret->in_kernel = is_kernel_mode(record->misc & MISC_MODE_MASK);
	return ret->in_kernel || !(record->misc & MISC_MMAP_DATA) ||
	       (record->type == RECORD_MMAP2 && (new->prot &PROT_EXEC));
}

static struct pdata_error *note_map(struct redactor *redactor, struct placement map)
{
	map = trimmed(map);
	if (map.in_kernel)
		return map.start ? relocation_add(&redactor->kernel, map.start, map.size) : NULL;
	// Generated code can run on from one map into the next, so neighbours move together.
	return relocation_add(&redactor->user, map.start,
			      add_saturating(map.size, path_is_anonymous(map.path)));
}

static struct pdata_error *note_record(void *context, const struct record *record)
{
	struct redactor *redactor = context;
	if (record->type != RECORD_MMAP && record->type != RECORD_MMAP2 &&
	    record->type != RECORD_KSYMBOL && record->type != RECORD_COMM)
		return NULL;
	union body body;
	TRY(record_decode(redactor->original, record, &body, NULL));

	struct placement map;
	switch (record->type) {
	case RECORD_COMM:
		alias_of_process(&redactor->aliases, body.comm.comm);
		return NULL;
	case RECORD_KSYMBOL:
		TRY(relocation_add(&redactor->generated, body.ksymbol.addr, body.ksymbol.len));
		return relocation_add(&redactor->kernel, body.ksymbol.addr, body.ksymbol.len);
	default:
		return read_map(record, &body, &map) ? note_map(redactor, map) : NULL;
	}
}

struct pdata_error *redactor_note_records(struct redactor *redactor)
{
	return walk_records(redactor->input.reader, note_record, redactor);
}

// An address outside all maps becomes one that is outside all moved maps. It is not 0, which
// would end a call chain.
static uint64_t move_ip(const struct redactor *redactor, bool in_kernel, uint64_t ip)
{
	enum {
		NOWHERE = 0x1000,
	};
	const struct relocation *space = in_kernel ? &redactor->kernel : &redactor->user;
	if (!ip)
		return 0;
	uint64_t moved = relocation_move(space, ip);
	if (moved)
		return moved;
	// A return address may be just past the end of its map.
	moved = relocation_move(space, ip - 1);
	return moved ? moved + 1 : NOWHERE;
}

static struct list move_chain(struct redactor *redactor, bool in_kernel, const struct list *chain)
{
	struct buffer *out = &redactor->chain;
	out->size = 0;
	for (uint64_t i = 0; i < chain->count; i++) {
		uint64_t word = list_u64(chain, i);
		if (word >= CONTEXT_LOWEST)
			in_kernel = word == CONTEXT_KERNEL || word == CONTEXT_GUEST_KERNEL ||
				    word == CONTEXT_HYPERVISOR;
		else
			word = move_ip(redactor, in_kernel, word);
		buffer_put_uint(out, sizeof(word), word);
	}
	return list_of_buffer(out, chain->count);
}

static uint64_t move_branch_end(const struct redactor *redactor, uint64_t ip)
{
	return move_ip(redactor, !relocation_find(&redactor->user, ip), ip);
}

static struct list move_branches(struct redactor *redactor, const struct list *branches)
{
	redactor->branches.size = 0;
	struct list_items items = list_items(branches, branch_layout, NULL);
	for (struct branch branch; list_next(&items, &branch);) {
		branch.from = move_branch_end(redactor, branch.from);
		branch.to = move_branch_end(redactor, branch.to);
		layout_encode(branch_layout, NULL, &branch, &redactor->branches);
	}
	return list_of_buffer(&redactor->branches, branches->count);
}

// The output's attrs ask only for the safe fields, so the others are not encoded.
static struct pdata_error *put_sample(struct redactor *redactor, const struct record *record)
{
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(redactor->original, record, &sample, &event));
	if (event_saves_stacks(event) ||
	    attr_saves_link_register(&event->attr, recording_arch(redactor->original)))
		TRY(chain_unwind(redactor->input.embedding->replay, record, &redactor->unwound,
				 &sample.callchain));

	uint16_t misc = chain_misc(event, record->misc);
	bool in_kernel = is_kernel_mode(misc & MISC_MODE_MASK);
	sample.reserved = 0;
	sample.ip = move_ip(redactor, in_kernel, sample.ip);
	sample.callchain = move_chain(redactor, in_kernel, &sample.callchain);
	sample.branches = move_branches(redactor, &sample.branches);
	if (event->attr.type == ATTR_TYPE_TRACEPOINT)
		TRY(redact_payload(redactor, event, &sample.raw));
	TRY(buffer_check(&redactor->chain));
	TRY(buffer_check(&redactor->branches));
	return record_encode(&redactor->bytes, RECORD_SAMPLE, misc, &sample,
			     redactor->output->events.items[event->index], NULL);
}

// One record other than a sample, on its way out.
struct draft {
	const struct record *record;
	union body body;
	uint16_t misc;
	bool dropped;
	struct arena arena;
};

static void draft_deinit(struct draft *draft)
{
	arena_deinit(&draft->arena);
}

static struct pdata_error *edit_file_identity(struct redactor *redactor, struct draft *draft)
{
	struct mmap2_record *map = &draft->body.mmap2;
	TRY(redactor_number_inode(redactor, map->maj, map->min, map->ino, map->ino_generation,
				  &map->ino));
	map->maj = map->min = map->ino_generation = 0;
	map->build_id = span_slice(map->build_id, 0, map->build_id_size);
	if (map->build_id.size && redactor_removes(redactor, REDACTED_SYMBOL_NAMES)) {
		TRY(number_build(redactor, map->build_id, &map->ino));
		draft->misc &= ~MISC_MMAP_BUILD_ID;
	}
	return NULL;
}

static struct pdata_error *edit_map(struct redactor *redactor, struct draft *draft)
{
	struct placement map;
	draft->dropped = !read_map(draft->record, &draft->body, &map);
	if (draft->dropped)
		return NULL;
	map = redactor_move_map(redactor, map);
	if (draft->record->type == RECORD_MMAP) {
		struct mmap_record *old = &draft->body.mmap;
		*old = (struct mmap_record){0,	      old->pid,	 old->tid, map.start,
					    map.size, map.pgoff, map.path};
		return NULL;
	}
	struct mmap2_record *new = &draft->body.mmap2;
	new->start = map.start;
	new->len = map.size;
	new->pgoff = map.pgoff;
	new->filename = map.path;
	return edit_file_identity(redactor, draft);
}

static struct pdata_error *edit_comm(struct redactor *redactor, struct draft *draft)
{
	draft->body.comm.comm = alias_of_process(&redactor->aliases, draft->body.comm.comm);
	return NULL;
}

static struct pdata_error *edit_thread_map(struct redactor *redactor, struct draft *draft)
{
	draft->dropped = redactor_removes(redactor, REDACTED_PROCESS_NAMES);
	return NULL;
}

static struct pdata_error *edit_ksymbol(struct redactor *redactor, struct draft *draft)
{
	struct ksymbol_record *symbol = &draft->body.ksymbol;
	symbol->addr = relocation_move(&redactor->kernel, symbol->addr);
	symbol->name = alias_of_symbol(&redactor->aliases, symbol->name);
	return NULL;
}

static struct pdata_error *edit_bpf_event(struct redactor *redactor, struct draft *draft)
{
	// A tag tells which program it is, as a build id does.
	if (redactor_removes(redactor, REDACTED_SYMBOL_NAMES))
		draft->body.bpf_event.tag = span_of(NULL, 0);
	return NULL;
}

// Only the patches of generated code matter to a profile: they divide it into versions.
static struct pdata_error *edit_text_poke(struct redactor *redactor, struct draft *draft)
{
	struct text_poke_record *poke = &draft->body.text_poke;
	draft->dropped = !relocation_find(&redactor->generated, poke->addr);
	if (draft->dropped)
		return NULL;
	TRY(redact_kernel_code(redactor, poke->addr, &draft->arena, &poke->old_bytes));
	TRY(redact_kernel_code(redactor, poke->addr, &draft->arena, &poke->new_bytes));
	poke->addr = relocation_move(&redactor->kernel, poke->addr);
	return NULL;
}

static const struct rule {
	bool keep;
	struct pdata_error *(*edit)(struct redactor *redactor, struct draft *draft);
} rules[] = {
	[RECORD_MMAP] = {true, edit_map},
	[RECORD_MMAP2] = {true, edit_map},
	[RECORD_COMM] = {true, edit_comm},
	[RECORD_KSYMBOL] = {true, edit_ksymbol},
	[RECORD_BPF_EVENT] = {true, edit_bpf_event},
	[RECORD_TEXT_POKE] = {true, edit_text_poke},
	[RECORD_THREAD_MAP] = {true, edit_thread_map},

	// These hold only counts, ids and times.
	[RECORD_FORK] = {true},
	[RECORD_EXIT] = {true},
	[RECORD_LOST] = {true},
	[RECORD_LOST_SAMPLES] = {true},
	[RECORD_THROTTLE] = {true},
	[RECORD_UNTHROTTLE] = {true},
	[RECORD_READ] = {true},
	[RECORD_SWITCH] = {true},
	[RECORD_SWITCH_CPU_WIDE] = {true},
	[RECORD_FINISHED_ROUND] = {true},
	[RECORD_FINISHED_INIT] = {true},
	[RECORD_ID_INDEX] = {true},
	[RECORD_CPU_MAP] = {true},
	[RECORD_STAT_CONFIG] = {true},
	[RECORD_STAT] = {true},
	[RECORD_STAT_ROUND] = {true},
};

static struct pdata_error *put_other(struct redactor *redactor, const struct record *record)
{
	const struct rule *rule = record->type < ARRAY_SIZE(rules) ? &rules[record->type] : NULL;
	if (!rule || !rule->keep)
		return NULL;

	AUTO(draft_deinit) struct draft draft = {.record = record, .misc = record->misc};
	struct record_parts parts;
	struct sample_id id = {0};
	TRY(record_split(redactor->original, record, &parts));
	TRY(record_decode(redactor->original, record, &draft.body, &id));
	id.reserved = 0;
	TRY(scrub_padding(record_type_layout(record->type), &parts.scope, &draft.body,
			  &draft.arena));
	if (rule->edit)
		TRY(rule->edit(redactor, &draft));
	if (draft.dropped)
		return NULL;

	const struct event *event =
		parts.event ? redactor->output->events.items[parts.event->index] : NULL;
	return record_encode(&redactor->bytes, record->type, draft.misc, &draft.body, event, &id);
}

struct pdata_error *redact_record(void *context, const struct record **record)
{
	struct redactor *redactor = context;
	redactor->bytes.size = 0;
	if ((*record)->type == RECORD_SAMPLE)
		TRY(put_sample(redactor, *record));
	else
		TRY(put_other(redactor, *record));
	if (redactor->aliases.failed)
		return error_no_memory();

	*record = NULL;
	if (redactor->bytes.size) {
		redactor->record = record_at(redactor->bytes.data, redactor->bytes.order);
		*record = &redactor->record;
	}
	return NULL;
}
