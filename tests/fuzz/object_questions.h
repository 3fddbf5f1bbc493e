// Puts every question to an object that a fuzzer has given a source.
#pragma once

#include "samples/symbols/object.h"
#include "tests/fuzz/fuzz.h"

enum {
	SYMBOLS_ASKED = 64,
};

struct fuzzed_object {
	struct recording recording;
	struct objects *objects;
	struct object *object;
};

static inline void must(struct pdata_error *error)
{
	if (error)
		abort();
}

// No file on this host is opened for it.
static inline void fuzzed_object_init(struct fuzzed_object *fuzzed, struct object_identity identity)
{
	static const struct object_options options = {.file_only = true};
	*fuzzed = (struct fuzzed_object){0};
	must(objects_create(&fuzzed->recording, &options, &fuzzed->objects));
	must(objects_intern(fuzzed->objects, &identity, 1, &fuzzed->object));
}

static inline void fuzzed_object_deinit(struct fuzzed_object *fuzzed)
{
	objects_destroy(fuzzed->objects);
	recording_deinit(&fuzzed->recording);
}

static inline const struct symbol *symbol_at_offset(struct object *object, uint64_t offset)
{
	uint64_t address;
	return object_address(object, offset, &address) ? object_symbol(object, address) : NULL;
}

static inline void check_stretch(struct object *object, uint64_t offset)
{
	struct stretch offsets = {offset, offset & ~UINT64_C(0xfff), offset | 0xfff};
	const struct symbol *symbol = object_symbol_around(object, &offsets);
	uint64_t length = offsets.last - offsets.first;
	for (int part = 0; part <= 4; part++)
		if (symbol_at_offset(object, offsets.first + length * part / 4) != symbol)
			abort();
}

static inline void ask_at(struct object *object, uint64_t address)
{
	const struct symbol *symbol = object_symbol(object, address);
	if (symbol && !range_holds(symbol->address, symbol->size, address))
		abort();
	if (symbol)
		symbol_display_name(object, symbol);
	check_stretch(object, address);
	const struct source_frame *frames;
	object_frames(object, address, &frames);
	object_code(object, address, 16);
	const char *target;
	object_masked(object, address, 16, &target);
	object_data_name(object, address);
	object_unwind_row(object, address);
}

struct asking {
	struct object *object;
	size_t count;
};

static inline struct pdata_error *ask_about(void *context, const struct symbol *symbol)
{
	struct asking *asking = context;
	if (asking->count++ < SYMBOLS_ASKED) {
		ask_at(asking->object, symbol->address + symbol->size / 2);
		ask_at(asking->object, symbol->address + symbol->size);
	}
	return NULL;
}

static inline void ask_everything(struct object *object)
{
	must(object_visit_names(object, span_of_string("a"), ask_about, &(struct asking){object}));
	must(object_visit_names(object, span_of(NULL, 0), ask_about, &(struct asking){object}));
	for (enum object_need need = NEED_NAMES; need <= NEED_UNWIND; need++)
		if (!object_shortfall(object, need).cause)
			abort();
}
