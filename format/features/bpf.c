#include "format/features/bpf.h"

static const struct bit_range program_flag_bits[] = {{"gpl_compatible", 1}, {0}};

DEFINE_COUNT(info_length, bpf_entry, self->info_len)
DEFINE_COUNT(data_length, bpf_entry, self->data_len)

DEFINE_LAYOUT(bpf_info, BPF_INFO_FIELDS)
DEFINE_LAYOUT(bpf_entry, BPF_ENTRY_FIELDS)
DEFINE_LAYOUT(bpf_programs_feature, BPF_PROGRAMS_FIELDS)
DEFINE_LAYOUT(btf_entry, BTF_ENTRY_FIELDS)
DEFINE_LAYOUT(btf_feature, BTF_FEATURE_FIELDS)

// The members of struct bpf_info that describe an array.
struct array_members {
	uint64_t *offset;
	uint32_t *count;
	uint32_t *item_size; // NULL where the size is fixed.
	uint32_t fixed_size;
};

static struct array_members members_of(struct bpf_info *info, enum bpf_array array)
{
	const struct array_members members[BPF_ARRAYS] = {
		{&info->jited_prog_insns, &info->jited_prog_len, NULL, 1},
		{&info->xlated_prog_insns, &info->xlated_prog_len, NULL, 1},
		{&info->map_ids, &info->nr_map_ids, NULL, 4},
		{&info->jited_ksyms, &info->nr_jited_ksyms, NULL, 8},
		{&info->jited_func_lens, &info->nr_jited_func_lens, NULL, 4},
		{&info->func_info, &info->nr_func_info, &info->func_info_rec_size},
		{&info->line_info, &info->nr_line_info, &info->line_info_rec_size},
		{&info->jited_line_info, &info->nr_jited_line_info,
		 &info->jited_line_info_rec_size},
		{&info->prog_tags, &info->nr_prog_tags, NULL, 8},
	};
	return members[array];
}

void bpf_entry_contents(const struct bpf_entry *entry, struct bpf_contents *ret)
{
	*ret = (struct bpf_contents){0};
	struct list_items info = list_items(&entry->info, bpf_info_layout, NULL);
	if (!list_next(&info, &ret->info))
		return;
	for (enum bpf_array array = 0; array < BPF_ARRAYS; array++) {
		struct array_members members = members_of(&ret->info, array);
		uint64_t size = (uint64_t)*members.count *
				(members.item_size ? *members.item_size : members.fixed_size);
		ret->arrays[array].order = entry->info.order;
		if (!(entry->arrays & BIT(array)) || !size ||
		    !range_fits(*members.offset, size, entry->data.size))
			continue;
		ret->arrays[array].bytes = span_slice(entry->data, *members.offset, size);
		ret->arrays[array].count = *members.count;
	}
}

void bpf_entry_put(struct buffer *out, const struct bpf_contents *contents)
{
	AUTO(buffer_deinit) struct buffer info_bytes = {.order = out->order};
	AUTO(buffer_deinit) struct buffer data = {0};
	struct bpf_info info = contents->info;
	struct bpf_entry entry = {.info_len = BPF_INFO_SIZE};
	for (enum bpf_array array = 0; array < BPF_ARRAYS; array++) {
		const struct list *items = &contents->arrays[array];
		struct array_members members = members_of(&info, array);
		*members.offset = items->count ? data.size : 0;
		*members.count = items->count;
		if (!items->count)
			continue;
		if (members.item_size)
			*members.item_size = items->bytes.size / items->count;
		entry.arrays |= BIT(array);
		buffer_put_span(&data, items->bytes);
		buffer_fill(&data, 0, -data.size % 8);
	}
	info.absent = 0;
	layout_encode(bpf_info_layout, NULL, &info, &info_bytes);
	entry.info = list_of_buffer(&info_bytes, 1);
	entry.data = buffer_span(&data);
	entry.data_len = data.size;
	layout_encode(bpf_entry_layout, NULL, &entry, out);
	out->failed |= info_bytes.failed || data.failed;
}

const char *bpf_bare_name(const char *name)
{
	static const char prefix[] = "bpf_prog_";
	enum {
		TAG_DIGITS = 16
	};
	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return name;
	const char *tag = name + strlen(prefix);
	bool has_tag = strspn(tag, "0123456789abcdef") == TAG_DIGITS && tag[TAG_DIGITS] == '_';
	return has_tag ? tag + TAG_DIGITS + 1 : name;
}
