#include "samples/traces/code.h"

#include "samples/traces/exits.h"

#define LARGE_CACHE MIB(32)
#define LARGE_FUNCTION MIB(1) // It is then read an instruction at a time.

enum {
	LONGEST_INSTRUCTION = 15,
};

// All that decides which code is at an address, but for code that is generated.
struct space_key {
	uint64_t maps, map_count, module_count, last_poke, arch, thumb;
};

struct code_space {
	struct table blocks;
};

struct code_cache {
	size_t holders;
	struct arena arena;
	struct interner space_keys;
	VECTOR(struct code_space *) spaces;
	struct table strides; // By a hash. One that collides takes the other's place.
};

struct code_cache *code_cache_hold(struct code_cache *cache)
{
	cache->holders++;
	return cache;
}

void code_cache_release(struct code_cache *cache)
{
	if (!cache || --cache->holders)
		return;
	vector_for_each(space, &cache->spaces)
		table_deinit(&(*space)->blocks);
	vector_deinit(&cache->spaces);
	interner_deinit(&cache->space_keys);
	table_deinit(&cache->strides);
	arena_deinit(&cache->arena);
	free(cache);
}

void code_finder_init(struct code_finder *finder, const struct traces *traces)
{
	*finder = (struct code_finder){.traces = traces};
	locator_init(&finder->locator, traces->replay);
}

void code_finder_deinit(struct code_finder *finder)
{
	code_cache_release(finder->cache);
	vector_deinit(&finder->noted);
}

struct pdata_error *code_finder_refresh(struct code_finder *finder)
{
	const struct code_cache *old = finder->cache;
	if (old && old->arena.total + old->space_keys.arena.total < LARGE_CACHE)
		return NULL;
	struct code_cache *cache = calloc(1, sizeof(*cache));
	if (!cache)
		return error_no_memory();
	code_cache_release(finder->cache);
	finder->cache = code_cache_hold(cache);
	finder->space = NULL;
	return NULL;
}

static void *allocated(struct code_finder *finder, void *memory)
{
	finder->lacks_memory |= !memory;
	return memory;
}

static void note_failure(struct code_finder *finder, struct pdata_error *error)
{
	finder->lacks_memory |= !!error;
	error_guard(&error);
}

static struct pdata_error *find_space(struct code_finder *finder)
{
	struct code_cache *cache = finder->cache;
	const struct view *view = &finder->locator.view;
	struct space_key key = {
		(uintptr_t)view->maps.current.space,
		view->maps.current.count,
		view->modules.count,
		finder->unpoked.from,
		finder->set.arch,
		finder->set.thumb,
	};
	uint32_t id;
	TRY(interner_add(&cache->space_keys, span_of(&key, sizeof(key)), &id));
	while (id >= cache->spaces.count) {
		struct code_space *space = arena_new(&cache->arena, struct code_space);
		TRY(space ? vector_append(&cache->spaces, space) : error_no_memory());
	}
	finder->space = cache->spaces.items[id];
	return NULL;
}

void code_finder_follow(struct code_finder *finder, int32_t pid, int32_t tid, uint64_t moment,
			struct instruction_set set)
{
	finder->moment = moment;
	if (finder->space && view_is_of(&finder->locator.view, pid, tid, moment) &&
	    moment >= finder->unpoked.from && moment < finder->unpoked.until &&
	    set.arch == finder->set.arch && set.thumb == finder->set.thumb)
		return;
	view_init(&finder->locator.view, finder->locator.machine, pid, tid, moment);
	__auto_type intervals = &finder->traces->poke_intervals;
	finder->unpoked = intervals->items[vector_rank(intervals, from, moment) - 1];
	finder->set = set;
	finder->space = NULL;
	note_failure(finder, find_space(finder));
}

// The bytes from an offset on, as many as are easily had. An object gives all that it is asked for
// or nothing, and keeps what it gives; so ask for the whole function, or for one instruction.
static struct span read_object(struct code_finder *finder, struct object *object, uint64_t offset)
{
	__auto_type function = &finder->function;
	if (object == function->object && offset - function->offset < function->bytes.size)
		return span_slice(function->bytes, offset - function->offset, UINT64_MAX);
	uint64_t address;
	if (!object_address(object, offset, &address))
		return span_of(NULL, 0);

	const struct symbol *symbol = object_symbol(object, address);
	if (symbol && symbol->size <= LARGE_FUNCTION) {
		uint64_t into = address - symbol->address;
		struct span bytes = object_code(object, symbol->address, symbol->size);
		if (into < bytes.size) {
			*function = (typeof(*function)){object, offset - into, bytes};
			return span_slice(bytes, into, UINT64_MAX);
		}
	}
	struct span bytes = {0};
	for (size_t size = LONGEST_INSTRUCTION; size && !bytes.size; size--)
		bytes = object_code(object, address, size);
	return bytes;
}

// The kernel's code was read at some time or other, but each poke tells what it replaced.
static void apply_pokes(const struct code_finder *finder, uint64_t ip, uint8_t *bytes, size_t size)
{
	__auto_type pokes = &finder->traces->pokes;
	for (size_t at = ip ? vector_rank(pokes, address, ip - 1) : 0;
	     at < pokes->count && pokes->items[at].address - ip < size;) {
		const struct poked_byte *first = &pokes->items[at];
		size_t end = vector_rank(pokes, address, first->address);
		VECTOR(const struct poked_byte) history = {first, end - at};
		size_t done = vector_rank(&history, moment, finder->moment);
		bytes[first->address - ip] = done ? first[done - 1].after : first->before;
		at = end;
	}
}

static size_t read_frame(struct code_finder *finder, const struct frame *frame, uint8_t *bytes,
			 size_t size)
{
	if (!frame->object)
		return 0;
	struct span code = read_object(finder, frame->object, frame->offset);
	size = MIN(size, code.size);
	if (size)
		memcpy(bytes, code.data, size);
	if (frame->mode == MODE_KERNEL && !object_is_kernel_generated(frame->object))
		apply_pokes(finder, frame->ip, bytes, size);
	return size;
}

size_t code_finder_read(struct code_finder *finder, uint64_t ip, uint8_t *bytes, size_t size)
{
	struct frame frame = locator_find_at(&finder->locator, ip, finder->moment);
	return read_frame(finder, &frame, bytes, size);
}

static bool is_masked(const struct frame *frame, size_t size)
{
	uint64_t address;
	const char *target;
	return object_address(frame->object, frame->offset, &address) &&
	       object_masked(frame->object, address, size, &target);
}

// A block as it is being read.
struct draft {
	uint8_t bytes[BLOCK_INSTRUCTIONS * LONGEST_INSTRUCTION];
	uint16_t offsets[BLOCK_INSTRUCTIONS + 1];
	uint32_t count;
	struct exit exit;
};

// Add an instruction, or tell why not.
static enum gap_cause extend(struct code_finder *finder, const struct frame *frame,
			     struct draft *draft)
{
	uint8_t *bytes = draft->bytes + draft->offsets[draft->count];
	size_t size = read_frame(finder, frame, bytes, LONGEST_INSTRUCTION);
	if (!size)
		return frame->object ? GAP_NO_CODE : GAP_UNMAPPED;
	struct code code = {finder->set.arch, ORDER_LITTLE, finder->set.thumb, frame->ip,
			    span_of(bytes, size)};
	struct exit exit;
	size = exit_of_instruction(&code, &exit);
	if (!size)
		return GAP_MISMATCH;
	if ((exit.type == EXIT_DIRECT || exit.type == EXIT_CONDITIONAL) && is_masked(frame, size))
		return GAP_MASKED;
	draft->exit = exit;
	draft->offsets[draft->count + 1] = draft->offsets[draft->count] + size;
	draft->count++;
	return GAP_NONE;
}

static struct block *keep_block(struct code_finder *finder, const struct frame *start,
				const struct draft *draft)
{
	size_t size = draft->offsets[draft->count];
	size_t offsets_size = (draft->count + 1) * sizeof(*draft->offsets);
	struct block *block =
		allocated(finder, arena_array(&finder->cache->arena,
					      sizeof(*block) + offsets_size + size, 1));
	struct table_slot *slot =
		block ? allocated(finder, table_insert(&finder->space->blocks, start->ip)) : NULL;
	if (!slot)
		return NULL;
	bool is_generated = start->object->identity.kind == OBJECT_JIT ||
			    object_is_kernel_generated(start->object);
	uint64_t last = start->ip + draft->offsets[draft->count - 1];
	*block = (struct block){
		.space = is_generated ? NULL : finder->space,
		.exit = draft->exit.type,
		.is_near_call = draft->exit.is_near_call && draft->exit.target != start->ip + size,
		.ways = {{NULL, block, draft->count, 0, last, start->ip + size},
			 {NULL, block, draft->count, draft->exit.kind, last, draft->exit.target}},
		.last_way_out = &block->ways[1],
		.start = start->ip,
		.object = start->object,
		.set = finder->set,
		.count = draft->count,
	};
	memcpy(block->offsets, draft->offsets, offsets_size);
	block->bytes = memcpy(block->offsets + draft->count + 1, draft->bytes, size);
	if (finder->notes_code)
		note_failure(finder,
			     vector_append(&finder->noted,
					   (struct traced_code){start->object, start->offset, size,
								start->mode == MODE_KERNEL}));
	return slot->pointer = block;
}

struct block *code_finder_block(struct code_finder *finder, uint64_t ip, enum gap_cause *why)
{
	*why = GAP_UNMAPPED;
	if (!finder->space)
		return NULL;
	const struct table_slot *slot = table_find(&finder->space->blocks, ip);
	struct block *known = slot ? slot->pointer : NULL;
	if (known && known->space)
		return known;
	struct frame start = locator_find_at(&finder->locator, ip, finder->moment);
	if (known && known->object == start.object)
		return known;

	struct draft draft;
	draft.count = draft.offsets[0] = 0;
	for (struct frame frame = start; frame.object == start.object;) {
		enum gap_cause cause = extend(finder, &frame, &draft);
		if (cause && !draft.count) {
			*why = cause;
			return NULL;
		}
		if (cause || draft.exit.ends_block || draft.count == BLOCK_INSTRUCTIONS)
			break;
		frame = locator_find_at(&finder->locator, ip + draft.offsets[draft.count],
					finder->moment);
	}
	return keep_block(finder, &start, &draft);
}

struct stride *code_finder_stride(struct code_finder *finder, const struct stride *like)
{
	uint64_t hash =
		hash_u64((uintptr_t)like->block + like->from + ((uint64_t)like->kind << 48));
	struct table_slot *slot =
		allocated(finder, table_insert(&finder->cache->strides, hash ^ like->to));
	if (!slot)
		return NULL;
	const struct stride *known = slot->pointer;
	if (!known || known->block != like->block || known->from != like->from ||
	    known->to != like->to || known->kind != like->kind || known->count != like->count) {
		struct stride *stride =
			allocated(finder, arena_new(&finder->cache->arena, struct stride));
		if (stride) {
			*stride = *like;
			stride->next = NULL;
		}
		slot->pointer = stride;
	}
	return slot->pointer;
}
