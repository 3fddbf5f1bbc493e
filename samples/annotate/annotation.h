// An annotated function: its instructions, each with its samples, its target and its source.
#pragma once

#include "samples/annotate/functions.h"
#include "samples/disasm/flow.h"

#define LIMIT_FUNCTION_SIZE MIB(16)

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

struct instruction {
	uint32_t offset;
	struct span bytes;
	const char *text; // Such as "call 0x401020". Holds nothing from the recording but numbers.
	enum flow_kind kind;
	bool undecoded; // The text only spells the bytes.
	bool masked;	// Redaction has zeroed an operand, which the text leaves out.
	bool is_label;	// Something in the function jumps here.

	const char *target;		    // Such as "memcpy@plt" or "counts+0x8"; or NULL.
	const struct instruction *jumps_to; // NULL unless it jumps within the function.

	const struct source_frame *frames; // As object_frames() gives them.
	size_t depth;
	const char *source; // The text of the innermost frame's line, or NULL.

	struct tally *tallies; // By event.
};

// Zeroed, it is empty. It borrows from the replay.
struct annotation {
	struct object *object;
	const struct symbol *symbol;
	const char *name; // Demangled.
	enum arch arch;

	const struct recording *recording;
	size_t event_count;
	struct tally *tallies; // By event. The instructions' add up to these, if there are any.
	struct tally *totals;  // By event, of the whole profile.

	VECTOR(struct instruction) instructions;
	struct shortfall no_code; // Why there are no instructions; otherwise the cause is NULL.
	struct arena arena;
};

struct annotation_options {
	enum syntax syntax;
	bool no_source;
	const struct tally *totals; // By event, of the whole profile; may be NULL.
};

// The function needs no hits.
MUST_USE struct pdata_error *annotation_build(struct annotation *annotation, struct replay *replay,
					      const struct function *function,
					      const struct annotation_options *options);
void annotation_deinit(struct annotation *annotation);

// The samples of all events together.
uint64_t annotation_samples(const struct annotation *annotation, const struct tally *tallies);
