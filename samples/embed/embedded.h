// The objects that a recording embeds, as a source of answers. Any thread may call these.
#pragma once

#include "format/sections/object.h"
#include "samples/symbols/object.h"

struct embedded;

// The recording must outlast it. Sections that the recording gains later are seen too.
MUST_USE struct pdata_error *embedded_create(const struct recording *recording,
					     struct embedded **ret);
void embedded_destroy(struct embedded *embedded);
DEFINE_GUARD(embedded_guard, struct embedded, embedded_destroy)

// Call object_add_source() with what the recording embeds of this object, if it embeds anything.
// If no other source will be sought, the reasons that were embedded explain what is missing.
// *unverified becomes the object's path if that was embedded from a file that nothing confirmed.
MUST_USE struct pdata_error *embedded_add_source(struct embedded *embedded, struct object *object,
						 bool is_only_source, const char **unverified);

// The section that describes an object, or the empty span. Ask once for each object: a section
// that too many claim is an ERROR_LIMIT.
MUST_USE struct pdata_error *
embedded_claim(struct embedded *embedded, const struct object_identity *identity, struct span *ret);

// Code that a process generated, at addresses that other code had at other times.
struct jit_version {
	uint64_t from, until, start, size;
};

typedef VECTOR(struct jit_version) jit_version_vector;

// Append those that are embedded, in no order.
MUST_USE struct pdata_error *embedded_list_versions(struct embedded *embedded, int32_t pid,
						    jit_version_vector *ret);
