// Samples, and the sample_id that ends the kernel's other records.
#pragma once

#include "format/attr.h"

#define READ_MEMBER_FIELDS(F) \
	F(u64, value, COUNT) \
	F(u64, id, ID, .read_format = READ_ID) \
	F(u64, lost, COUNT, .read_format = READ_LOST)
DECLARE_LAYOUT(read_member, READ_MEMBER_FIELDS);

// One counter, or under READ_GROUP a list of them.
#define READ_VALUES_FIELDS(F) \
	F(u64, nr, COUNT, .read_format = READ_GROUP) \
	F(u64, value, COUNT, .when = reads_one) \
	F(u64, time_enabled, ID, .read_format = READ_TIME_ENABLED) \
	F(u64, time_running, ID, .read_format = READ_TIME_RUNNING) \
	F(u64, id, ID, .read_format = READ_ID, .when = reads_one) \
	F(u64, lost, COUNT, .read_format = READ_LOST, .when = reads_one) \
	F(list, values, ITEMS, .read_format = READ_GROUP, .count_of = member_count, \
	  .of = read_member_layout)
DECLARE_LAYOUT(read_values, READ_VALUES_FIELDS);

#define BRANCH_FIELDS(F) \
	F(u64, from, HEX) \
	F(u64, to, HEX) \
	F(u64, flags, HEX, .bits = branch_flag_bits, .bitfield = true)
DECLARE_LAYOUT(branch, BRANCH_FIELDS);

enum {
	BRANCH_SIZE = 3 * sizeof(uint64_t),
};

enum {
	REGISTERS_32 = 1 << 0,
	REGISTERS_64 = 1 << 1,
	REGISTERS_SIMD = 1 << 2,
};

// There is a value for each bit of the attr's mask, lowest first, unless abi is 0.
#define REGISTER_FIELDS(F, how_many) \
	F(u64, abi, COUNT) \
	F(list, values, ITEMS, .count_of = how_many, .of = item_hex_layout) \
	F(u64, nr_vectors, COUNT, .when = has_simd) \
	F(u64, vector_qwords, COUNT, .when = has_simd) \
	F(u64, nr_pred, COUNT, .when = has_simd) \
	F(u64, pred_qwords, COUNT, .when = has_simd) \
	F(list, simd, ITEMS, .when = has_simd, .count_of = simd_count, .of = item_hex_layout)
#define USER_REGISTER_FIELDS(F) REGISTER_FIELDS(F, user_register_count)
#define INTR_REGISTER_FIELDS(F) REGISTER_FIELDS(F, intr_register_count)
DECLARE_LAYOUT(user_registers, USER_REGISTER_FIELDS);
DECLARE_LAYOUT(intr_registers, INTR_REGISTER_FIELDS);

// Markers in a call chain: the addresses after one were taken in that context.
#define CONTEXT_HYPERVISOR ((uint64_t)-32)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640) // Followed by a cookie, not an address.
#define CONTEXT_GUEST ((uint64_t)-2048)
#define CONTEXT_GUEST_KERNEL ((uint64_t)-2176)
#define CONTEXT_GUEST_USER ((uint64_t)-2560)
#define CONTEXT_LOWEST ((uint64_t)-4095)

#define SAMPLE_FIELDS(F) \
	F(u64, identifier, ID, .sample_type = SAMPLE_IDENTIFIER) \
	F(u64, ip, HEX, .sample_type = SAMPLE_IP) \
	F(s32, pid, COUNT, .sample_type = SAMPLE_TID) \
	F(s32, tid, COUNT, .sample_type = SAMPLE_TID) \
	F(u64, time, ID, .sample_type = SAMPLE_TIME) \
	F(u64, addr, HEX, .sample_type = SAMPLE_ADDR) \
	F(u64, id, ID, .sample_type = SAMPLE_ID) \
	F(u64, stream_id, ID, .sample_type = SAMPLE_STREAM_ID) \
	F(s32, cpu, COUNT, .sample_type = SAMPLE_CPU) \
	F(u32, reserved, NONE, .sample_type = SAMPLE_CPU) \
	F(u64, period, COUNT, .sample_type = SAMPLE_PERIOD) \
	F(group, read, ITEMS, .sample_type = SAMPLE_READ, .of = read_values_layout) \
	F(list, callchain, ITEMS, .sample_type = SAMPLE_CALLCHAIN, .prefix = 8, \
	  .of = item_hex_layout) \
	F(bytes, raw, HEX, .sample_type = SAMPLE_RAW, .prefix = 4) \
	F(u64, branch_nr, COUNT, .sample_type = SAMPLE_BRANCH_STACK) \
	F(s64, branch_hw_index, COUNT, .sample_type = SAMPLE_BRANCH_STACK, .when = has_hw_index) \
	F(list, branches, ITEMS, .sample_type = SAMPLE_BRANCH_STACK, .count_of = branch_count, \
	  .of = branch_layout) \
	F(list, branch_counters, ITEMS, .sample_type = SAMPLE_BRANCH_STACK, \
	  .when = has_branch_counters, .count_of = branch_count, .of = item_hex_layout) \
	F(group, regs_user, ITEMS, .sample_type = SAMPLE_REGS_USER, .of = user_registers_layout) \
	F(bytes, stack_user, HEX, .sample_type = SAMPLE_STACK_USER, .prefix = 8) \
	F(u64, stack_user_used, COUNT, .sample_type = SAMPLE_STACK_USER, .when = has_stack) \
	F(u64, weight, COUNT, .sample_type = SAMPLE_WEIGHT) \
	F(u64, weight_struct, HEX, .sample_type = SAMPLE_WEIGHT_STRUCT, .when = has_no_weight, \
	  .bits = weight_bits) \
	F(u64, data_src, HEX, .sample_type = SAMPLE_DATA_SRC, .bits = data_source_bits) \
	F(u64, transaction, HEX, .sample_type = SAMPLE_TRANSACTION, .bits = transaction_bits) \
	F(group, regs_intr, ITEMS, .sample_type = SAMPLE_REGS_INTR, .of = intr_registers_layout) \
	F(u64, phys_addr, HEX, .sample_type = SAMPLE_PHYS_ADDR) \
	F(u64, cgroup, ID, .sample_type = SAMPLE_CGROUP) \
	F(u64, data_page_size, COUNT, .sample_type = SAMPLE_DATA_PAGE_SIZE) \
	F(u64, code_page_size, COUNT, .sample_type = SAMPLE_CODE_PAGE_SIZE) \
	F(bytes, aux, HEX, .sample_type = SAMPLE_AUX, .prefix = 8)
DECLARE_LAYOUT(sample, SAMPLE_FIELDS);

#define SAMPLE_ID_FIELDS(F) \
	F(s32, pid, COUNT, .sample_type = SAMPLE_TID) \
	F(s32, tid, COUNT, .sample_type = SAMPLE_TID) \
	F(u64, time, ID, .sample_type = SAMPLE_TIME) \
	F(u64, id, ID, .sample_type = SAMPLE_ID) \
	F(u64, stream_id, ID, .sample_type = SAMPLE_STREAM_ID) \
	F(s32, cpu, COUNT, .sample_type = SAMPLE_CPU) \
	F(u32, reserved, NONE, .sample_type = SAMPLE_CPU) \
	F(u64, identifier, ID, .sample_type = SAMPLE_IDENTIFIER)
DECLARE_LAYOUT(sample_id, SAMPLE_ID_FIELDS);

// An attr compiled for decoding: the leading fields have fixed offsets, and only the variable
// ones that the attr asks for are walked.
struct sample_plan {
	// Offsets from the start of the record; 0 for a field that is not sampled.
	uint8_t identifier, ip, pid, time, addr, id, stream_id, cpu, period;
	uint8_t fixed_size;
	bool callchain_next; // The call chain follows at once, and is not among the steps.
	bool has_usual_head; // An ip, a thread and a time, and no steps.
	// Newer perfs' offcpu-time event: the sample is taken in another thread, and its payload
	// holds the real thread, period, call chain and cgroup.
	bool is_off_cpu;
	uint8_t step_count;
	uint8_t branch_steps; // How many of the first steps are those of a branch stack.
	const struct field *steps[24];

	uint8_t trailer_size;
	uint8_t trailer_id; // How far before the end of a trailer its id starts, or 0.
};

void sample_plan_init(struct sample_plan *plan, const struct attr *attr);

// Decode only the ip, the thread, the time, the CPU, the period and the call chain, in this host's
// byte order, and leave the other fields as they are. False unless that is enough to tell that
// sample_decode() would succeed.
static inline bool sample_decode_head(const struct sample_plan *plan, struct span bytes,
				      struct sample *ret)
{
	const uint8_t *at = bytes.data;
	size_t size = plan->fixed_size + (plan->callchain_next ? sizeof(uint64_t) : 0);
	if (!plan->has_usual_head || bytes.size < size)
		return false;
	uint64_t depth = plan->callchain_next ? load_u64(at + plan->fixed_size, ORDER_HOST) : 0;
	if (depth > (bytes.size - size) / sizeof(uint64_t))
		return false;
	ret->callchain =
		(struct list){span_of(at + size, depth * sizeof(uint64_t)), depth, ORDER_HOST};
	ret->ip = load_u64(at + plan->ip, ORDER_HOST);
	ret->pid = (int32_t)load_u32(at + plan->pid, ORDER_HOST);
	ret->tid = (int32_t)load_u32(at + plan->pid + 4, ORDER_HOST);
	ret->time = load_u64(at + plan->time, ORDER_HOST);
	ret->cpu = plan->cpu ? (int32_t)load_u32(at + plan->cpu, ORDER_HOST) : 0;
	ret->period = plan->period ? load_u64(at + plan->period, ORDER_HOST) : 0;
	return true;
}

struct event;
struct record;
struct recording;

// Decode a SAMPLE record and find its event. Fields that the event does not sample are zero.
// An off-CPU sample gets the fields in its payload; record_decode() gives those that are stored.
// The error names the file and the offset. Any number of threads may call this.
MUST_USE struct pdata_error *sample_decode(const struct recording *recording,
					   const struct record *record, struct sample *ret,
					   const struct event **event);
