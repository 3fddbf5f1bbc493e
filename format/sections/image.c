#include "format/sections/image.h"

DEFINE_LAYOUT(image_section, IMAGE_FIELDS)

bool image_kind_of(struct span name, enum image_kind *ret)
{
	if (span_starts_with(name, span_of_string("bpf_trampoline_")))
		*ret = IMAGE_TRAMPOLINE;
	else if (span_starts_with(name, span_of_string("bpf_dispatcher_")))
		*ret = IMAGE_DISPATCHER;
	else if (span_is(name, "ftrace_trampoline") || span_is(name, "kprobe_insn_page") ||
		 span_is(name, "kprobe_optinsn_page"))
		*ret = IMAGE_STUB;
	else
		return false;
	return true;
}

const char *image_kind_name(uint32_t kind)
{
	static const char *const names[] = {"unknown", "trampoline", "dispatcher", "stub"};
	return names[kind < ARRAY_SIZE(names) ? kind : 0];
}

const char *code_status_name(uint32_t status)
{
	static const char *const names[] = {"present",	"read later", "missed",
					    "withheld", "unreadable", "omitted"};
	return status < ARRAY_SIZE(names) ? names[status] : "unknown";
}
