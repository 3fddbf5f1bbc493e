// Some fields, found by their names in one replay, and the means to read them from its samples.
#pragma once

#include "samples/query/field.h"

// A field as one recording has it.
struct bound_field {
	const char *name; // As it was asked for.
	const struct query_field *field;
	enum cell_type type;
	bool is_present; // In some event.
};

struct field_set;

MUST_USE struct pdata_error *field_set_create(struct replay *replay, struct field_set **ret);
void field_set_destroy(struct field_set *set);
DEFINE_GUARD(field_set_guard, struct field_set, field_set_destroy)

// Find a field of the registry, or else of the events' payloads, and give its index in the set.
// A name that is neither is an ERROR_USAGE, which lists the choices. Add all before reading any.
MUST_USE struct pdata_error *field_set_add(struct field_set *set, struct span name, uint32_t *ret);
// The same, but a field of the registry that no event has is merely absent.
MUST_USE struct pdata_error *field_set_add_optional(struct field_set *set, struct span name,
						    uint32_t *ret);
const struct bound_field *field_set_get(const struct field_set *set, uint32_t index);

// Append the names of all the fields that the replay has, each followed by a NUL.
MUST_USE struct pdata_error *field_set_list(struct field_set *set, struct buffer *out);

// Have a visitor ask for what the fields need.
void field_set_prepare(const struct field_set *set, struct visitor *visitor);

// `worker` is as in struct visitor. Like a buffer, the set keeps a lack of memory to itself until
// it is checked.
struct cell field_set_read(struct field_set *set, unsigned worker, uint32_t index,
			   const struct replayed_sample *sample);
// A function of a worker's reader that gives the same for the samples of one event, and is faster
// to call; or NULL. The reader's scratch is then the caller's to empty.
sample_getter *field_set_getter(const struct field_set *set, uint32_t index,
				const struct event *event);
MUST_USE struct pdata_error *field_set_check(const struct field_set *set);

struct field_reader *field_set_reader(struct field_set *set, unsigned worker);
// Whether a function, whose name lasts as long as the replay, matches the selection's `parent`.
bool field_reader_is_parent(struct field_reader *reader, const char *function);
