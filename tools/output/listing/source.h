// An instruction's place in the source, as a listing shows it.
#pragma once

#include "samples/annotate/annotation.h"

// Whether their frames agree from the `first` outwards. `a` may be NULL.
bool same_source(const struct instruction *a, const struct instruction *b, size_t first);

// Such as "hash.h:12  return seed * 3;". The instruction must have a line.
void source_put_line(struct buffer *out, const struct instruction *instruction);

// Such as "  [mix in step, inlined at main.c:40]". The instruction must be inlined.
void source_put_inlining(struct buffer *out, struct object *object,
			 const struct instruction *instruction);
