// The lines of a stack as text, where each frame is one line. This is most of what `script` prints,
// so a function's text is made once, and the lines that a stack shares with a recent one are
// copied.
#pragma once

#include "samples/query/caveats.h"
#include "samples/query/last_stack.h"
#include "samples/query/locations.h"

// The text before a frame's offset in its function, and the text after it.
struct function_text {
	uint32_t start, name_size, rest_size;
	bool has_name;
	uint64_t first_offset;
};

// The lines of the callers that have one id. They are kept from the second time that those come.
struct caller_lines {
	uint64_t id;
	struct buffer text;
	index_vector unnamed; // Frames.
};

// Zeroed, it is empty.
struct stack_printer {
	unsigned form;
	struct locations locations;
	VECTOR(struct function_text) functions; // By location.
	struct buffer function_texts;
	index_vector indexes;

	// A frame's value is how far from the end of `lines` its line starts, times 2, plus 1 if it
	// has no name.
	struct last_stack last;
	struct buffer lines;		     // The last stack's end where this does.
	VECTOR(struct caller_lines) callers; // By id, modulo KNOWN_STACKS.
};

void stack_printer_deinit(struct stack_printer *printer);

// `form` holds PLACE_SYMBOL, and any of PLACE_OFFSET and PLACE_DSO.
MUST_USE struct pdata_error *stack_printer_print(struct stack_printer *printer,
						 const struct replayed_sample *sample,
						 unsigned form, struct unnamed_counts *unnamed,
						 struct buffer *out);
