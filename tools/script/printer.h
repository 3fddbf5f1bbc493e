// What the parts of `script` share. A printer belongs to one worker.
#pragma once

#include "samples/disasm/disassembler.h"
#include "samples/memory/access.h"
#include "samples/query/caveats.h"
#include "samples/replay/locator.h"
#include "samples/tracepoints.h"
#include "tools/output/payload.h"
#include "tools/script/columns.h"
#include "tools/script/places.h"
#include "tools/script/stacks.h"
#include "tools/script/values.h"

// How one event's samples are printed.
struct event_style {
	uint64_t fields;
	uint64_t members; // The same for JSON.
	bool with_stack, with_path;
	bool is_branch;	     // From a trace: its address is where it went, and follows its own.
	struct buffer label; // Its name, aligned with the others.
};

struct script {
	struct replay *replay;
	VECTOR(struct event_style) styles; // By event.
	struct script_columns columns;
	struct payload_types payload_types;
	enum arch arch;
	uint64_t time_origin;
	uint64_t *previous_time; // With --deltatime, which has one worker; otherwise NULL.
	unsigned time_decimals;
	size_t path_width; // Of the objects in a list of calls.
	bool inlines, unwound_inlines, full_paths;
};

struct printer {
	const struct script *script;
	unsigned worker;
	struct place_texts places;
	struct stack_printer stacks;
	// The start of the last line, up to its time.
	struct {
		const struct thread *thread;
		const struct event *event;
		struct sample_id id;
		struct buffer text;
	} heading;
	uint64_t period;
	struct buffer period_text;
	struct tracepoints *tracepoints;
	struct locator locator;
	struct disassembler *disassembler; // For the last kind of code that needed one:
	enum arch arch;
	bool thumb;
	struct buffer scratch;
	struct unnamed_counts unnamed;
	uint64_t samples, places_without_code;
	const struct replayed_sample *sample; // The one in hand.
};

// Of a zeroed printer.
MUST_USE struct pdata_error *printer_init(struct printer *printer, const struct script *script);
void printer_deinit(struct printer *printer);

// The PLACE_ bits for one of a sample's frames, given its event's fields.
static inline unsigned frame_form(const struct script *script, unsigned form,
				  const struct frame *frame)
{
	if (script->inlines || (script->unwound_inlines && frame->is_unwound))
		form |= PLACE_INLINES;
	return form | (frame->is_unwound ? PLACE_UNWOUND : 0);
}

// Append the text of a place of the sample in hand, and count it if it has no name.
static inline void print_place(struct printer *printer, struct buffer *out,
			       const struct frame *frame, unsigned form, bool is_caller)
{
	if (!place_texts_print(&printer->places, out, frame, form))
		unnamed_counts_add(&printer->unnamed, frame->object, frame->mode, !is_caller,
				   is_caller);
}

// What an address meant to the sample in hand, in its process or else in the kernel.
struct frame printer_locate(struct printer *printer, uint64_t address);

// The tracepoint's payload as text, in the printer's scratch buffer.
struct span printer_trace_text(struct printer *printer);

// line.c
unsigned place_form(uint64_t fields); // From PRINT_ bits to PLACE_ bits.
void print_heading(struct buffer *out, const struct script *script, const struct event *event,
		   const char *comm, const struct sample_id *id, const struct record *record);
void print_sample(struct printer *printer, struct buffer *out);

// details.c
void print_registers(struct buffer *out, enum arch arch, const struct event *event,
		     const struct sample *fields, bool of_user);
void print_branches(struct printer *printer, struct buffer *out, uint64_t fields);
void print_bpf_output(struct printer *printer, struct buffer *out);
void print_page_size(struct buffer *out, uint64_t size);

// instructions.c
void print_instruction(struct printer *printer, struct buffer *out, uint64_t fields);
void print_path(struct printer *printer, struct buffer *out, uint64_t fields);

// traces.c
size_t widest_object_path(const struct replay *replay);
void print_gap(const struct printer *printer, struct buffer *out);
void print_call(struct printer *printer, struct buffer *out, uint64_t fields);
void write_traced(const struct printer *printer, struct json *json, uint64_t fields);

// records.c
MUST_USE struct pdata_error *print_record(const struct script *script, struct buffer *out,
					  const struct replayed_record *side);

// json.c
void print_sample_json(struct printer *printer, struct buffer *out);
MUST_USE struct pdata_error *print_record_json(const struct script *script, struct buffer *out,
					       const struct replayed_record *side);
