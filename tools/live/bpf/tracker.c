#include "tools/live/bpf/tracker.h"

// A program's owner in the journal is its id, and the others come after all of those.
#define FIRST_OTHER_OWNER BIT(32)

struct live_symbol {
	uint64_t owner, from;
	struct listed_symbol listed;
	char name[];
};

void tracker_init(struct tracker *tracker, struct journal *journal, struct kernel_memory *memory)
{
	*tracker = (struct tracker){
		journal,
		.images = {journal, &tracker->targets, memory},
		.last_owner = FIRST_OTHER_OWNER,
		.stale = true,
	};
	if (memory)
		attach_targets_prepare(&tracker->targets);
}

void tracker_deinit(struct tracker *tracker)
{
	table_for_each(slot, &tracker->symbols)
		free(slot->pointer);
	table_deinit(&tracker->symbols);
	table_deinit(&tracker->programs);
	table_deinit(&tracker->btfs);
	table_deinit(&tracker->touched);
	table_deinit(&tracker->last_times);
	notices_deinit(&tracker->notices);
	images_deinit(&tracker->images);
	attach_targets_deinit(&tracker->targets);
}

// Stands in for a record that the kernel sent before the capture began, or that was lost.
static struct pdata_error *make_up(struct tracker *tracker, uint64_t owner, uint64_t time,
				   uint32_t type, const void *value)
{
	AUTO(buffer_deinit) struct buffer body = {.order = ORDER_HOST};
	layout_encode(record_type_layout(type), NULL, value, &body);
	TRY(buffer_check(&body));
	struct notice notice = {type, buffer_span(&body), {.time = time}};
	return journal_add_record(tracker->journal, owner, &notice);
}

static struct pdata_error *make_up_ksymbol(struct tracker *tracker,
					   const struct live_symbol *symbol, uint16_t flags)
{
	struct ksymbol_record record = {
		.addr = symbol->listed.address,
		.len = symbol->listed.size,
		.ksym_type = symbol->listed.is_bpf ? KSYMBOL_TYPE_BPF : KSYMBOL_TYPE_OUT_OF_LINE,
		.flags = flags,
		.name = span_of_string(symbol->name),
	};
	// Nothing is known of the gap, so no symbol that may have changed covers it.
	uint64_t time = flags & KSYMBOL_UNREGISTER ? MAX(tracker->gap_start, symbol->from + 1)
						   : symbol->from;
	return make_up(tracker, symbol->owner, time, RECORD_KSYMBOL, &record);
}

static struct pdata_error *remove_symbol(struct tracker *tracker, uint64_t address)
{
	const struct table_slot *slot = table_find(&tracker->symbols, address);
	if (!slot)
		return NULL;
	AUTO_FREE struct live_symbol *symbol = slot->pointer;
	table_remove(&tracker->symbols, address);
	TRY(images_remove(&tracker->images, symbol->owner));
	return journal_release(tracker->journal, symbol->owner);
}

// Without a notice, it is one that a scan has found.
static struct pdata_error *add_symbol(struct tracker *tracker, struct listed_symbol listed,
				      const struct notice *notice)
{
	size_t name_size = strlen(listed.name) + 1;
	struct live_symbol *symbol = malloc(sizeof(*symbol) + name_size);
	struct table_slot *slot = symbol ? table_insert(&tracker->symbols, listed.address) : NULL;
	if (!slot) {
		free(symbol);
		return error_no_memory();
	}
	listed.name = memcpy(symbol->name, listed.name, name_size);
	symbol->owner = ++tracker->last_owner;
	symbol->from = notice ? notice->id.time : tracker->gap_end;
	symbol->listed = listed;
	slot->pointer = symbol;

	TRY(notice ? journal_remember(tracker->journal, symbol->owner, notice)
		   : make_up_ksymbol(tracker, symbol, 0));
	return images_add(&tracker->images, symbol->owner, &listed, symbol->from, !notice);
}

static struct pdata_error *read_program(struct tracker *tracker, uint32_t id,
					struct loaded_program *ret)
{
	return loaded_program_read(id, tracker->images.memory ? CODE_PRESENT : CODE_OMITTED,
				   &tracker->targets, ret);
}

static struct pdata_error *describe_program(struct tracker *tracker,
					    const struct loaded_program *loaded)
{
	uint32_t id = loaded->program.id, btf_id = loaded->program.contents.info.btf_id;
	TRY(table_set(&tracker->programs, id, btf_id));
	if (journal_is_full(tracker->journal))
		return NULL;
	if (btf_id && loaded->entry.size && !table_find(&tracker->btfs, btf_id)) {
		AUTO(buffer_deinit) struct buffer btf = {.order = ORDER_HOST};
		loaded_program_put_btf(loaded, &btf);
		TRY(table_set(&tracker->btfs, btf_id, ++tracker->last_owner));
		TRY(journal_add_feature(tracker->journal, tracker->last_owner, FEATURE_BPF_BTF,
					&btf));
	}
	TRY(journal_add_feature(tracker->journal, id, FEATURE_BPF_PROG_INFO, &loaded->entry));
	return journal_add_section(tracker->journal, id, SECTION_PROGRAM, &loaded->section);
}

// A BTF goes with the last of its programs.
static struct pdata_error *forget_program(struct tracker *tracker, uint32_t id)
{
	const struct table_slot *program = table_find(&tracker->programs, id);
	const struct table_slot *btf = program ? table_find(&tracker->btfs, program->value) : NULL;
	table_remove(&tracker->programs, id);
	TRY(journal_release(tracker->journal, id));
	if (!btf)
		return NULL;
	table_for_each(other, &tracker->programs)
		if (other->value == btf->key)
			return NULL;
	uint64_t owner = btf->value;
	table_remove(&tracker->btfs, btf->key);
	return journal_release(tracker->journal, owner);
}

static struct pdata_error *note_ksymbol(struct tracker *tracker, const struct notice *notice,
					const struct ksymbol_record *record)
{
	if (tracker->scanning)
		TRY(table_set(&tracker->touched, record->addr, true));
	TRY(remove_symbol(tracker, record->addr));
	if (record->flags & KSYMBOL_UNREGISTER)
		return NULL;
	struct listed_symbol listed = {record->addr, record->len, (const char *)record->name.data,
				       record->ksym_type == KSYMBOL_TYPE_BPF};
	return add_symbol(tracker, listed, notice);
}

static struct pdata_error *note_program(struct tracker *tracker, const struct notice *notice,
					const struct bpf_event_record *record)
{
	// Some kernels before 6.2 clear the id before they report an unload.
	if (record->subtype == BPF_EVENT_UNLOAD)
		return record->id ? forget_program(tracker, record->id) : NULL;
	TRY(journal_remember(tracker->journal, record->id, notice));
	if (table_find(&tracker->programs, record->id) || journal_is_full(tracker->journal))
		return NULL;
	AUTO(loaded_program_deinit) struct loaded_program loaded = {0};
	TRY(read_program(tracker, record->id, &loaded));
	return describe_program(tracker, &loaded);
}

static struct pdata_error *note_poke(struct tracker *tracker, const struct notice *notice,
				     const struct text_poke_record *record)
{
	// An image claims its neighbours too, so the poke belongs to the nearest start.
	const struct live_symbol *nearest = NULL;
	table_for_each(slot, &tracker->symbols) {
		const struct live_symbol *symbol = slot->pointer;
		if (range_holds(slot->key, symbol->listed.size, record->addr) &&
		    (!nearest || slot->key > nearest->listed.address))
			nearest = symbol;
	}
	if (nearest)
		TRY(journal_remember(tracker->journal, nearest->owner, notice));
	return images_note_poke(&tracker->images, record, notice->id.time);
}

static struct pdata_error *note(struct tracker *tracker, const struct notice *notice)
{
	union {
		union any_value any;
		struct ksymbol_record symbol;
		struct bpf_event_record program;
		struct text_poke_record poke;
	} as;
	layout_fn *layout = record_type_layout(notice->type);
	struct cursor c = cursor_over(notice->body, ORDER_HOST);
	if (!layout || !layout_decode(layout, NULL, &c, &as))
		return NULL;

	switch (notice->type) {
	case RECORD_KSYMBOL:
		return note_ksymbol(tracker, notice, &as.symbol);
	case RECORD_BPF_EVENT:
		return note_program(tracker, notice, &as.program);
	case RECORD_TEXT_POKE:
		return note_poke(tracker, notice, &as.poke);
	default:
		return NULL;
	}
}

static struct pdata_error *note_time(struct tracker *tracker, const struct notice *notice)
{
	struct table_slot *last = table_insert(&tracker->last_times, notice->id.cpu);
	if (!last)
		return error_no_memory();
	if (notice->type == RECORD_LOST) {
		tracker->gap_start =
			tracker->stale ? MIN(tracker->gap_start, last->value) : last->value;
		tracker->gap_end = notice->id.time;
		tracker->stale = true;
	}
	last->value = notice->id.time;
	return NULL;
}

static struct pdata_error *catch_up(struct tracker *tracker, struct sideband *sideband)
{
	TRY(sideband_take(sideband, FOR_WATCHER, &tracker->notices));
	vector_for_each(notice, &tracker->notices.all)
		TRY(note_time(tracker, notice) ?: note(tracker, notice));
	return NULL;
}

// After lost records: the symbols that are no longer listed, and the images, any of which may
// have been replaced under its name.
static struct pdata_error *drop_doubtful_symbols(struct tracker *tracker,
						 const struct generated_symbols *listing)
{
	AUTO(vector_deinit) VECTOR(uint64_t) doubtful = {0};
	table_for_each(slot, &tracker->symbols) {
		const struct live_symbol *symbol = slot->pointer;
		const struct listed_symbol *listed = generated_symbols_find(listing, slot->key);
		enum image_kind kind;
		if (table_find(&tracker->touched, slot->key) ||
		    (listed && !strcmp(listed->name, symbol->name) &&
		     !image_kind_of(span_of_string(symbol->name), &kind)))
			continue;
		TRY(make_up_ksymbol(tracker, symbol, KSYMBOL_UNREGISTER));
		TRY(vector_append(&doubtful, slot->key));
	}
	vector_for_each(address, &doubtful)
		TRY(remove_symbol(tracker, *address));
	return NULL;
}

static struct pdata_error *scan_program(struct tracker *tracker, uint32_t id)
{
	AUTO(loaded_program_deinit) struct loaded_program loaded = {0};
	TRY(read_program(tracker, id, &loaded));
	if (!loaded.program.described)
		return NULL;
	for (size_t i = 0; i < loaded.program.function_count; i++) {
		const struct program_function *function = &loaded.program.functions[i];
		if (function->address && !table_find(&tracker->symbols, function->address))
			TRY(add_symbol(tracker,
				       (struct listed_symbol){function->address, function->size,
							      function->name, true},
				       NULL));
	}
	struct bpf_event_record load = {
		.subtype = BPF_EVENT_LOAD, .id = id, .tag = loaded.program.contents.info.tag};
	TRY(make_up(tracker, id, tracker->gap_end, RECORD_BPF_EVENT, &load));
	return describe_program(tracker, &loaded);
}

// Describe what is loaded and not yet known. The list is older than any record that is taken
// after it has been read, so where a record speaks of an address, the record is right.
static struct pdata_error *scan_loaded(struct tracker *tracker, struct sideband *sideband)
{
	AUTO(generated_symbols_deinit) struct generated_symbols listing = {0};
	tracker->stale = false;
	TRY(generated_symbols_read(&listing));
	tracker->scanning = true;
	TRY(catch_up(tracker, sideband));
	tracker->scanning = false;
	TRY(drop_doubtful_symbols(tracker, &listing));

	for (uint32_t id = 0; (id = loaded_program_after(id));)
		if (!table_find(&tracker->programs, id))
			TRY(scan_program(tracker, id));
	vector_for_each(listed, &listing.symbols) {
		if (!listed->address && !tracker->gap_end)
			TRY(images_add(&tracker->images, 0, listed, 0, true));
		else if (listed->address && !table_find(&tracker->symbols, listed->address) &&
			 !table_find(&tracker->touched, listed->address))
			TRY(add_symbol(tracker, *listed, NULL));
	}
	table_deinit(&tracker->touched);
	tracker->touched = (struct table){0};
	return NULL;
}

struct pdata_error *tracker_step(struct tracker *tracker, struct sideband *sideband, bool last,
				 uint64_t *wait)
{
	TRY(catch_up(tracker, sideband));
	if (tracker->stale)
		TRY(scan_loaded(tracker, sideband));
	TRY(images_read(&tracker->images, last, wait));
	if (*wait)
		return NULL;
	TRY(catch_up(tracker, sideband));
	return images_commit(&tracker->images);
}
