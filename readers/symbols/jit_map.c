#include "readers/symbols/jit_map.h"

#include "readers/symbols/saved_text.h"
#include "readers/symbols/sort.h"

enum {
	WRITTEN_BLOCK = 1024,
};

// Names lie in the text, so the later of two lines has the higher `name`.
struct line {
	uint64_t start, end;
	const char *name;
};

typedef VECTOR(struct line) line_vector;

struct name_use {
	uint64_t offset; // In the text.
	struct symbol *symbol;
};

void jit_map_deinit(struct jit_map *map)
{
	buffer_deinit(&map->text);
	vector_deinit(&map->symbols);
}

// A heap with the latest line on top.
static struct pdata_error *heap_push(line_vector *heap, struct line line)
{
	TRY(vector_append(heap, line));
	size_t at = heap->count - 1;
	for (; at && heap->items[(at - 1) / 2].name < line.name; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = line;
	return NULL;
}

static void heap_pop(line_vector *heap)
{
	struct line moved = heap->items[--heap->count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count &&
		    heap->items[child + 1].name > heap->items[child].name)
			child++;
		if (heap->items[child].name < moved.name)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = moved;
}

static struct pdata_error *add_piece(struct jit_map *map, uint64_t start, uint64_t end,
				     const char *name)
{
	if (map->symbols.count && vector_last(&map->symbols)->name == name) {
		vector_last(&map->symbols)->size += end - start;
		return NULL;
	}
	return vector_append(&map->symbols, (struct symbol){start, end - start, name});
}

// Sweep up the addresses, giving each to the latest line that holds it.
static struct pdata_error *flatten(struct jit_map *map, const line_vector *lines)
{
	AUTO(vector_deinit) line_vector open = {0};
	uint64_t at = 0;
	for (size_t i = 0; i <= lines->count; i++) {
		uint64_t next_start = i < lines->count ? lines->items[i].start : UINT64_MAX;
		while (open.count && at < next_start) {
			uint64_t end = MIN(open.items[0].end, next_start);
			if (end > at) {
				TRY(add_piece(map, at, end, open.items[0].name));
				at = end;
			}
			if (open.items[0].end <= at)
				heap_pop(&open);
		}
		at = next_start;
		if (i < lines->count)
			TRY(heap_push(&open, lines->items[i]));
	}
	return NULL;
}

static struct pdata_error *read_lines(struct jit_map *map)
{
	TRY(saved_text_decode(&map->text));
	AUTO(vector_deinit) line_vector lines = {0};
	size_t at = 0;
	for (char *text; (text = saved_text_line(&map->text, &at));) {
		// A process that is killed leaves whole blocks, and so perhaps half a name.
		if (at > map->text.size && map->text.size % WRITTEN_BLOCK == 0)
			break;
		uint64_t start, size;
		if (saved_text_hex(&text, &start) && saved_text_hex(&text, &size) && *text)
			TRY(vector_append(&lines,
					  (struct line){start, add_saturating(start, size), text}));
	}
	if (!lines.count)
		return error_new(ERROR_FORMAT, "no line has the form START SIZE NAME");
	TRY(vector_sort_by_address(&lines));
	if (!vector_last(&lines)->start)
		return error_new(ERROR_FORMAT, "all its addresses are zero");
	return flatten(map, &lines);
}

// Addresses and covered lines are most of a map that has run for long. A line that was split keeps
// one name, which is why the names are moved in the order of the text.
static struct pdata_error *keep_only_names(struct jit_map *map)
{
	AUTO(vector_deinit) VECTOR(struct name_use) uses = {0};
	TRY(vector_reserve(&uses, map->symbols.count));
	vector_for_each(symbol, &map->symbols)
		uses.items[uses.count++] =
			(struct name_use){symbol->name - (const char *)map->text.data, symbol};
	TRY(vector_sort_by_address(&uses));
	AUTO(buffer_deinit) struct buffer names = {0};
	uint64_t previous = UINT64_MAX, moved = 0;
	vector_for_each(use, &uses) {
		if (use->offset != previous) {
			moved = names.size;
			buffer_put(&names, use->symbol->name, strlen(use->symbol->name) + 1);
		}
		previous = use->offset;
		use->offset = moved;
	}
	TRY(buffer_check(&names));
	vector_for_each(use, &uses)
		use->symbol->name = (const char *)names.data + use->offset;
	struct buffer whole = map->text;
	map->text = names;
	names = whole;
	return NULL;
}

struct pdata_error *jit_map_parse(struct jit_map *map)
{
	TRY(read_lines(map));
	return keep_only_names(map);
}

const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address)
{
	size_t rank = vector_rank(&map->symbols, address, address);
	const struct symbol *symbol = rank ? &map->symbols.items[rank - 1] : NULL;
	return symbol && range_holds(symbol->address, symbol->size, address) ? symbol : NULL;
}
