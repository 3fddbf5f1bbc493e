// The contents of the TRACING_DATA feature: the kernel's descriptions of its tracepoints.
// It is a container of its own. Its byte order, not the file's, is that of the raw payloads.
#pragma once

#include "format/base/bytes.h"
#include "format/base/vector.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

// The system whose formats are stored apart from the others.
#define TRACING_FTRACE_SYSTEM "ftrace"

// The text of events/SYSTEM/NAME/format in tracefs.
struct format_file {
	struct span system, text;
};

// All text is borrowed.
struct tracing_data {
	enum byte_order order;
	uint8_t long_size;
	uint32_t page_size;
	struct span header_page, header_event; // The files of those names in events/.
	VECTOR(struct format_file) files;
	struct span kallsyms, printk_formats, saved_cmdlines;
};

static inline void tracing_data_deinit(struct tracing_data *data)
{
	vector_deinit(&data->files);
}
