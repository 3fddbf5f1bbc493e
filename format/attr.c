#include "format/attr.h"

// clang-format off
static const struct bit_range sample_type_bits[] = {
	{"IP", 1}, {"TID", 1}, {"TIME", 1}, {"ADDR", 1}, {"READ", 1}, {"CALLCHAIN", 1}, {"ID", 1},
	{"CPU", 1}, {"PERIOD", 1}, {"STREAM_ID", 1}, {"RAW", 1}, {"BRANCH_STACK", 1},
	{"REGS_USER", 1}, {"STACK_USER", 1}, {"WEIGHT", 1}, {"DATA_SRC", 1}, {"IDENTIFIER", 1},
	{"TRANSACTION", 1}, {"REGS_INTR", 1}, {"PHYS_ADDR", 1}, {"AUX", 1}, {"CGROUP", 1},
	{"DATA_PAGE_SIZE", 1}, {"CODE_PAGE_SIZE", 1}, {"WEIGHT_STRUCT", 1}, {0},
};

static const struct bit_range read_format_bits[] = {
	{"TOTAL_TIME_ENABLED", 1}, {"TOTAL_TIME_RUNNING", 1}, {"ID", 1}, {"GROUP", 1}, {"LOST", 1},
	{0},
};

static const struct bit_range attr_flag_bits[] = {
	{"disabled", 1}, {"inherit", 1}, {"pinned", 1}, {"exclusive", 1}, {"exclude_user", 1},
	{"exclude_kernel", 1}, {"exclude_hv", 1}, {"exclude_idle", 1}, {"mmap", 1}, {"comm", 1},
	{"freq", 1}, {"inherit_stat", 1}, {"enable_on_exec", 1}, {"task", 1}, {"watermark", 1},
	{"precise_ip", 2}, {"mmap_data", 1}, {"sample_id_all", 1}, {"exclude_host", 1},
	{"exclude_guest", 1}, {"exclude_callchain_kernel", 1}, {"exclude_callchain_user", 1},
	{"mmap2", 1}, {"comm_exec", 1}, {"use_clockid", 1}, {"context_switch", 1},
	{"write_backward", 1}, {"namespaces", 1}, {"ksymbol", 1}, {"bpf_event", 1},
	{"aux_output", 1}, {"cgroup", 1}, {"text_poke", 1}, {"build_id", 1}, {"inherit_thread", 1},
	{"remove_on_exec", 1}, {"sigtrap", 1}, {"defer_callchain", 1}, {"defer_output", 1}, {0},
};

static const struct bit_range branch_sample_type_bits[] = {
	{"USER", 1}, {"KERNEL", 1}, {"HV", 1}, {"ANY", 1}, {"ANY_CALL", 1}, {"ANY_RETURN", 1},
	{"IND_CALL", 1}, {"ABORT_TX", 1}, {"IN_TX", 1}, {"NO_TX", 1}, {"COND", 1},
	{"CALL_STACK", 1}, {"IND_JUMP", 1}, {"CALL", 1}, {"NO_FLAGS", 1}, {"NO_CYCLES", 1},
	{"TYPE_SAVE", 1}, {"HW_INDEX", 1}, {"PRIV_SAVE", 1}, {"COUNTERS", 1}, {0},
};

static const struct bit_range aux_action_bits[] = {
	{"start_paused", 1}, {"pause", 1}, {"resume", 1}, {0},
};
// clang-format on

DEFINE_LAYOUT(attr, ATTR_FIELDS)

uint32_t attr_size_needed(const struct attr *attr)
{
	static const uint32_t released_sizes[] = {ATTR_SIZE_PORTABLE, 136, 144, 176};
	const struct layout *layout = attr_layout();
	uint32_t end = 0, used = 0;
	for (size_t i = 0; i < layout->field_count; i++) {
		end += field_width(&layout->fields[i]);
		if (field_integer(&layout->fields[i], attr))
			used = end;
	}
	for (size_t i = 0; i < ARRAY_SIZE(released_sizes); i++)
		if (used <= released_sizes[i])
			return released_sizes[i];
	return end;
}

void attr_encode(const struct attr *attr, uint32_t size, struct buffer *out)
{
	struct attr whole = *attr;
	whole.absent = 0;
	whole.size = size;
	size_t end = out->size + size;
	layout_encode(attr_layout, NULL, &whole, out);
	if (out->size < end)
		buffer_fill(out, 0, end - out->size);
	else
		out->size = end;
}
