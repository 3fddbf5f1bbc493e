// The EVENT section: what an attr cannot say of its event. An event has at most one, and none if
// there is nothing to say.
#pragma once

#include "format/layout.h"

enum probe_kind {
	PROBE_NONE,
	PROBE_KERNEL,
	PROBE_KERNEL_RETURN,
	PROBE_USER,
	PROBE_USER_RETURN,
};

// event: the place of the event's attr in the file, from 0.
// probe_offset: in a user probe the offset in the file at probe_path; in a kernel probe the offset
//	from probe_symbol, or without a symbol the address.
// filter, kernel_filter: as the user wrote it, and as the kernel got it, with symbols resolved.
// payload_type: the id in `btf` of the type of a bpf-output event's raw data, or 0.
// btf: raw BTF, whose magic tells its byte order and that of the payload.
#define EVENT_SECTION_FIELDS(F) \
	F(u32, event, COUNT) \
	F(u32, probe_kind, COUNT) \
	F(u64, probe_offset, HEX) \
	F(bytes, probe_symbol, TEXT, .prefix = 4) \
	F(bytes, probe_path, TEXT, .prefix = 4) \
	F(bytes, filter, TEXT, .prefix = 4) \
	F(bytes, kernel_filter, TEXT, .prefix = 4) \
	F(u32, payload_type, COUNT) \
	F(bytes, btf, NONE, .prefix = 4)
DECLARE_LAYOUT(event_section, EVENT_SECTION_FIELDS);
