#include "samples/branches/runs.h"

#include <inttypes.h>

#include "format/text/text.h"

void range_census_add(struct range_census *sum, const struct range_census *more)
{
	sum->used += more->used;
	for (size_t fault = 0; fault < RANGE_FAULTS; fault++)
		sum->faults[fault] += more->faults[fault];
}

uint64_t range_census_faults(const struct range_census *census)
{
	uint64_t total = 0;
	for (size_t fault = 0; fault < RANGE_FAULTS; fault++)
		total += census->faults[fault];
	return total;
}

const char *range_fault_words(enum range_fault fault)
{
	static const char *const words[RANGE_FAULTS] = {
		[RANGE_OUTSIDE] = "not in known functions of one object",
		[RANGE_BACKWARDS] = "running backwards",
		[RANGE_ACROSS_FUNCTIONS] = "across functions",
		[RANGE_MISFIT] = "at odds with the code",
	};
	return words[fault];
}

void range_census_describe(const struct range_census *census, struct buffer *out)
{
	uint64_t faults = range_census_faults(census), all = faults + census->used;
	if (!faults)
		return;
	buffer_printf(out, "left out %" PRIu64 " of %" PRIu64 " range%s between branches", faults,
		      all, plural(all));
	const char *separator = ": ";
	for (size_t fault = 0; fault < RANGE_FAULTS; fault++) {
		if (!census->faults[fault])
			continue;
		buffer_printf(out, "%s%" PRIu64 " %s", separator, census->faults[fault],
			      range_fault_words(fault));
		separator = ", ";
	}
}

bool range_is_faulty(const struct branch_count *row, const struct symbol *function,
		     enum range_fault *ret)
{
	if (!function || row->range_start.object != row->from.object)
		*ret = RANGE_OUTSIDE;
	else if (row->range_start.address > row->from.address)
		*ret = RANGE_BACKWARDS;
	else if (row->range_start.address < function->address)
		*ret = RANGE_ACROSS_FUNCTIONS;
	else
		return false;
	return true;
}

void function_runs_deinit(struct function_runs *runs)
{
	vector_deinit(&runs->instructions);
	vector_deinit(&runs->ranges);
}

struct instruction_runs *function_runs_at(const struct function_runs *runs, uint64_t offset)
{
	size_t rank = vector_rank(&runs->instructions, offset, offset);
	struct instruction_runs *found = rank ? &runs->instructions.items[rank - 1] : NULL;
	return found && found->offset == offset ? found : NULL;
}

// The kernel patches its calls and jumps into no-ops as it runs, a call on arm may have a
// condition, and hardware need not record a branch to the next instruction.
static bool always_branches(const struct object *object, const struct code *code,
			    const struct flow *flow)
{
	if (flow->kind == FLOW_RETURN)
		return true;
	if (kind_is_in_kernel(object->identity.kind) ||
	    (flow->refers == REFERS_CODE && flow->target == flow->address + flow->bytes.size))
		return false;
	return flow->kind == FLOW_JUMP || (flow->kind == FLOW_CALL && code->arch != ARCH_ARM);
}

static void mark_block(struct function_runs *runs, uint64_t offset)
{
	struct instruction_runs *instruction = function_runs_at(runs, offset);
	if (instruction)
		instruction->is_target = instruction->starts_block = true;
}

static struct pdata_error *list_instructions(struct function_runs *runs,
					     const struct object *object, const struct code *code)
{
	AUTO(vector_deinit) VECTOR(uint64_t) targets = {0};
	struct instruction_runs next = {.starts_block = true};
	struct flow_walk walk = {.code = *code};
	for (struct flow flow; flow_next(&walk, &flow);) {
		next.offset = flow.address - code->address;
		next.size = flow.bytes.size;
		next.kind = flow.kind;
		bool jumps = flow.kind == FLOW_JUMP || flow.kind == FLOW_BRANCH;
		next.jumps_within = jumps && flow.refers == REFERS_CODE &&
				    range_holds(code->address, code->bytes.size, flow.target);
		TRY(vector_append(&runs->instructions, next));
		if (next.jumps_within)
			TRY(vector_append(&targets, flow.target - code->address));
		next.starts_block = jumps || flow_stops(flow.kind);
		next.barriers += always_branches(object, code, &flow);
	}
	vector_for_each(target, &targets)
		mark_block(runs, *target);
	return NULL;
}

// Until they are summed, `runs` holds how many more ranges have an instruction than the one before.
static struct pdata_error *add_range(struct function_runs *runs, const struct symbol *symbol,
				     const struct branch_count *row)
{
	struct range_runs range = {row->range_start.address - symbol->address,
				   row->from.address - symbol->address, .tally = row->tally};
	if (runs->instructions.count) {
		struct instruction_runs *first = function_runs_at(runs, range.first),
					*last = function_runs_at(runs, range.last);
		if (!first || !last || first->barriers != last->barriers) {
			runs->census.faults[RANGE_MISFIT] += row->tally.taken;
			return NULL;
		}
		first->runs += row->tally.taken;
		if (last != vector_last(&runs->instructions))
			last[1].runs -= row->tally.taken;
		range.length = last - first + 1;
		last->exits += row->only_range ? 0 : row->tally.taken;
		last->timed_length += range.length * row->tally.timed;
		last->timed_cycles += row->tally.cycles;
	}
	runs->census.used += row->tally.taken;
	if (!runs->ranges.count || vector_last(&runs->ranges)->first != range.first ||
	    vector_last(&runs->ranges)->last != range.last)
		return vector_append(&runs->ranges, range);
	branch_tally_add(&vector_last(&runs->ranges)->tally, &row->tally);
	return NULL;
}

// A jump through a table shows where it leads only by being taken.
static void add_branch(struct function_runs *runs, const struct symbol *symbol,
		       const struct branch_count *row)
{
	struct instruction_runs *source =
		function_runs_at(runs, row->from.address - symbol->address);
	if (!source || row->only_range)
		return;
	branch_tally_add(&source->branches, &row->tally);
	if (source->kind == FLOW_JUMP && row->to.object == row->from.object)
		mark_block(runs, row->to.address - symbol->address);
}

struct pdata_error *function_runs_build(struct function_runs *runs,
					const struct branch_counts *counts, struct object *object,
					const struct symbol *symbol, const struct code *code)
{
	runs->rows = branch_counts_from(counts, object, symbol->address, symbol->size);
	if (code->bytes.size <= LIMIT_FUNCTION_SIZE)
		TRY(list_instructions(runs, object, code));
	vector_for_each(row, &runs->rows) {
		add_branch(runs, symbol, row);
		enum range_fault fault;
		if (row->has_range && range_is_faulty(row, symbol, &fault))
			runs->census.faults[fault] += row->tally.taken;
		else if (row->has_range)
			TRY(add_range(runs, symbol, row));
	}
	uint64_t running = 0;
	vector_for_each(instruction, &runs->instructions)
		instruction->runs = running += instruction->runs;
	return NULL;
}
