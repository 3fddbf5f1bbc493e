// An annotated function: its instructions, each with its samples, its target and its source.
#pragma once

#include "samples/annotate/functions.h"
#include "samples/bpf/version.h"
#include "samples/branches/runs.h"
#include "samples/disasm/disassembler.h"

struct instruction {
	uint32_t offset;
	struct span bytes;
	const char *text; // Such as "call 0x401020". Holds nothing from the recording but numbers.
	enum flow_kind kind;
	bool is_direct; // A call or jump whose text ends in the target's address.
	bool undecoded; // The text only spells the bytes.
	bool masked;	// Redaction has zeroed an operand, which the text leaves out.
	bool is_label;	// Something in the function jumps here.

	const char *target;		    // Such as "memcpy@plt" or "counts+0x8"; or NULL.
	const struct instruction *jumps_to; // NULL unless it jumps within the function.

	const struct source_frame *frames; // As object_frames() gives them.
	size_t depth;
	const char *source; // The text of the innermost frame's line, or NULL.

	struct tally *tallies;		     // By event.
	const struct instruction_runs *runs; // NULL unless a branch left from the function.
};

// An instruction of a BPF function's translated bytecode.
struct bytecode_line {
	uint32_t index;	 // In the whole program.
	uint32_t offset; // Where the machine code for its source line starts.
	struct span bytes;
	const char *text;
};

// Zeroed, it is empty. It borrows from the replay.
struct annotation {
	struct object *object;
	const struct symbol *symbol;
	const char *name; // Demangled.
	enum arch arch;
	const struct generated_version *version; // NULL unless the kernel generated it.

	const struct recording *recording;
	size_t event_count;
	struct tally *tallies; // By event. The instructions' add up to these, if there are any.
	struct tally *totals;  // By event, of the whole profile.

	VECTOR(struct instruction) instructions;
	struct shortfall no_code; // Why there are no instructions; otherwise the cause is NULL.
	const char *lacks;	  // The library without which this build shows only bytes, or NULL.
	uint64_t misaligned;	  // Samples that fell inside an instruction, and count towards it.
	struct object *nameless;  // Another object that it calls and that lacks the name, or NULL.
	struct function_runs runs; // What the branch stacks tell of it.
	VECTOR(struct bytecode_line) bytecode;
	struct arena arena;
};

struct annotation_options {
	enum syntax syntax;
	bool no_source;
	bool bytecode;
	const struct tally *totals;	      // By event, of the whole profile; may be NULL.
	const struct branch_counts *branches; // Placed; may be NULL.
};

// The function needs no hits.
MUST_USE struct pdata_error *annotation_build(struct annotation *annotation, struct replay *replay,
					      const struct function *function,
					      const struct annotation_options *options);
void annotation_deinit(struct annotation *annotation);

// All the events' tallies together.
struct tally annotation_sum(const struct annotation *annotation, const struct tally *tallies);

// The instruction that holds an offset. There must be instructions.
struct instruction *annotation_find(const struct annotation *annotation, uint64_t offset);

// The greatest fraction that the tallies have of any event's period in the function.
double annotation_share(const struct annotation *annotation, const struct tally *tallies);

// The innermost frame, if it has a file and a line.
static inline const struct source_frame *instruction_line(const struct instruction *instruction)
{
	const struct source_frame *frame = instruction->frames;
	return instruction->depth && frame->file && frame->line ? frame : NULL;
}
