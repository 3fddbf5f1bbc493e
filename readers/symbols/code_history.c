#include "readers/symbols/code_history.h"

#include "readers/symbols/sort.h"

enum {
	LIMIT_JIT_OVERLAPS = 1024, // Other addresses at which code starts inside one piece.
};

void code_history_deinit(struct code_history *history)
{
	vector_deinit(&history->code);
	vector_deinit(&history->starts);
}

// The quick sort by address is enough, unless threads have written their records out of turn.
static bool is_out_of_turn(const struct code_history *history)
{
	const struct jit_code *code = history->code.items;
	for (size_t i = 1; i < history->code.count; i++)
		if (code[i].symbol.address == code[i - 1].symbol.address &&
		    code[i].from < code[i - 1].from)
			return true;
	return false;
}

static int compare_code(const void *left, const void *right)
{
	const struct jit_code *a = left, *b = right;
	return COMPARE(a->symbol.address, b->symbol.address) ?: COMPARE(a->from, b->from) ?:
		COMPARE(a->bytes_at, b->bytes_at);
}

static struct pdata_error *list_starts(struct code_history *history)
{
	uint64_t reach = 0;
	for (size_t i = 0; i < history->code.count; i++) {
		const struct symbol *symbol = &history->code.items[i].symbol;
		if (!i || symbol->address != vector_last(&history->starts)->address)
			TRY(vector_append(&history->starts,
					  (struct code_start){symbol->address, .first = i}));
		reach = MAX(reach, add_saturating(symbol->address, symbol->size));
		vector_last(&history->starts)->reach = reach;
		vector_last(&history->starts)->count++;
	}
	return NULL;
}

// How many pieces had been loaded at a start by a time.
static size_t loaded_by(const struct code_history *history, const struct code_start *start,
			uint64_t time)
{
	VECTOR(const struct jit_code) there = {history->code.items + start->first, start->count};
	return vector_rank(&there, from, time);
}

static void replace(struct code_history *history, struct jit_code *old, struct jit_code *new)
{
	old->until = MIN(old->until, new->from);
	history->has_reuse = old->is_reused = new->is_reused = true;
}

// All that started inside a piece overlaps it, but only the last before it and the first after it
// meet it in time.
static void meet_later_starts(struct code_history *history, size_t own, struct jit_code *code)
{
	for (size_t i = own + 1; i < history->starts.count && i - own <= LIMIT_JIT_OVERLAPS; i++) {
		const struct code_start *start = &history->starts.items[i];
		if (start->address - code->symbol.address >= code->symbol.size)
			break;
		struct jit_code *there = history->code.items + start->first;
		size_t before = code->from ? loaded_by(history, start, code->from - 1) : 0;
		if (before)
			replace(history, &there[before - 1], code);
		if (before < start->count)
			replace(history, code, &there[before]);
	}
}

struct pdata_error *code_history_finish(struct code_history *history)
{
	TRY(vector_sort_by_address(&history->code));
	if (is_out_of_turn(history))
		vector_sort(&history->code, compare_code);
	TRY(list_starts(history));
	for (size_t i = 0; i < history->starts.count; i++) {
		const struct code_start *start = &history->starts.items[i];
		struct jit_code *there = history->code.items + start->first;
		for (size_t j = 0; j < start->count; j++) {
			if (j)
				replace(history, &there[j - 1], &there[j]);
			meet_later_starts(history, i, &there[j]);
		}
	}
	return NULL;
}

const struct jit_code *code_history_find(const struct code_history *history, uint64_t address,
					 uint64_t time)
{
	size_t rank = vector_rank(&history->starts, address, address);
	for (size_t tried = 0; rank && tried <= LIMIT_JIT_OVERLAPS; tried++) {
		const struct code_start *start = &history->starts.items[--rank];
		if (start->reach <= address)
			break;
		size_t loaded = loaded_by(history, start, time);
		const struct jit_code *code =
			loaded ? &history->code.items[start->first + loaded - 1] : NULL;
		if (code && time < code->until && address - start->address < code->symbol.size)
			return code;
	}
	return NULL;
}

const struct jit_code *code_history_find_lasting(const struct code_history *history,
						 uint64_t address)
{
	size_t rank = vector_rank(&history->starts, address, address);
	if (!rank)
		return NULL;
	const struct jit_code *code = &history->code.items[history->starts.items[rank - 1].first];
	return !code->is_reused && address - code->symbol.address < code->symbol.size ? code : NULL;
}

void code_history_narrow(const struct code_history *history, struct stretch *stretch)
{
	size_t rank = vector_rank(&history->starts, address, stretch->address);
	for (size_t i = rank ? rank - 1 : 0; i <= rank && i < history->starts.count; i++) {
		const struct jit_code *code = &history->code.items[history->starts.items[i].first];
		stretch_cut(stretch, code->symbol.address, code->symbol.size);
	}
}
