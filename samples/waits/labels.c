#include "samples/waits/labels.h"

#include "format/base/interner.h"

// A label's address is the id of its text, plus 1.
struct labels {
	struct object *object;
	struct interner texts;
	VECTOR(struct symbol *) symbols;
};

static const struct symbol *find_label(void *state, uint64_t address)
{
	const struct labels *labels = state;
	return address - 1 < labels->symbols.count ? labels->symbols.items[address - 1] : NULL;
}

static void destroy_labels(void *state)
{
	struct labels *labels = state;
	interner_deinit(&labels->texts);
	vector_deinit(&labels->symbols);
	free(labels);
}

struct pdata_error *labels_create(struct replay *replay, struct labels **ret)
{
	static const struct object_source source = {.symbol = find_label,
						    .destroy = destroy_labels};
	struct object_identity identity = {OBJECT_ANONYMOUS, span_of_string(LABELS_OBJECT)};
	struct object *object;
	TRY(objects_intern(replay_objects(replay), &identity, -1, &object));
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->object = object;
	return object_add_source(object, &source, *ret);
}

struct pdata_error *labels_frame(struct labels *labels, const char *text, struct frame *ret)
{
	uint32_t id;
	TRY(interner_add(&labels->texts, span_of_string(text), &id));
	*ret = (struct frame){labels->object, id + 1, id + 1, MODE_KERNEL};
	if (id < labels->symbols.count)
		return NULL;
	struct symbol *symbol = arena_new(&labels->texts.arena, struct symbol);
	if (!symbol)
		return error_no_memory();
	*symbol = (struct symbol){ret->offset, 1, interner_key(&labels->texts, id)};
	return vector_append(&labels->symbols, symbol);
}
