// What redaction leaves of names. One name always becomes the same other, and two never merge.
//
// The results are C strings too, and live as long as the set. A lack of memory makes one empty,
// and sets `failed`.
#pragma once

#include "format/base/interner.h"

#define REDACTED_HOST_NAME "redacted"

// Zero it and set `removed`.
struct aliases {
	uint64_t removed; // REDACTED_ bits.
	bool failed;
	struct interner processes, symbols, folders, files, results;
};

void aliases_deinit(struct aliases *aliases);

struct span alias_of_process(struct aliases *aliases, struct span name);
// Where names stay, only a path within one changes.
struct span alias_of_symbol(struct aliases *aliases, struct span name);

// Outside the system's own folders, "/redacted/NUMBER/" and the file's name. A program goes by the
// name of its process, so give alias_of_process() all of those first.
struct span alias_of_path(struct aliases *aliases, struct span path);

// Whether a path has no folders but the system's own or those that alias_of_path() makes up.
bool path_is_impersonal(struct span path);
// The folders of a path that is part of a function's name; empty if there is none.
struct span folder_within(struct span name);
