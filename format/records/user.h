// The records that perf itself writes.
#pragma once

#include "format/attr.h"

#define ATTR_RECORD_FIELDS(F) \
	F(group, attr, ITEMS, .size_at = 4, .of = attr_layout) \
	F(list, ids, ITEMS, .of = item_id_layout)
DECLARE_LAYOUT(attr_record, ATTR_RECORD_FIELDS);

// Obsolete. pdata's chunks use this type too; see format/sections/chunk.h.
#define EVENT_TYPE_FIELDS(F) \
	F(u64, config, HEX) \
	F(chars, name, TEXT)
DECLARE_LAYOUT(event_type_record, EVENT_TYPE_FIELDS);

// `size` bytes follow the record; old simpleperf has them inside it.
#define TRACING_DATA_RECORD_FIELDS(F) \
	F(u32, size, COUNT) \
	F(bytes, data, HEX)
DECLARE_LAYOUT(tracing_data_record, TRACING_DATA_RECORD_FIELDS);

// build_id_size counts only under MISC_BUILD_ID_SIZE.
#define BUILD_ID_FIELDS(F, ...) \
	F(s32, pid, COUNT) \
	F(bytes, build_id, HEX, .count = 20) \
	F(u8, build_id_size, COUNT) \
	F(bytes, reserved, NONE, .count = 3) \
	F(__VA_ARGS__)
#define BUILD_ID_RECORD_FIELDS(F) BUILD_ID_FIELDS(F, cstr, filename, TEXT)
DECLARE_LAYOUT(build_id_record, BUILD_ID_RECORD_FIELDS);

#define ID_INDEX_ENTRY_FIELDS(F) \
	F(u64, id, ID) \
	F(u64, idx, COUNT) \
	F(s64, cpu, COUNT) \
	F(s64, tid, COUNT)
DECLARE_LAYOUT(id_index_entry, ID_INDEX_ENTRY_FIELDS);

#define ID_INDEX_GUEST_FIELDS(F) \
	F(s64, machine_pid, COUNT) \
	F(s64, vcpu, COUNT)
DECLARE_LAYOUT(id_index_guest, ID_INDEX_GUEST_FIELDS);

#define ID_INDEX_FIELDS(F) \
	F(list, entries, ITEMS, .prefix = 8, .of = id_index_entry_layout) \
	F(list, guests, ITEMS, .optional = true, .of = id_index_guest_layout)
DECLARE_LAYOUT(id_index_record, ID_INDEX_FIELDS);

enum {
	AUXTRACE_INTEL_PT = 1,
	AUXTRACE_CS_ETM = 3,
	AUXTRACE_ARM_SPE = 4,
};

#define AUXTRACE_INFO_FIELDS(F) \
	F(u32, subtype, COUNT) \
	F(u32, reserved, NONE) \
	F(list, priv, ITEMS, .of = item_hex_layout)
DECLARE_LAYOUT(auxtrace_info_record, AUXTRACE_INFO_FIELDS);

// `size` bytes of trace follow the record.
#define AUXTRACE_FIELDS(F) \
	F(u64, size, COUNT) \
	F(u64, aux_offset, HEX) \
	F(u64, reference, HEX) \
	F(u32, idx, COUNT) \
	F(s32, tid, COUNT) \
	F(s32, cpu, COUNT) \
	F(u32, reserved, NONE)
DECLARE_LAYOUT(auxtrace_record, AUXTRACE_FIELDS);

#define AUXTRACE_ERROR_FIELDS(F) \
	F(u32, subtype, COUNT) \
	F(u32, code, COUNT) \
	F(s32, cpu, COUNT) \
	F(s32, pid, COUNT) \
	F(s32, tid, COUNT) \
	F(u32, fmt, COUNT, .is_version = true) \
	F(u64, ip, HEX) \
	F(u64, time, ID, .when = error_has_time) \
	F(cstr, message, TEXT, .when = error_has_no_guest) \
	F(chars, guest_message, TEXT, .when = error_has_guest, .count = 64) \
	F(s32, machine_pid, COUNT, .when = error_has_guest) \
	F(s32, vcpu, COUNT, .when = error_has_guest)
DECLARE_LAYOUT(auxtrace_error_record, AUXTRACE_ERROR_FIELDS);

#define THREAD_MAP_ENTRY_FIELDS(F) \
	F(s64, pid, COUNT) \
	F(chars, comm, TEXT, .count = 16)
DECLARE_LAYOUT(thread_map_entry, THREAD_MAP_ENTRY_FIELDS);

#define THREAD_MAP_FIELDS(F) F(list, threads, ITEMS, .prefix = 8, .of = thread_map_entry_layout)
DECLARE_LAYOUT(thread_map_record, THREAD_MAP_FIELDS);

enum {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE,
};

#define CPU_MAP_FIELDS(F) \
	F(u16, subtype, COUNT) \
	F(list, cpus, ITEMS, .when = is_cpu_list, .prefix = 2, .of = item_u16_layout) \
	F(u16, mask_words, COUNT, .when = is_cpu_mask) \
	F(u16, word_size, COUNT, .when = is_cpu_mask) \
	F(list, mask32, ITEMS, .when = is_narrow_mask, .count_of = mask_word_count, \
	  .of = item_hex32_layout) \
	F(u32, mask_padding, NONE, .when = is_wide_mask) \
	F(list, mask64, ITEMS, .when = is_wide_mask, .count_of = mask_word_count, \
	  .of = item_hex_layout) \
	F(u8, any_cpu, COUNT, .when = is_cpu_range) \
	F(u8, range_padding, NONE, .when = is_cpu_range) \
	F(u16, first_cpu, COUNT, .when = is_cpu_range) \
	F(u16, last_cpu, COUNT, .when = is_cpu_range)
DECLARE_LAYOUT(cpu_map, CPU_MAP_FIELDS);

#define STAT_TERM_FIELDS(F) \
	F(u64, tag, COUNT) \
	F(u64, value, COUNT)
DECLARE_LAYOUT(stat_term, STAT_TERM_FIELDS);

#define STAT_CONFIG_FIELDS(F) F(list, terms, ITEMS, .prefix = 8, .of = stat_term_layout)
DECLARE_LAYOUT(stat_config_record, STAT_CONFIG_FIELDS);

#define STAT_FIELDS(F) \
	F(u64, id, ID) \
	F(s32, cpu, COUNT) \
	F(s32, thread, COUNT) \
	F(u64, value, COUNT) \
	F(u64, time_enabled, ID) \
	F(u64, time_running, ID)
DECLARE_LAYOUT(stat_record, STAT_FIELDS);

#define STAT_ROUND_FIELDS(F) \
	F(u64, subtype, COUNT) \
	F(u64, time, ID)
DECLARE_LAYOUT(stat_round_record, STAT_ROUND_FIELDS);

enum {
	EVENT_UPDATE_UNIT,
	EVENT_UPDATE_SCALE,
	EVENT_UPDATE_NAME,
	EVENT_UPDATE_CPUS,
};

#define EVENT_UPDATE_FIELDS(F) \
	F(u64, subtype, COUNT) \
	F(u64, id, ID) \
	F(cstr, unit, TEXT, .when = updates_unit) \
	F(u64, scale, FLOAT, .when = updates_scale) \
	F(cstr, name, TEXT, .when = updates_name) \
	F(group, cpus, ITEMS, .when = updates_cpus, .of = cpu_map_layout)
DECLARE_LAYOUT(event_update_record, EVENT_UPDATE_FIELDS);

#define TIME_CONV_FIELDS(F) \
	F(u64, time_shift, COUNT) \
	F(u64, time_mult, COUNT) \
	F(u64, time_zero, ID) \
	F(u64, time_cycles, ID, .optional = true) \
	F(u64, time_mask, HEX, .optional = true) \
	F(u8, cap_user_time_zero, COUNT, .optional = true) \
	F(u8, cap_user_time_short, COUNT, .optional = true) \
	F(bytes, reserved, NONE, .optional = true, .count = 6)
DECLARE_LAYOUT(time_conv_record, TIME_CONV_FIELDS);

#define FEATURE_RECORD_FIELDS(F) \
	F(u64, feature, COUNT) \
	F(bytes, data, HEX)
DECLARE_LAYOUT(feature_record, FEATURE_RECORD_FIELDS);

#define COMPRESSED_FIELDS(F) F(bytes, data, NONE)
DECLARE_LAYOUT(compressed_record, COMPRESSED_FIELDS);

// `data` ends in padding, which data_size leaves out.
#define COMPRESSED2_FIELDS(F) \
	F(u64, data_size, COUNT) \
	F(bytes, data, NONE)
DECLARE_LAYOUT(compressed2_record, COMPRESSED2_FIELDS);

#define BPF_METADATA_ENTRY_FIELDS(F) \
	F(chars, key, TEXT, .count = 64) \
	F(chars, value, TEXT, .count = 256)
DECLARE_LAYOUT(bpf_metadata_entry, BPF_METADATA_ENTRY_FIELDS);

#define BPF_METADATA_FIELDS(F) \
	F(chars, prog_name, TEXT, .count = 512) \
	F(list, entries, ITEMS, .prefix = 8, .of = bpf_metadata_entry_layout)
DECLARE_LAYOUT(bpf_metadata_record, BPF_METADATA_FIELDS);

#define SCHEDSTAT_CPU_FIELDS(F) \
	F(u64, time, ID) \
	F(s32, cpu, COUNT) \
	F(u16, version, COUNT) \
	F(u16, reserved, NONE) \
	F(u32, yld_count, COUNT) \
	F(u32, array_exp, COUNT) \
	F(u32, sched_count, COUNT) \
	F(u32, sched_goidle, COUNT) \
	F(u32, ttwu_count, COUNT) \
	F(u32, ttwu_local, COUNT) \
	F(u64, rq_cpu_time, ID) \
	F(u64, run_delay, ID) \
	F(u64, pcount, COUNT)
DECLARE_LAYOUT(schedstat_cpu_record, SCHEDSTAT_CPU_FIELDS);

#define LOAD_BALANCE_FIELDS(F) \
	F(u32, count, COUNT) \
	F(u32, balanced, COUNT) \
	F(u32, failed, COUNT) \
	F(u32, imbalance, COUNT, .when = before_version_17) \
	F(u32, imbalance_load, COUNT, .when = from_version_17) \
	F(u32, imbalance_util, COUNT, .when = from_version_17) \
	F(u32, imbalance_task, COUNT, .when = from_version_17) \
	F(u32, imbalance_misfit, COUNT, .when = from_version_17) \
	F(u32, gained, COUNT) \
	F(u32, hot_gained, COUNT) \
	F(u32, nobusyq, COUNT) \
	F(u32, nobusyg, COUNT)
DECLARE_LAYOUT(load_balance, LOAD_BALANCE_FIELDS);

// Version 15 has the idle counters before the busy ones.
#define SCHEDSTAT_DOMAIN_FIELDS(F) \
	F(u64, time, ID) \
	F(s32, cpu, COUNT) \
	F(u16, version, COUNT, .is_version = true) \
	F(u16, domain, COUNT) \
	F(group, idle_v15, ITEMS, .when = before_version_16, .of = load_balance_layout) \
	F(group, busy, ITEMS, .of = load_balance_layout) \
	F(group, idle, ITEMS, .when = from_version_16, .of = load_balance_layout) \
	F(group, newidle, ITEMS, .of = load_balance_layout) \
	F(u32, alb_count, COUNT) \
	F(u32, alb_failed, COUNT) \
	F(u32, alb_pushed, COUNT) \
	F(u32, sbe_count, COUNT) \
	F(u32, sbe_balanced, COUNT) \
	F(u32, sbe_pushed, COUNT) \
	F(u32, sbf_count, COUNT) \
	F(u32, sbf_balanced, COUNT) \
	F(u32, sbf_pushed, COUNT) \
	F(u32, ttwu_wake_remote, COUNT) \
	F(u32, ttwu_move_affine, COUNT) \
	F(u32, ttwu_move_balance, COUNT)
DECLARE_LAYOUT(schedstat_domain_record, SCHEDSTAT_DOMAIN_FIELDS);
