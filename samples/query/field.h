// The registry of fields: all that can be asked of a sample. One entry serves --sort, -F, --where,
// JSON, CSV and the library alike. A recording adds the fields of its own tracepoints and
// bpf-output events; see field_set.h.
#pragma once

#include "samples/query/cell.h"
#include "samples/query/naming.h"

// What one worker reads fields with.
struct field_reader {
	struct replay *replay;
	struct buffer scratch; // Empty when a getter is called. For cell_fleeting().
};

// The names of one of a sample's frames, looked up once for each place. Borrowed until the next
// call.
const struct frame_name *field_reader_name(struct field_reader *reader, const struct frame *frame);

// Where an address of the sample's process or kernel lies. Borrowed until the next call.
const struct frame *field_reader_locate(struct field_reader *reader,
					const struct replayed_sample *sample, uint64_t address);

// For the data that a sample touched; see samples/memory/data_place.h.
struct data_finder *field_reader_data(struct field_reader *reader);

#define SAMPLE_GETTER(name) \
	static struct cell name(struct field_reader *reader, const struct replayed_sample *sample)

enum {
	FIELD_HEAD = 1 << 0,	  // It needs no more than sample_decode_head() gives.
	FIELD_STACK = 1 << 1,	  // It needs the sample's stack.
	FIELD_PATH = 1 << 2,	  // It is shown, and may be compared, without its folder.
	FIELD_FUNCTION = 1 << 3,  // It names a function. Two functions of one name stay apart.
	FIELD_INNERMOST = 1 << 4, // It is of the innermost inlined call, not of the symbol.
	FIELD_CONSTANT = 1 << 5,  // A text of the whole recording. Its getter is given no sample.
	FIELD_DATE = 1 << 6,	  // A time that counts from 1970.
};

typedef struct cell sample_getter(struct field_reader *reader,
				  const struct replayed_sample *sample);

struct query_field {
	const char *name, *title, *help;
	enum cell_type type;

	// A field has one of these three. Those of the thread and of the sampled code cost nothing
	// for each sample, since they are worked out after counting.
	sample_getter *of_sample;
	struct cell (*of_thread)(const struct thread *thread);
	struct cell (*of_code)(const struct frame_name *name, struct buffer *scratch);

	// For `of_code`: which code, if not the sampled one and its callers. It may give NULL.
	const struct frame *(*frame)(struct field_reader *reader,
				     const struct replayed_sample *sample);
	unsigned detail;   // For `of_code`: the NAMING_ bits that it needs.
	unsigned flags;	   // FIELD_ bits.
	bool is_of_branch; // It needs nothing of a sample but its branch.
	const char *alias;

	// An event has the field if it samples one of these bits of sample_type, unless there are
	// none, and if `exists` agrees, unless that is NULL. A getter sees no other event's
	// samples.
	uint64_t needs;
	bool (*exists)(const struct replay *replay, const struct event *event);
	// What to do if no event has it. Without this, the field is then merely absent.
	const char *remedy;

	// For people, if not as cell_print() does it.
	void (*print)(struct buffer *out, struct cell cell);
};

// The fields of one subject.
struct field_table {
	const char *title;
	const struct query_field *fields; // Ends with {0}.
};

// Ends with {0}.
extern const struct field_table field_tables[];

// The next field with this name or alias, or the first after NULL. Several subjects may use one
// name; the first that a recording has counts.
const struct query_field *field_find(struct span name, const struct query_field *after);

// Whether it follows from a row's thread and frames, and so need not be read from each sample.
static inline bool field_is_of_row(const struct query_field *field)
{
	return field->of_thread || (field->of_code && !field->frame);
}

// Append a value as people read it. It still needs text_safe(). `field` may be NULL.
void field_print(struct buffer *out, const struct query_field *field, struct cell cell);

// For the entries of other code than the sampled, such as a branch's ends:
//	{"symbol_to", "Target Symbol", "...", SYMBOL_FIELD, .frame = branch_target, ...}
struct cell code_symbol(const struct frame_name *name, struct buffer *scratch);
struct cell code_dso(const struct frame_name *name, struct buffer *scratch);
struct cell code_srcline(const struct frame_name *name, struct buffer *scratch);
void print_symbol_cell(struct buffer *out, struct cell cell);
void print_srcline_cell(struct buffer *out, struct cell cell);

#define SYMBOL_FIELD \
	CELL_TEXT, .of_code = code_symbol, .flags = FIELD_FUNCTION, .print = print_symbol_cell
#define DSO_FIELD CELL_TEXT, .of_code = code_dso
#define SRCLINE_FIELD \
	CELL_TEXT, .of_code = code_srcline, .detail = NAMING_LINES, .flags = FIELD_PATH, \
		   .print = print_srcline_cell
