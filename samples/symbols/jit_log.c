#include "samples/symbols/jit_log.h"

#include <errno.h>
#include <fcntl.h>

#include "readers/dwarf/call_frames.h"
#include "readers/file.h"

// What has been read of one piece of code.
struct code_details {
	bool has_bytes, has_lines, has_frames;
	struct span bytes;
	jit_line_vector lines;
	struct call_frames frames;
};

struct object_state *logged_version_owner(struct object *object)
{
	return CONTAINER_OF(object, struct logged_version, object)->logged.log->owner;
}

static const struct jit_code *find_code(const struct logged_code *logged, uint64_t address)
{
	const struct jit_code *code = logged->code;
	if (!code)
		return logged->log->is_embedded
			       ? NULL
			       : code_history_find_lasting(&logged->log->dump.history, address);
	return range_holds(code->symbol.address, code->symbol.size, address) ? code : NULL;
}

// NULL if there is no code, or no memory.
static struct code_details *details_of(struct jit_log *log, const struct jit_code *code)
{
	struct table_slot *slot =
		code ? state_allocated(log->owner, table_insert(&log->details, (uintptr_t)code))
		     : NULL;
	if (slot && !slot->pointer)
		slot->pointer = state_allocated(log->owner,
						arena_new(&log->dump.arena, struct code_details));
	return slot ? slot->pointer : NULL;
}

// An embedded version has a lock of its own, so each answer that reads more takes the process's.

static enum arch answer_arch(void *state)
{
	return ((struct logged_code *)state)->log->dump.arch;
}

static const struct symbol *answer_symbol(void *state, uint64_t address)
{
	const struct jit_code *code = find_code(state, address);
	return code ? &code->symbol : NULL;
}

static void narrow(void *state, struct stretch *stretch)
{
	const struct logged_code *logged = state;
	if (logged->code)
		stretch_cut(stretch, logged->code->symbol.address, logged->code->symbol.size);
	else
		code_history_narrow(&logged->log->dump.history, stretch);
}

static size_t answer_symbols(void *state, const struct symbol **ret)
{
	const struct logged_code *logged = state;
	struct jit_log *log = logged->log;
	if (logged->code) {
		*ret = &logged->code->symbol;
		return 1;
	}
	log->listed.count = 0;
	vector_for_each(code, &log->dump.history.code)
		if (!log->is_embedded)
			state_succeeds(log->owner, vector_append(&log->listed, code->symbol));
	*ret = log->listed.items;
	return log->listed.count;
}

static struct span answer_code(void *state, uint64_t address, uint64_t size)
{
	struct jit_log *log = ((struct logged_code *)state)->log;
	LOCK(&log->owner->lock);
	const struct jit_code *code = find_code(state, address);
	struct code_details *details = details_of(log, code);
	if (details && !details->has_bytes) {
		details->has_bytes = true;
		state_succeeds(log->owner, jitdump_read_bytes(&log->dump, code, &details->bytes));
	}
	if (!details || !range_fits(address - code->symbol.address, size, details->bytes.size))
		return span_of(NULL, 0);
	return span_slice(details->bytes, address - code->symbol.address, size);
}

static size_t answer_frames(void *state, uint64_t address, const struct source_frame **ret)
{
	struct jit_log *log = ((struct logged_code *)state)->log;
	LOCK(&log->owner->lock);
	const struct jit_code *code = find_code(state, address);
	struct code_details *details = details_of(log, code && code->lines_at ? code : NULL);
	if (!details)
		return 0;
	if (!details->has_lines) {
		details->has_lines = true;
		state_succeeds(log->owner, jitdump_read_lines(&log->dump, code, &details->lines));
	}
	size_t rank = vector_rank(&details->lines, offset, address - code->symbol.address);
	if (!rank || !details->lines.items[rank - 1].position.file)
		return 0;
	*ret = &details->lines.items[rank - 1].position;
	return 1;
}

static const char *answer_source_text(void *state, const char *file, uint32_t line)
{
	const struct logged_code *logged = state;
	return logged->code ? object_source_text(&logged->log->owner->object, file, line) : NULL;
}

static struct pdata_error *read_frames(struct jitdump *dump, const struct jit_code *code,
				       struct call_frames *ret)
{
	*ret = (struct call_frames){
		.address = code->symbol.address + ALIGN_UP(code->symbol.size, 8),
		.arch = dump->arch,
		.order = dump->order,
		.word_size = arch_word_size(dump->arch),
	};
	TRY(jitdump_read_eh_frame(dump, code, &ret->bytes));
	return call_frames_index(ret);
}

static struct span answer_unwind_row(void *state, uint64_t address)
{
	struct jit_log *log = ((struct logged_code *)state)->log;
	LOCK(&log->owner->lock);
	const struct jit_code *code = find_code(state, address);
	struct code_details *details = details_of(log, code && code->unwinding_at ? code : NULL);
	if (details && !details->has_frames) {
		details->has_frames = true;
		state_succeeds(log->owner, read_frames(&log->dump, code, &details->frames));
	}
	struct unwind_row row;
	if (!details || !call_frames_row(&details->frames, address, &row))
		return span_of(NULL, 0);
	return state_keep_row(log->owner, &row);
}

#define LOGGED_CODE_ANSWERS \
	.arch = answer_arch, .symbol = answer_symbol, .narrow = narrow, .symbols = answer_symbols, \
	.code = answer_code, .frames = answer_frames, .source_text = answer_source_text, \
	.unwind_row = answer_unwind_row

const struct object_source logged_code_answers = {LOGGED_CODE_ANSWERS};

static void destroy(void *state)
{
	struct jit_log *log = ((struct logged_code *)state)->log;
	table_for_each(slot, &log->details) {
		struct code_details *details = slot->pointer;
		if (details) {
			vector_deinit(&details->lines);
			call_frames_deinit(&details->frames);
		}
	}
	table_deinit(&log->details);
	vector_deinit(&log->listed);
	if (!log->earlier)
		fd_guard(&log->dump.fd);
	jitdump_deinit(&log->dump);
}

struct pdata_error *jit_log_create(struct object_state *state, struct jit_log **ret)
{
	static const struct object_source answers = {LOGGED_CODE_ANSWERS, .destroy = destroy};
	struct jit_log *log = *ret = arena_new(&state->arena, struct jit_log);
	if (!log)
		return error_no_memory();
	*log = (struct jit_log){.owner = state, .dump.fd = -1, .lasting.log = log};
	return object_add_source(&state->object, &answers, &log->lasting);
}

struct pdata_error *jit_log_add_symbols(struct object_state *state, const struct symbol *symbols,
					size_t count)
{
	struct jit_log *log;
	TRY(jit_log_create(state, &log));
	for (size_t i = 0; i < count; i++) {
		struct jit_code code = {symbols[i], .until = UINT64_MAX};
		code.symbol.name = arena_copy(&log->dump.arena, span_of_string(symbols[i].name));
		TRY(code.symbol.name ? vector_append(&log->dump.history.code, code)
				     : error_no_memory());
	}
	TRY(code_history_finish(&log->dump.history));
	log->earlier = state->last_map_update;
	state->last_map_update = log;
	return NULL;
}

struct pdata_error *object_add_jitdump(struct object *object, int fd, const char *path)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	struct jit_log *log;
	TRY(jit_log_create(state, &log));
	if (state->set->options.follows_jit)
		log->earlier = state->last_dump;
	struct jitdump *dump = &log->dump;
	dump->next_record = log->earlier ? log->earlier->dump.next_record : 0;
	dump->fd = log->earlier ? log->earlier->dump.fd : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (dump->fd < 0)
		return error_system(errno, "cannot keep %s open", path);
	dump->path = arena_copy(&dump->arena, span_of_string(path));
	struct pdata_error *error = dump->path ? jitdump_read(dump) : error_no_memory();
	if (error)
		dump->history.code.count = dump->history.starts.count = 0;
	else
		state->last_dump = log;
	return error;
}

struct jit_log *jit_log_load_dump(struct object_state *state)
{
	LOCK(&state->lock);
	while (!state->last_dump && state_load_stage(state))
		continue;
	return state->last_dump;
}

struct pdata_error *jit_log_add_to_version(struct object_state *version)
{
	const struct object_identity *identity = &version->object.identity;
	struct jit_log *log = jit_log_load_dump(version->parent);
	const struct jit_code *code =
		log ? code_history_find(&log->dump.history, identity->start, identity->from) : NULL;
	if (!code || code->symbol.address != identity->start || code->from != identity->from)
		return NULL;
	struct logged_code *logged = arena_new(&version->arena, struct logged_code);
	if (!logged)
		return error_no_memory();
	*logged = (struct logged_code){log, code};
	return object_add_source(&version->object, &logged_code_answers, logged);
}
