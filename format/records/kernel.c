#include "format/records/record.h"

const struct layout *nothing_layout(void)
{
	static const struct layout layout = {.name = "nothing", .size = sizeof(struct nothing)};
	return &layout;
}

static const struct bit_range protection_bits[] = {{"READ", 1}, {"WRITE", 1}, {"EXEC", 1}, {0}};
static const struct bit_range ksymbol_flag_bits[] = {{"UNREGISTER", 1}, {0}};
static const struct bit_range aux_flag_bits[] = {
	{"TRUNCATED", 1},
	{"OVERWRITE", 1},
	{"PARTIAL", 1},
	{"COLLISION", 1},
	{NULL, 4},
	{"pmu_format", 8},
	{0},
};

DEFINE_WHEN(has_build_id, mmap2_record, scope->misc &MISC_MMAP_BUILD_ID)
DEFINE_WHEN(has_inode, mmap2_record, !(scope->misc & MISC_MMAP_BUILD_ID))
DEFINE_COUNT(old_length, text_poke_record, self->old_len)
DEFINE_COUNT(new_length, text_poke_record, self->new_len)

DEFINE_LAYOUT(mmap_record, MMAP_FIELDS)
DEFINE_LAYOUT(mmap2_record, MMAP2_FIELDS)
DEFINE_LAYOUT(lost_record, LOST_FIELDS)
DEFINE_LAYOUT(lost_samples_record, LOST_SAMPLES_FIELDS)
DEFINE_LAYOUT(comm_record, COMM_FIELDS)
DEFINE_LAYOUT(task_record, TASK_FIELDS)
DEFINE_LAYOUT(throttle_record, THROTTLE_FIELDS)
DEFINE_LAYOUT(read_record, READ_RECORD_FIELDS)
DEFINE_LAYOUT(aux_record, AUX_FIELDS)
DEFINE_LAYOUT(itrace_start_record, ITRACE_START_FIELDS)
DEFINE_LAYOUT(aux_hw_id_record, AUX_HW_ID_FIELDS)
DEFINE_LAYOUT(switch_record, SWITCH_FIELDS)
DEFINE_LAYOUT(namespace_link, NAMESPACE_FIELDS)
DEFINE_LAYOUT(namespaces_record, NAMESPACES_FIELDS)
DEFINE_LAYOUT(ksymbol_record, KSYMBOL_FIELDS)
DEFINE_LAYOUT(bpf_event_record, BPF_EVENT_FIELDS)
DEFINE_LAYOUT(cgroup_record, CGROUP_FIELDS)
DEFINE_LAYOUT(text_poke_record, TEXT_POKE_FIELDS)
DEFINE_LAYOUT(deferred_record, DEFERRED_FIELDS)
