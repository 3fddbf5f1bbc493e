#include <inttypes.h>

#include "format/recording.h"

// clang-format off
static const struct bit_range branch_flag_bits[] = {
	{"mispred", 1}, {"predicted", 1}, {"in_tx", 1}, {"abort", 1}, {"cycles", 16}, {"type", 4},
	{"spec", 2}, {"new_type", 4}, {"priv", 3}, {0},
};

static const struct bit_range weight_bits[] = {{"var1", 32}, {"var2", 16}, {"var3", 16}, {0}};

static const struct bit_range data_source_bits[] = {
	{"op", 5}, {"lvl", 14}, {"snoop", 5}, {"lock", 2}, {"dtlb", 7}, {"lvl_num", 4},
	{"remote", 1}, {"snoopx", 2}, {"blk", 3}, {"hops", 3}, {"region", 5}, {0},
};

static const struct bit_range transaction_bits[] = {
	{"ELISION", 1}, {"TRANSACTION", 1}, {"SYNC", 1}, {"ASYNC", 1}, {"RETRY", 1},
	{"CONFLICT", 1}, {"CAPACITY_WRITE", 1}, {"CAPACITY_READ", 1}, {NULL, 24},
	{"abort_code", 32}, {0},
};
// clang-format on

static uint64_t register_count(uint64_t abi, uint64_t mask)
{
	return abi ? __builtin_popcountll(mask) : 0;
}

// Both kinds of register dump have the same members, so these two serve both.
static uint64_t simd_count(const struct scope *scope, const void *value)
{
	struct user_registers self;
	memcpy(&self, value, sizeof(self));
	if ((self.nr_vectors | self.vector_qwords | self.nr_pred | self.pred_qwords) > UINT16_MAX)
		return UINT64_MAX;
	return self.nr_vectors * self.vector_qwords + self.nr_pred * self.pred_qwords;
}

static bool has_simd(const struct scope *scope, const void *value)
{
	const char *abi = (const char *)value + offsetof(struct user_registers, abi);
	return load_u64(abi, ORDER_HOST) & REGISTERS_SIMD;
}

DEFINE_COUNT(user_register_count, user_registers,
	     register_count(self->abi, scope->attr->sample_regs_user))
DEFINE_COUNT(intr_register_count, intr_registers,
	     register_count(self->abi, scope->attr->sample_regs_intr))
DEFINE_WHEN(reads_one, read_values, !(scope->attr && (scope->attr->read_format & READ_GROUP)))
DEFINE_COUNT(member_count, read_values, self->nr)
DEFINE_WHEN(has_hw_index, sample, (scope->attr->branch_sample_type & BRANCH_HW_INDEX))
DEFINE_WHEN(has_branch_counters, sample, scope->branch_counters)
DEFINE_COUNT(branch_count, sample, self->branch_nr)
DEFINE_WHEN(has_stack, sample, self->stack_user.size)
DEFINE_WHEN(has_no_weight, sample, !(scope->attr->sample_type & SAMPLE_WEIGHT))

DEFINE_LAYOUT(read_member, READ_MEMBER_FIELDS)
DEFINE_LAYOUT(read_values, READ_VALUES_FIELDS)
DEFINE_LAYOUT(branch, BRANCH_FIELDS)
DEFINE_LAYOUT(user_registers, USER_REGISTER_FIELDS)
DEFINE_LAYOUT(intr_registers, INTR_REGISTER_FIELDS)
DEFINE_LAYOUT(sample, SAMPLE_FIELDS)
DEFINE_LAYOUT(sample_id, SAMPLE_ID_FIELDS)

static void plan_trailer(struct sample_plan *plan, const struct attr *attr)
{
	const struct layout *layout = sample_id_layout();
	size_t id_at = SIZE_MAX;
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];
		if (!(attr->sample_type & field->sample_type))
			continue;
		if (field->sample_type & (SAMPLE_ID | SAMPLE_IDENTIFIER))
			id_at = plan->trailer_size;
		plan->trailer_size += field_width(field);
	}
	plan->trailer_id = id_at == SIZE_MAX ? 0 : plan->trailer_size - id_at;
}

// Where the plan keeps the offset of a field that has a fixed one.
static uint8_t *offset_in_plan(struct sample_plan *plan, const struct field *field)
{
	switch (field->sample_type) {
	case SAMPLE_IDENTIFIER:
		return &plan->identifier;
	case SAMPLE_IP:
		return &plan->ip;
	case SAMPLE_TID:
		return &plan->pid;
	case SAMPLE_TIME:
		return &plan->time;
	case SAMPLE_ADDR:
		return &plan->addr;
	case SAMPLE_ID:
		return &plan->id;
	case SAMPLE_STREAM_ID:
		return &plan->stream_id;
	case SAMPLE_CPU:
		return &plan->cpu;
	case SAMPLE_PERIOD:
		return &plan->period;
	default:
		return NULL;
	}
}

void sample_plan_init(struct sample_plan *plan, const struct attr *attr)
{
	*plan = (struct sample_plan){.fixed_size = RECORD_HEADER_SIZE};
	const struct layout *layout = sample_layout();
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];
		if (!(attr->sample_type & field->sample_type))
			continue;
		uint8_t *offset = offset_in_plan(plan, field);
		if (offset) {
			*offset = *offset ? *offset : plan->fixed_size;
			plan->fixed_size += field_width(field);
		} else if (field->sample_type == SAMPLE_CALLCHAIN && !plan->step_count) {
			plan->callchain_next = true;
		} else {
			plan->branch_steps += field->sample_type == SAMPLE_BRANCH_STACK &&
					      plan->branch_steps == plan->step_count;
			plan->steps[plan->step_count++] = field;
		}
	}
	plan->has_usual_head = plan->ip && plan->pid && plan->time && !plan->step_count &&
			       attr->sample_type <= SAMPLE_KNOWN;
	if (attr->flags & ATTR_SAMPLE_ID_ALL)
		plan_trailer(plan, attr);
}

// Inlined once for each byte order, so that no load has to ask.
__attribute__((always_inline)) static inline bool
run_plan(const struct event *event, struct span bytes, enum byte_order order, struct sample *ret)
{
	const struct sample_plan *plan = &event->plan;
	struct cursor c = cursor_over(bytes, order);
	const uint8_t *at = cursor_take(&c, plan->fixed_size, 1);
	if (!at)
		return false;

		// In pieces this compiles to vector stores; whole, to a slow-starting `rep stos`.
#pragma GCC unroll 16
	for (size_t i = 0; i < sizeof(*ret); i += 64)
		memset((char *)ret + i, 0, MIN(64, sizeof(*ret) - i));

#define LOAD(bits, member, offset) \
	ret->member = plan->offset ? load_u##bits(at + plan->offset, order) : 0
	LOAD(64, identifier, identifier);
	LOAD(64, ip, ip);
	LOAD(32, pid, pid);
	LOAD(64, time, time);
	LOAD(64, addr, addr);
	LOAD(64, id, id);
	LOAD(64, stream_id, stream_id);
	LOAD(32, cpu, cpu);
	LOAD(64, period, period);
#undef LOAD
	ret->tid = plan->pid ? load_u32(at + plan->pid + 4, order) : 0;

	if (plan->callchain_next) {
		uint64_t depth = cursor_u64(&c);
		const uint8_t *words = cursor_take(&c, depth, sizeof(uint64_t));
		if (!words)
			return false;
		ret->callchain = (struct list){span_of(words, depth * 8), depth, order};
	}
	unsigned step = 0;
	if (plan->branch_steps && !event->scope.branch_counters) {
		ret->branch_nr = cursor_u64(&c);
		ret->branch_hw_index =
			has_hw_index(&event->scope, ret) ? (int64_t)cursor_u64(&c) : 0;
		const uint8_t *entries = cursor_take(&c, ret->branch_nr, BRANCH_SIZE);
		if (!entries)
			return false;
		ret->branches = (struct list){span_of(entries, ret->branch_nr * BRANCH_SIZE),
					      ret->branch_nr, order};
		step = plan->branch_steps;
	}
	for (; step < plan->step_count; step++)
		if (!field_decode(plan->steps[step], &event->scope, &c, ret))
			return false;
	return true;
}

static bool take_off_cpu_payload(enum byte_order order, struct sample *sample)
{
	struct cursor c = cursor_over(sample->raw, order);
	sample->pid = (int32_t)cursor_u32(&c);
	sample->tid = (int32_t)cursor_u32(&c);
	sample->period = cursor_u64(&c);
	uint64_t depth = cursor_u64(&c);
	const uint8_t *words = cursor_take(&c, depth, sizeof(uint64_t));
	sample->cgroup = cursor_u64(&c);
	if (!words || c.overrun)
		return false;
	sample->callchain = (struct list){span_of(words, depth * 8), depth, order};
	sample->ip = depth > 1 ? list_u64(&sample->callchain, 1) : 0; // After the marker.
	return true;
}

static struct pdata_error *decode_off_cpu(const struct recording *recording,
					  const struct record *record, struct sample *ret)
{
	if (take_off_cpu_payload(recording->order, ret))
		return NULL;
	return error_new(ERROR_FORMAT,
			 "%s: offset %#" PRIx64 ": the payload of an off-CPU sample is cut short",
			 recording->name, record->offset);
}

struct pdata_error *sample_decode(const struct recording *recording, const struct record *record,
				  struct sample *ret, const struct event **event)
{
	const struct event *found = *event = record_event(recording, record);
	if (likely(found && found->attr.sample_type <= SAMPLE_KNOWN) &&
	    likely(recording->order == ORDER_LITTLE
			   ? run_plan(found, record->bytes, ORDER_LITTLE, ret)
			   : run_plan(found, record->bytes, ORDER_BIG, ret)))
		return unlikely(found->plan.is_off_cpu) ? decode_off_cpu(recording, record, ret)
							: NULL;
	// The general decoder says what is wrong.
	return record_decode(recording, record, ret, NULL);
}
