// Makes one self-contained recording out of another.
#pragma once

#include "samples/redact/redact.h"
#include "tools/cli/input.h"

#define LEVEL_UNSET UINT64_MAX

struct archive_settings {
	struct input_settings input;
	const char *output, *note;
	uint64_t level;
	uint64_t max_size, time_quantum; // 0 for none.
	bool merge;
	bool with_source, unwind, no_code;
	bool redact, no_process_names, no_symbol_names;
};

// Write the archive, and say what it covers.
MUST_USE struct pdata_error *archive_make(const struct archive_settings *settings,
					  struct invocation *invocation);
