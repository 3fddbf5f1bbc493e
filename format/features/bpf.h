// perf's features for BPF programs and their BTF.
#pragma once

#include "format/layout.h"

enum {
	BPF_INFO_SIZE = 232, // perf refuses a longer one.
};

// The kernel's struct bpf_prog_info. In a file its pointers are offsets into the program's data.
#define BPF_INFO_FIELDS(F) \
	F(u32, type, COUNT) \
	F(u32, id, ID) \
	F(bytes, tag, HEX, .count = 8) \
	F(u32, jited_prog_len, COUNT) \
	F(u32, xlated_prog_len, COUNT) \
	F(u64, jited_prog_insns, HEX) \
	F(u64, xlated_prog_insns, HEX) \
	F(u64, load_time, ID) \
	F(u32, created_by_uid, COUNT) \
	F(u32, nr_map_ids, COUNT) \
	F(u64, map_ids, HEX) \
	F(chars, name, TEXT, .count = 16) \
	F(u32, ifindex, COUNT) \
	F(u32, flags, HEX, .bits = program_flag_bits, .bitfield = true) \
	F(u64, netns_dev, HEX) \
	F(u64, netns_ino, ID) \
	F(u32, nr_jited_ksyms, COUNT) \
	F(u32, nr_jited_func_lens, COUNT) \
	F(u64, jited_ksyms, HEX) \
	F(u64, jited_func_lens, HEX) \
	F(u32, btf_id, ID) \
	F(u32, func_info_rec_size, COUNT) \
	F(u64, func_info, HEX) \
	F(u32, nr_func_info, COUNT) \
	F(u32, nr_line_info, COUNT) \
	F(u64, line_info, HEX) \
	F(u64, jited_line_info, HEX) \
	F(u32, nr_jited_line_info, COUNT) \
	F(u32, line_info_rec_size, COUNT) \
	F(u32, jited_line_info_rec_size, COUNT) \
	F(u32, nr_prog_tags, COUNT) \
	F(u64, prog_tags, HEX) \
	F(u64, run_time_ns, ID, .optional = true) \
	F(u64, run_cnt, COUNT, .optional = true) \
	F(u64, recursion_misses, COUNT, .optional = true) \
	F(u32, verified_insns, COUNT, .optional = true) \
	F(u32, attach_btf_obj_id, ID, .optional = true) \
	F(u32, attach_btf_id, ID, .optional = true) \
	F(u32, reserved, NONE, .optional = true)
DECLARE_LAYOUT(bpf_info, BPF_INFO_FIELDS);

// The bits of `arrays`.
enum bpf_array {
	BPF_ARRAY_JITED_CODE, // Of all the functions, end to end.
	BPF_ARRAY_XLATED_CODE,
	BPF_ARRAY_MAP_IDS,
	BPF_ARRAY_FUNCTION_ADDRESSES,
	BPF_ARRAY_FUNCTION_LENGTHS,
	BPF_ARRAY_FUNCTION_INFO,
	BPF_ARRAY_LINE_INFO,
	BPF_ARRAY_LINE_ADDRESSES,
	BPF_ARRAY_TAGS,
	BPF_ARRAYS,
};

#define BPF_ENTRY_FIELDS(F) \
	F(u32, info_len, COUNT) \
	F(u32, data_len, COUNT) \
	F(u64, arrays, HEX) \
	F(group, info, ITEMS, .count_of = info_length, .of = bpf_info_layout) \
	F(bytes, data, NONE, .count_of = data_length)
DECLARE_LAYOUT(bpf_entry, BPF_ENTRY_FIELDS);

#define BPF_PROGRAMS_FIELDS(F) F(list, programs, ITEMS, .prefix = 4, .of = bpf_entry_layout)
DECLARE_LAYOUT(bpf_programs_feature, BPF_PROGRAMS_FIELDS);

// An entry with its arrays found. An array that is absent or out of bounds is empty; the size of
// an item is bytes.size / count.
struct bpf_contents {
	struct bpf_info info;
	struct list arrays[BPF_ARRAYS];
};

void bpf_entry_contents(const struct bpf_entry *entry, struct bpf_contents *ret);

// The reverse: append an entry whose counts, sizes and offsets are those of the arrays, which
// must be in the buffer's byte order.
void bpf_entry_put(struct buffer *out, const struct bpf_contents *contents);

// A BPF function's own name, without the kernel's "bpf_prog_<tag>_". Any other name stays whole.
const char *bpf_bare_name(const char *name);

#define BTF_ENTRY_FIELDS(F) \
	F(u32, id, ID) \
	F(bytes, data, NONE, .prefix = 4)
DECLARE_LAYOUT(btf_entry, BTF_ENTRY_FIELDS);

// In a file, pdata's sections follow the entries; see format/sections/section.h.
#define BTF_FEATURE_FIELDS(F) F(list, blobs, ITEMS, .prefix = 4, .of = btf_entry_layout)
DECLARE_LAYOUT(btf_feature, BTF_FEATURE_FIELDS);
