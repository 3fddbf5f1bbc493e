#include "samples/branches/fields.h"

#include "format/base/path.h"
#include "format/text/text.h"
#include "samples/branches/runs.h"

static bool is_split(const struct replay *replay, const struct event *event)
{
	return replay_stages(replay)->branches;
}

static const struct frame *source_of(struct field_reader *reader,
				     const struct replayed_sample *sample)
{
	return &sample->branch->from;
}

static const struct frame *target_of(struct field_reader *reader,
				     const struct replayed_sample *sample)
{
	return &sample->branch->to;
}

static struct cell code_place(const struct frame_name *name, struct buffer *scratch)
{
	if (name->symbol) {
		buffer_put_string(scratch, name->function);
		buffer_put_byte(scratch, '+');
	}
	text_address(scratch, name->address - (name->symbol ? name->symbol->address : 0));
	return cell_fleeting(buffer_span(scratch));
}

SAMPLE_GETTER(get_from)
{
	return cell_number(CELL_ADDRESS, sample->branch->from.ip);
}

SAMPLE_GETTER(get_to)
{
	return cell_number(CELL_ADDRESS, sample->branch->to.ip);
}

SAMPLE_GETTER(get_mispredict)
{
	const struct branch_flags *flags = &sample->branch->flags;
	if (!flags->mispredicted && !flags->predicted)
		return (struct cell){CELL_ABSENT};
	return cell_number(CELL_BOOL, flags->mispredicted);
}

static void print_mispredict(struct buffer *out, struct cell cell)
{
	buffer_put_string(out, cell.type != CELL_BOOL ? "N/A" : cell.number ? "Y" : "N");
}

SAMPLE_GETTER(get_in_transaction)
{
	return cell_number(CELL_BOOL, sample->branch->flags.in_transaction);
}

SAMPLE_GETTER(get_abort)
{
	return cell_number(CELL_BOOL, sample->branch->flags.aborted);
}

SAMPLE_GETTER(get_cycles)
{
	uint16_t cycles = sample->branch->flags.cycles;
	return cell_number(cycles ? CELL_UNSIGNED : CELL_ABSENT, cycles);
}

SAMPLE_GETTER(get_type)
{
	const char *name = branch_type_name(sample->branch->flags.type);
	return *name ? cell_string(name) : (struct cell){CELL_ABSENT};
}

// What stands in the place of a range that cannot have run, or NULL if it can have.
static const char *fault_of(const struct frame_name *first, const struct frame_name *last)
{
	struct branch_count row = {.range_start = {first->object, .address = first->address},
				   .from = {last->object, .address = last->address}};
	enum range_fault fault;
	return range_is_faulty(&row, last->symbol, &fault) ? range_fault_words(fault) : NULL;
}

static struct cell describe_block(struct field_reader *reader, const struct taken_branch *branch,
				  void (*put_ends)(struct buffer *out,
						   const struct frame_name ends[2]))
{
	if (!branch->has_range)
		return (struct cell){CELL_ABSENT};
	struct frame_name ends[2];
	ends[0] = *field_reader_name(reader, &branch->range_start);
	ends[1] = *field_reader_name(reader, &branch->from);
	const char *fault = fault_of(&ends[0], &ends[1]);
	if (fault)
		buffer_printf(&reader->scratch, "[%s]", fault);
	else
		put_ends(&reader->scratch, ends);
	return cell_fleeting(buffer_span(&reader->scratch));
}

static void put_offsets(struct buffer *out, const struct frame_name ends[2])
{
	code_place(&ends[0], out);
	buffer_put_string(out, "..");
	text_address(out, ends[1].address - ends[1].symbol->address);
}

static void put_lines(struct buffer *out, const struct frame_name ends[2])
{
	for (size_t i = 0; i < 2; i++) {
		buffer_put_string(out, i ? " -> " : "");
		buffer_put_span(out, path_base(span_of_string(ends[i].file ?: "??")));
		buffer_put_byte(out, ':');
		text_unsigned(out, ends[i].line);
	}
}

SAMPLE_GETTER(get_block)
{
	return describe_block(reader, sample->branch, put_offsets);
}

SAMPLE_GETTER(get_block_lines)
{
	return describe_block(reader, sample->branch, put_lines);
}

#define OF_BRANCH \
	.is_of_branch = true, .exists = is_split, \
	.remedy = "Add -b, for a recording with branch stacks."
#define OF_SOURCE .frame = source_of, OF_BRANCH
#define OF_TARGET .frame = target_of, OF_BRANCH
#define PLACE_FIELD CELL_TEXT, .of_code = code_place, .detail = NAMING_ADDRESSES

const struct query_field branch_fields[] = {
	{"symbol_from", "Source Symbol", "The function that it leaves", SYMBOL_FIELD, OF_SOURCE},
	{"symbol_to", "Target Symbol", "The function that it leads to", SYMBOL_FIELD, OF_TARGET},
	{"dso_from", "Source Shared Object", "The object that it leaves", DSO_FIELD, OF_SOURCE},
	{"dso_to", "Target Shared Object", "The object that it leads to", DSO_FIELD, OF_TARGET},
	{"srcline_from", "From Source:Line", "The line that it leaves", SRCLINE_FIELD, OF_SOURCE},
	{"srcline_to", "To Source:Line", "The line that it leads to", SRCLINE_FIELD, OF_TARGET},
	{"addr_from", "Source Address", "Its source, as a function and an offset", PLACE_FIELD,
	 OF_SOURCE},
	{"addr_to", "Target Address", "Its target, likewise", PLACE_FIELD, OF_TARGET},
	{"from", "From", "The run-time address of its source", CELL_ADDRESS, get_from, OF_BRANCH},
	{"to", "To", "The run-time address of its target", CELL_ADDRESS, get_to, OF_BRANCH},
	{"mispredict", "Branch Mispredicted", "Whether the CPU guessed it wrongly", CELL_BOOL,
	 get_mispredict, OF_BRANCH, .print = print_mispredict},
	{"cycles", "Basic Block Cycles", "The cycles since the branch before", CELL_UNSIGNED,
	 get_cycles, OF_BRANCH},
	{"branch_type", "Branch Type", "Such as COND or RET, if recorded with -j any,save_type",
	 CELL_TEXT, get_type, OF_BRANCH},
	{"in_tx", "Branch in transaction", "Whether it was in a transaction", CELL_BOOL,
	 get_in_transaction, OF_BRANCH},
	{"abort", "Transaction abort", "Whether it aborted a transaction", CELL_BOOL, get_abort,
	 OF_BRANCH},
	{"block", "Block", "The code that ran straight through before it", CELL_TEXT, get_block,
	 .detail = NAMING_ADDRESSES, OF_BRANCH},
	{"block_lines", "Block Lines", "The first and last source lines of that", CELL_TEXT,
	 get_block_lines, .detail = NAMING_ADDRESSES | NAMING_LINES, OF_BRANCH},
	{0},
};
