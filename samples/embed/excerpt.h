// An excerpt: the part of an object that a recording embeds, in memory. It is an OBJECT section
// decoded, or one in the making.
#pragma once

#include "format/base/interner.h"
#include "format/sections/object.h"
#include "samples/symbols/object.h"

enum {
	LIMIT_NESTED_PLACES = 256, // How many places may start within one that is still found.
	LIMIT_SEGMENTS = 1024,
	LIMIT_INLINE_FRAMES = 512,
	NEEDS_EXPLAINED = NEED_LINES + 1, // That of lines tells why they lack inlined calls.
};

// What is known of `size` bytes from an address. Its list says which member counts.
struct place {
	uint64_t address, size;
	union {
		struct {
			const char *name;
			bool thumb;
		};
		struct span bytes;
		struct {
			const struct source_frame *frames;
			size_t depth;
		};
	};
};

typedef VECTOR(struct place) place_vector;

enum place_list {
	PLACES_SYMBOLS,	    // name and thumb
	PLACES_DATA_NAMES,  // name
	PLACES_CODE,	    // bytes
	PLACES_MASKS,	    // name, of the target; "" if it had none
	PLACES_UNWIND_ROWS, // bytes
	PLACES_LINES,	    // frames
	PLACE_LISTS,
};

struct source_line {
	const char *file, *text;
	uint32_t line;
};

// Zeroed, it is empty. What is not in its arena it borrows, from a section or from an object.
struct excerpt {
	struct object_heading heading;
	VECTOR(struct segment) segments;
	place_vector places[PLACE_LISTS];
	VECTOR(struct source_line) source_lines;
	struct shortfall shortfalls[NEEDS_EXPLAINED]; // By need; without a cause if there is none.
	struct arena arena;
};

void excerpt_deinit(struct excerpt *excerpt);

// Fill an empty excerpt. A section that breaks the format's rules or a limit is an error.
MUST_USE struct pdata_error *excerpt_decode(struct excerpt *excerpt, struct span section);

// Put the lists in order after adding to them, joining neighbours that say the same.
void excerpt_tidy(struct excerpt *excerpt);

bool excerpt_is_empty(const struct excerpt *excerpt);

// These three need a tidy excerpt.
MUST_USE struct pdata_error *excerpt_encode(const struct excerpt *excerpt, struct buffer *out);
// The place that holds an address, or NULL. Of several, the one that starts last.
const struct place *excerpt_find(const struct excerpt *excerpt, enum place_list list,
				 uint64_t address);
// Shorten a stretch to where excerpt_find() has one answer.
void excerpt_narrow(const struct excerpt *excerpt, enum place_list list, struct stretch *stretch);
const char *excerpt_source_text(const struct excerpt *excerpt, const char *file, uint32_t line);

struct object_heading heading_of_identity(const struct object_identity *identity);
