// How users name functions and objects, in every command.
#pragma once

#include "samples/query/naming.h"

// How well a name fits a pattern. Only the best fit that any function has counts.
enum fit {
	FIT_NONE,
	FIT_LOOSE, // "f" for the compiler's "f.isra.0", for "space::f", "f<int>" and "f@plt".
	FIT_EXACT, // The name itself, a BPF function's bare name, or a match for * and ?.
};

enum fit pattern_fit(const char *pattern, const char *name);
// The better of its demangled and its mangled name's.
enum fit pattern_fit_function(const char *pattern, const struct frame_name *name);

// Whether a list of patterns names an object: by its short name or its path, with * and ?.
// A NULL list names every object.
bool list_takes_object(const char *list, const char *dso, const char *path);

// What --symbols and --dsos list. Zeroed, it takes all.
struct name_lists {
	VECTOR(struct name_pattern) functions;
	const char *objects;
	struct arena arena;
};

struct name_pattern {
	const char *text;
	enum fit best;
};

// Either list may be NULL.
MUST_USE struct pdata_error *name_lists_init(struct name_lists *lists, const char *functions,
					     const char *objects);
void name_lists_deinit(struct name_lists *lists);

// Show the lists every function that there is, so that a pattern with an exact fit takes no other.
void name_lists_learn(struct name_lists *lists, const struct frame_name *name);

bool name_lists_take(const struct name_lists *lists, const struct frame_name *name);
