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

// The section that describes an object, or the empty span.
MUST_USE struct pdata_error *
embedded_find(struct embedded *embedded, const struct object_identity *identity, struct span *ret);

// The identity of the next embedded version of a process's generated code:
//	for (size_t at = 0; embedded_next_version(recording, pid, &at, &identity);)
bool embedded_next_version(const struct recording *recording, int32_t pid, size_t *at,
			   struct object_identity *ret);
