#include "samples/unwind/unwind.h"

#include "format/base/interner.h"
#include "samples/unwind/expression.h"
#include "samples/unwind/machine.h"

enum {
	LIMIT_UNWOUND_FRAMES = 8192, // A stack of 64 KiB has room for no more.
};

struct unwinder {
	enum arch arch;
	VECTOR(struct table) rows_by_offset; // For each object index. A NULL row is a known lack.
	struct interner row_bytes;	     // Most addresses share their row with many others.
	VECTOR(struct unwind_row *) rows;    // By id in row_bytes.
	struct arena arena;
	VECTOR(struct unwound_frame) frames;
};

// One stack being unwound.
struct walk {
	const struct unwind_request *request;
	const struct unwind_machine *machine;
	struct saved_stack stack;
	struct registers registers;
	struct unwound_frame frame;
	bool sp_is_lower_bound; // arm64's frame records do not say how large a frame is.
	enum unwind_end end;
};

struct pdata_error *unwinder_create(enum arch arch, struct unwinder **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->arch = arch;
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	vector_for_each(table, &unwinder->rows_by_offset)
		table_deinit(table);
	vector_deinit(&unwinder->rows_by_offset);
	interner_deinit(&unwinder->row_bytes);
	vector_deinit(&unwinder->rows);
	arena_deinit(&unwinder->arena);
	vector_deinit(&unwinder->frames);
	free(unwinder);
}

static struct pdata_error *load_row(struct unwinder *unwinder, struct object *object,
				    uint64_t offset, void **ret)
{
	uint64_t address;
	if (!object_address(object, offset, &address))
		return NULL;
	uint32_t id;
	TRY(interner_add(&unwinder->row_bytes, object_unwind_row(object, address), &id));
	if (id >= unwinder->rows.count) {
		TRY(vector_resize(&unwinder->rows, id + 1));
		struct unwind_row row;
		if (!unwind_row_decode(unwinder->row_bytes.keys.items[id], &row))
			return NULL;
		unwinder->rows.items[id] = arena_copy(&unwinder->arena, span_of(&row, sizeof(row)));
		if (!unwinder->rows.items[id])
			return error_no_memory();
	}
	*ret = unwinder->rows.items[id];
	return NULL;
}

static struct pdata_error *find_row(struct unwinder *unwinder, const struct unwound_frame *frame,
				    const struct unwind_row **ret)
{
	*ret = NULL;
	if (!frame->object)
		return NULL;
	if (frame->object->index >= unwinder->rows_by_offset.count)
		TRY(vector_resize(&unwinder->rows_by_offset, frame->object->index + 1));
	struct table *rows = &unwinder->rows_by_offset.items[frame->object->index];
	uint64_t offset = frame->offset - frame->is_return;
	struct table_slot *slot = table_find(rows, offset);
	if (unlikely(!slot)) {
		slot = table_insert(rows, offset);
		if (!slot)
			return error_no_memory();
		TRY(load_row(unwinder, frame->object, offset, &slot->pointer));
	}
	*ret = slot->pointer;
	return NULL;
}

static bool get_register(const struct registers *registers, unsigned number, uint64_t *ret)
{
	*ret = registers->values[number];
	return registers->known & BIT(number);
}

static void set_register(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= BIT(number);
}

// An epilogue pops registers without cancelling their rules. What lies below the stack pointer was
// not saved with the sample, but by then is back in its register.
static bool read_saved(struct walk *walk, const struct unwind_rule *rule, uint64_t address,
		       uint64_t *ret)
{
	if (likely(stack_read(&walk->stack, address, walk->stack.word_size, ret)))
		return true;
	return address < walk->stack.address && rule->target != walk->machine->ip &&
	       get_register(&walk->registers, rule->target, ret);
}

static inline bool apply_rule(struct walk *walk, const struct unwind_rule *rule,
			      const uint64_t *cfa, uint64_t *ret)
{
	switch (rule->kind) {
	case RULE_AT_CFA:
		return cfa && read_saved(walk, rule, *cfa + rule->offset, ret);
	case RULE_IS_CFA:
		*ret = cfa ? *cfa + rule->offset : 0;
		return cfa;
	case RULE_IS_REGISTER:
		*ret = walk->registers.values[rule->base] + rule->offset;
		return walk->registers.known & BIT(rule->base);
	case RULE_AT_EXPRESSION:
		return expression_evaluate(rule->expression, &walk->registers, &walk->stack, cfa,
					   ret) &&
		       read_saved(walk, rule, *ret, ret);
	case RULE_IS_EXPRESSION:
		return expression_evaluate(rule->expression, &walk->registers, &walk->stack, cfa,
					   ret);
	default:
		return false;
	}
}

static const struct unwind_rule *rule_for(const struct unwind_row *row, unsigned target)
{
	for (size_t i = 0; i < row->rule_count; i++)
		if (row->rules[i].target == target)
			return &row->rules[i];
	return NULL;
}

static bool find_cfa(struct walk *walk, const struct unwind_row *row, uint64_t *ret)
{
	const struct unwind_machine *machine = walk->machine;
	if (!walk->sp_is_lower_bound || row->cfa.base != machine->stack_pointer)
		return apply_rule(walk, &row->cfa, NULL, ret);
	// The frame pointer points at its own saved value, and the row says where that is.
	const struct unwind_rule *saved = rule_for(row, machine->frame_pointer);
	if (!saved || saved->kind != RULE_AT_CFA ||
	    !get_register(&walk->registers, machine->frame_pointer, ret))
		return false;
	*ret -= saved->offset;
	return true;
}

static bool stop(struct walk *walk, enum unwind_end end)
{
	walk->end = end;
	return false;
}

static bool stop_short(struct walk *walk)
{
	return stop(walk, walk->stack.was_exceeded ? UNWIND_OUT_OF_STACK : UNWIND_LOST);
}

static bool locate(struct walk *walk, uint64_t ip)
{
	struct unwound_frame *frame = &walk->frame;
	frame->ip = ip;
	frame->object = walk->request->locate(walk->request->context, ip, &frame->offset);
	if (!frame->object)
		frame->offset = ip;
	return frame->object && frame->object->identity.kind != OBJECT_ANONYMOUS;
}

// The code fills the bits above the address, whose width the recording does not give.
static bool locate_signed(struct walk *walk, uint64_t ip)
{
	static const uint8_t widths[] = {52, 48, 47, 42, 39, 36};
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		if (locate(walk, ip % BIT(widths[i])))
			return true;
	return false;
}

static bool enter_caller(struct walk *walk, uint64_t ip, bool is_signed, bool is_return)
{
	if (!ip)
		return stop(walk, UNWIND_COMPLETE);
	ip &= ~(uint64_t)walk->machine->mode_bits;
	if (!(is_signed ? locate_signed(walk, ip) : locate(walk, ip)))
		return stop(walk, UNWIND_LOST);
	walk->frame.is_return = is_return;
	set_register(&walk->registers, walk->machine->ip, walk->frame.ip);
	return true;
}

static bool step_by_row(struct walk *walk, const struct unwind_row *row)
{
	const struct unwind_machine *machine = walk->machine;
	struct registers *registers = &walk->registers;
	const struct unwind_rule *returns = rule_for(row, row->return_register);
	if (returns && returns->kind == RULE_UNDEFINED)
		return stop(walk, UNWIND_COMPLETE);
	uint64_t cfa, values[UNWIND_REGISTERS], recovered = 0;
	if (!find_cfa(walk, row, &cfa))
		return stop_short(walk);
	for (size_t i = 0; i < row->rule_count; i++)
		if (apply_rule(walk, &row->rules[i], &cfa, &values[i]))
			recovered |= BIT(i);

	uint64_t old_sp = registers->values[machine->stack_pointer], ip, sp;
	set_register(registers, machine->stack_pointer, cfa);
	for (size_t i = 0; i < row->rule_count; i++) {
		if (recovered & BIT(i))
			set_register(registers, row->rules[i].target, values[i]);
		else
			registers->known &= ~BIT(row->rules[i].target);
	}
	if (!get_register(registers, row->return_register, &ip) ||
	    !get_register(registers, machine->stack_pointer, &sp))
		return stop_short(walk);
	// Only a function that has called nothing can be without a frame or a saved return address.
	bool is_signal = row->flags & UNWIND_SIGNAL_FRAME;
	bool may_be_bare = !walk->frame.is_return && ip != walk->frame.ip;
	if (!is_signal && (sp < old_sp || ((sp == old_sp || !returns) && !may_be_bare)))
		return stop(walk, UNWIND_LOST);
	walk->sp_is_lower_bound = false;
	return enter_caller(walk, ip, row->flags & UNWIND_SIGNED_RETURN, !is_signal);
}

static bool step_by_frame_pointer(struct walk *walk)
{
	const struct unwind_machine *machine = walk->machine;
	size_t word = machine->word_size;
	uint64_t record, callers, ip;
	if (machine->frame_record == FRAME_RECORD_NOWHERE)
		return stop(walk, UNWIND_NO_ROW);
	if (!get_register(&walk->registers, machine->frame_pointer, &record))
		return stop_short(walk);
	if (!record)
		return stop(walk, UNWIND_COMPLETE);
	if (machine->frame_record == FRAME_RECORD_BELOW_POINTER)
		record -= 2 * word;
	if (record % word || record < walk->registers.values[machine->stack_pointer])
		return stop(walk, UNWIND_NO_ROW);
	if (!stack_read(&walk->stack, record, word, &callers) ||
	    !stack_read(&walk->stack, record + word, word, &ip))
		return stop(walk, record - walk->stack.address < MIB(8) ? UNWIND_OUT_OF_STACK
									: UNWIND_NO_ROW);
	walk->registers.known = 0;
	set_register(&walk->registers, machine->frame_pointer, callers);
	set_register(&walk->registers, machine->stack_pointer, record + 2 * word);
	bool is_arm64 = machine == unwind_machine(ARCH_ARM64);
	walk->sp_is_lower_bound = is_arm64;
	if (enter_caller(walk, ip, is_arm64, true))
		return true;
	return stop(walk, ip ? UNWIND_NO_ROW : UNWIND_COMPLETE);
}

static void load_registers(struct walk *walk, const struct list *values)
{
	const struct unwind_machine *machine = walk->machine;
	uint64_t mask = walk->request->attr->sample_regs_user;
	size_t next = 0;
	for (unsigned bit = 0; bit < machine->number_count && next < values->count; bit++) {
		if (!(mask & BIT(bit)))
			continue;
		uint64_t value = list_u64(values, next++);
		if (machine->numbers[bit] != NOT_UNWOUND)
			set_register(&walk->registers, machine->numbers[bit],
				     machine->word_size == 4 ? (uint32_t)value : value);
	}
}

// False if the sample has no user registers that pdata knows.
static bool load_machine(struct walk *walk, enum arch arch)
{
	const struct sample *sample = walk->request->sample;
	struct scope scope = {.attr = walk->request->attr};
	struct list_items items = list_items(&sample->regs_user, user_registers_layout, &scope);
	struct user_registers saved;
	if (!list_next(&items, &saved) || !saved.abi)
		return stop(walk, UNWIND_COMPLETE);
	if (saved.abi & REGISTERS_32 && arch_word_size(arch) == 8)
		arch = arch == ARCH_X86_64  ? ARCH_I386
		       : arch == ARCH_ARM64 ? ARCH_ARM
					    : ARCH_UNKNOWN;
	walk->machine = unwind_machine(arch);
	if (!walk->machine)
		return stop(walk, UNWIND_UNSUPPORTED);
	load_registers(walk, &saved.values);
	return true;
}

// Set up the first frame. False if there is none.
static bool start(struct walk *walk, enum arch arch)
{
	const struct sample *sample = walk->request->sample;
	if (!load_machine(walk, arch))
		return false;
	uint64_t ip;
	if (!get_register(&walk->registers, walk->machine->ip, &ip) ||
	    !get_register(&walk->registers, walk->machine->stack_pointer, &walk->stack.address))
		return stop(walk, UNWIND_LOST);
	walk->stack.bytes = span_slice(sample->stack_user, 0, sample->stack_user_used);
	walk->stack.word_size = walk->machine->word_size;
	locate(walk, ip);
	return true;
}

struct pdata_error *unwinder_run(struct unwinder *unwinder, const struct unwind_request *request,
				 struct unwound_stack *ret)
{
	struct walk walk = {.request = request, .end = UNWIND_COMPLETE};
	size_t limit = request->max_depth ? MIN(request->max_depth, (unsigned)LIMIT_UNWOUND_FRAMES)
					  : LIMIT_UNWOUND_FRAMES;
	unwinder->frames.count = 0;
	for (bool has_frame = start(&walk, unwinder->arch); has_frame;) {
		TRY(vector_append(&unwinder->frames, walk.frame));
		if (unwinder->frames.count == limit)
			break;
		const struct unwind_row *row;
		TRY(find_row(unwinder, &walk.frame, &row));
		has_frame = row ? step_by_row(&walk, row) : step_by_frame_pointer(&walk);
	}
	*ret = (struct unwound_stack){unwinder->frames.items, unwinder->frames.count, walk.end};
	return NULL;
}

struct pdata_error *unwinder_find_linked_caller(struct unwinder *unwinder,
						const struct unwind_request *request,
						const struct unwound_frame *leaf,
						struct unwound_frame *ret)
{
	*ret = (struct unwound_frame){0};
	struct walk walk = {.request = request};
	uint64_t link;
	if (!load_machine(&walk, unwinder->arch) ||
	    !get_register(&walk.registers, walk.machine->return_register, &link))
		return NULL;
	const struct unwind_row *row;
	TRY(find_row(unwinder, leaf, &row));
	if (row && row->return_register == walk.machine->return_register &&
	    !rule_for(row, row->return_register) &&
	    enter_caller(&walk, link, row->flags & UNWIND_SIGNED_RETURN, true))
		*ret = walk.frame;
	return NULL;
}
