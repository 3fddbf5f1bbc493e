// The records that the kernel writes, samples apart.
#pragma once

#include "format/layout.h"

// For records and features that are only their header.
struct nothing {
	uint64_t absent;
};
layout_fn nothing_layout;

#define MMAP_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT) \
	F(u64, start, HEX) \
	F(u64, len, COUNT) \
	F(u64, pgoff, HEX) \
	F(cstr, filename, TEXT)
DECLARE_LAYOUT(mmap_record, MMAP_FIELDS);

#define MMAP2_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT) \
	F(u64, start, HEX) \
	F(u64, len, COUNT) \
	F(u64, pgoff, HEX) \
	F(u32, maj, COUNT, .when = has_inode) \
	F(u32, min, COUNT, .when = has_inode) \
	F(u64, ino, ID, .when = has_inode) \
	F(u64, ino_generation, ID, .when = has_inode) \
	F(u8, build_id_size, COUNT, .when = has_build_id) \
	F(bytes, reserved, NONE, .when = has_build_id, .count = 3) \
	F(bytes, build_id, HEX, .when = has_build_id, .count = 20) \
	F(u32, prot, HEX, .bits = protection_bits) \
	F(u32, flags, HEX) \
	F(cstr, filename, TEXT)
DECLARE_LAYOUT(mmap2_record, MMAP2_FIELDS);

#define LOST_FIELDS(F) \
	F(u64, id, ID) \
	F(u64, lost, COUNT)
DECLARE_LAYOUT(lost_record, LOST_FIELDS);

#define LOST_SAMPLES_FIELDS(F) F(u64, lost, COUNT)
DECLARE_LAYOUT(lost_samples_record, LOST_SAMPLES_FIELDS);

#define COMM_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT) \
	F(cstr, comm, TEXT)
DECLARE_LAYOUT(comm_record, COMM_FIELDS);

// FORK and EXIT.
#define TASK_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, ppid, COUNT) \
	F(s32, tid, COUNT) \
	F(s32, ptid, COUNT) \
	F(u64, time, ID, .optional = true)
DECLARE_LAYOUT(task_record, TASK_FIELDS);

#define THROTTLE_FIELDS(F) \
	F(u64, time, ID) \
	F(u64, id, ID) \
	F(u64, stream_id, ID)
DECLARE_LAYOUT(throttle_record, THROTTLE_FIELDS);

#define READ_RECORD_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT) \
	F(group, read, ITEMS, .of = read_values_layout)
DECLARE_LAYOUT(read_record, READ_RECORD_FIELDS);

enum {
	AUX_TRUNCATED = 1 << 0,
	AUX_OVERWRITE = 1 << 1,
	AUX_PARTIAL = 1 << 2,
	AUX_COLLISION = 1 << 3,
};

#define AUX_FIELDS(F) \
	F(u64, aux_offset, HEX) \
	F(u64, aux_size, COUNT) \
	F(u64, flags, HEX, .bits = aux_flag_bits)
DECLARE_LAYOUT(aux_record, AUX_FIELDS);

#define ITRACE_START_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT)
DECLARE_LAYOUT(itrace_start_record, ITRACE_START_FIELDS);

#define AUX_HW_ID_FIELDS(F) F(u64, hw_id, HEX)
DECLARE_LAYOUT(aux_hw_id_record, AUX_HW_ID_FIELDS);

#define SWITCH_FIELDS(F) \
	F(s32, next_prev_pid, COUNT) \
	F(s32, next_prev_tid, COUNT)
DECLARE_LAYOUT(switch_record, SWITCH_FIELDS);

#define NAMESPACE_FIELDS(F) \
	F(u64, dev, HEX) \
	F(u64, inode, ID)
DECLARE_LAYOUT(namespace_link, NAMESPACE_FIELDS);

#define NAMESPACES_FIELDS(F) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT) \
	F(list, namespaces, ITEMS, .prefix = 8, .of = namespace_link_layout)
DECLARE_LAYOUT(namespaces_record, NAMESPACES_FIELDS);

enum {
	KSYMBOL_TYPE_BPF = 1,
	KSYMBOL_TYPE_OUT_OF_LINE = 2,
	KSYMBOL_UNREGISTER = 1 << 0, // In flags.
};

#define KSYMBOL_FIELDS(F) \
	F(u64, addr, HEX) \
	F(u32, len, COUNT) \
	F(u16, ksym_type, COUNT) \
	F(u16, flags, HEX, .bits = ksymbol_flag_bits) \
	F(cstr, name, TEXT)
DECLARE_LAYOUT(ksymbol_record, KSYMBOL_FIELDS);

enum {
	BPF_EVENT_LOAD = 1,
	BPF_EVENT_UNLOAD = 2,
};

#define BPF_EVENT_FIELDS(F) \
	F(u16, subtype, COUNT) \
	F(u16, flags, HEX) \
	F(u32, id, ID) \
	F(bytes, tag, HEX, .count = 8)
DECLARE_LAYOUT(bpf_event_record, BPF_EVENT_FIELDS);

#define CGROUP_FIELDS(F) \
	F(u64, id, ID) \
	F(cstr, path, TEXT)
DECLARE_LAYOUT(cgroup_record, CGROUP_FIELDS);

#define TEXT_POKE_FIELDS(F) \
	F(u64, addr, HEX) \
	F(u16, old_len, COUNT) \
	F(u16, new_len, COUNT) \
	F(bytes, old_bytes, HEX, .count_of = old_length) \
	F(bytes, new_bytes, HEX, .count_of = new_length)
DECLARE_LAYOUT(text_poke_record, TEXT_POKE_FIELDS);

#define DEFERRED_FIELDS(F) \
	F(u64, cookie, ID) \
	F(list, callchain, ITEMS, .prefix = 8, .of = item_hex_layout)
DECLARE_LAYOUT(deferred_record, DEFERRED_FIELDS);
