// perf_event_attr: what an event counts and what its samples hold. Defined here, not taken from
// the build host's kernel headers, so that those do not limit what can be read.
#pragma once

#include "format/layout.h"

enum attr_type {
	ATTR_TYPE_HARDWARE,
	ATTR_TYPE_SOFTWARE,
	ATTR_TYPE_TRACEPOINT,
	ATTR_TYPE_HW_CACHE,
	ATTR_TYPE_RAW,
	ATTR_TYPE_BREAKPOINT, // Higher numbers are dynamic; see the PMU_MAPPINGS feature.
};

enum {
	HARDWARE_CYCLES = 0,
	SOFTWARE_CPU_CLOCK = 0,
	SOFTWARE_TASK_CLOCK = 1,
	SOFTWARE_DUMMY = 9,
	SOFTWARE_BPF_OUTPUT = 10,
};

enum {
	ATTR_SIZE_SMALLEST = 64,
	ATTR_SIZE_PORTABLE = 128, // The most that perf 6.1 accepts in a file.
};

// attr.sample_type
enum {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_REGS_USER = 1 << 12,
	SAMPLE_STACK_USER = 1 << 13,
	SAMPLE_WEIGHT = 1 << 14,
	SAMPLE_DATA_SRC = 1 << 15,
	SAMPLE_IDENTIFIER = 1 << 16,
	SAMPLE_TRANSACTION = 1 << 17,
	SAMPLE_REGS_INTR = 1 << 18,
	SAMPLE_PHYS_ADDR = 1 << 19,
	SAMPLE_AUX = 1 << 20,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_DATA_PAGE_SIZE = 1 << 22,
	SAMPLE_CODE_PAGE_SIZE = 1 << 23,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
	SAMPLE_KNOWN = (1 << 25) - 1,
};

// attr.read_format
enum {
	READ_TIME_ENABLED = 1 << 0,
	READ_TIME_RUNNING = 1 << 1,
	READ_ID = 1 << 2,
	READ_GROUP = 1 << 3,
	READ_LOST = 1 << 4,
};

// The bits of attr.branch_sample_type that change a sample's layout or meaning.
enum {
	BRANCH_CALL_STACK = 1 << 11,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

// attr.flags
#define ATTR_DISABLED BIT(0)
#define ATTR_INHERIT BIT(1)
#define ATTR_PINNED BIT(2)
#define ATTR_EXCLUSIVE BIT(3)
#define ATTR_EXCLUDE_USER BIT(4)
#define ATTR_EXCLUDE_KERNEL BIT(5)
#define ATTR_EXCLUDE_HV BIT(6)
#define ATTR_EXCLUDE_IDLE BIT(7)
#define ATTR_MMAP BIT(8)
#define ATTR_COMM BIT(9)
#define ATTR_FREQ BIT(10)
#define ATTR_INHERIT_STAT BIT(11)
#define ATTR_ENABLE_ON_EXEC BIT(12)
#define ATTR_TASK BIT(13)
#define ATTR_WATERMARK BIT(14)
#define ATTR_PRECISE_SHIFT 15
#define ATTR_PRECISE_MASK (UINT64_C(3) << ATTR_PRECISE_SHIFT)
#define ATTR_MMAP_DATA BIT(17)
#define ATTR_SAMPLE_ID_ALL BIT(18)
#define ATTR_EXCLUDE_HOST BIT(19)
#define ATTR_EXCLUDE_GUEST BIT(20)
#define ATTR_EXCLUDE_CALLCHAIN_KERNEL BIT(21)
#define ATTR_EXCLUDE_CALLCHAIN_USER BIT(22)
#define ATTR_MMAP2 BIT(23)
#define ATTR_COMM_EXEC BIT(24)
#define ATTR_USE_CLOCKID BIT(25)
#define ATTR_CONTEXT_SWITCH BIT(26)
#define ATTR_WRITE_BACKWARD BIT(27)
#define ATTR_NAMESPACES BIT(28)
#define ATTR_KSYMBOL BIT(29)
#define ATTR_BPF_EVENT BIT(30)
#define ATTR_AUX_OUTPUT BIT(31)
#define ATTR_CGROUP BIT(32)
#define ATTR_TEXT_POKE BIT(33)
#define ATTR_BUILD_ID BIT(34)
#define ATTR_DEFER_CALLCHAIN BIT(38)
#define ATTR_DEFER_OUTPUT BIT(39)

// sample_period is a frequency under ATTR_FREQ, and wakeup_events a byte count under
// ATTR_WATERMARK. config1 and config2 also serve as a breakpoint's address and length.
#define ATTR_FIELDS(F) \
	F(u32, type, COUNT) \
	F(u32, size, COUNT) \
	F(u64, config, HEX) \
	F(u64, sample_period, COUNT) \
	F(u64, sample_type, HEX, .bits = sample_type_bits) \
	F(u64, read_format, HEX, .bits = read_format_bits) \
	F(u64, flags, HEX, .bits = attr_flag_bits, .bitfield = true) \
	F(u32, wakeup_events, COUNT) \
	F(u32, bp_type, COUNT) \
	F(u64, config1, HEX) \
	F(u64, config2, HEX, .optional = true) \
	F(u64, branch_sample_type, HEX, .optional = true, .bits = branch_sample_type_bits) \
	F(u64, sample_regs_user, HEX, .optional = true) \
	F(u32, sample_stack_user, COUNT, .optional = true) \
	F(s32, clockid, COUNT, .optional = true) \
	F(u64, sample_regs_intr, HEX, .optional = true) \
	F(u32, aux_watermark, COUNT, .optional = true) \
	F(u16, sample_max_stack, COUNT, .optional = true) \
	F(u16, reserved, NONE, .optional = true) \
	F(u32, aux_sample_size, COUNT, .optional = true) \
	F(u32, aux_action, HEX, .optional = true, .bits = aux_action_bits, .bitfield = true) \
	F(u64, sig_data, HEX, .optional = true) \
	F(u64, config3, HEX, .optional = true) \
	F(u64, config4, HEX, .optional = true) \
	F(u16, simd_regs_enabled, COUNT, .optional = true) \
	F(u16, pred_reg_qwords, COUNT, .optional = true) \
	F(u16, vec_reg_qwords, COUNT, .optional = true) \
	F(u16, simd_reserved, NONE, .optional = true) \
	F(u32, pred_reg_intr, HEX, .optional = true) \
	F(u32, pred_reg_user, HEX, .optional = true) \
	F(u64, vec_reg_intr, HEX, .optional = true) \
	F(u64, vec_reg_user, HEX, .optional = true)
DECLARE_LAYOUT(attr, ATTR_FIELDS);

// The smallest attr size, from ATTR_SIZE_PORTABLE up, that holds every non-zero field.
uint32_t attr_size_needed(const struct attr *attr);

// Append exactly `size` bytes, with that as the size field. In the host's byte order, this is
// what perf_event_open takes.
void attr_encode(const struct attr *attr, uint32_t size, struct buffer *out);
