// The formats of `pdata export` that compilers and optimizers read.
#pragma once

#include "samples/compilers/binary_profile.h"
#include "tools/cli/input.h"

struct compiler_export {
	binary_profile_writer *write;
	const char *dsos, *binary; // As the options have them.
	const char *const *paths;  // Of the recordings.
	size_t path_count;
};

// Read the recordings, write the profile and commit the outlet.
MUST_USE struct pdata_error *compiler_export_run(const struct compiler_export *export,
						 const struct input_settings *settings,
						 struct invocation *invocation,
						 struct outlet *outlet);
