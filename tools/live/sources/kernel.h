// The running kernel and its modules as a source of names and code.
#pragma once

#include <pthread.h>

#include "format/sections/origin.h"
#include "samples/symbols/object.h"

struct running_kernel {
	bool certain; // The recording is known to be of this boot, whatever its maps say.

	pthread_mutex_t lock; // Over the rest.
	bool symbols_read;
	struct buffer symbols; // Empty if they are withheld.
	struct kernel_memory *memory;
	const char *symbols_refusal, *code_refusal; // Why they could not be read, or NULL.
	struct arena arena;
};

MUST_USE struct pdata_error *running_kernel_init(struct running_kernel *kernel, bool certain);
void running_kernel_deinit(struct running_kernel *kernel);

// Why an OBJECT_KERNEL cannot be shown to be the running one, at the same address; or NULL.
const char *running_kernel_doubt(struct running_kernel *kernel,
				 const struct object_identity *identity);

// For an OBJECT_KERNEL or OBJECT_MODULE. Adds nothing unless it is the one that runs.
MUST_USE struct pdata_error *running_kernel_add_sources(struct running_kernel *kernel,
							struct object *object);

// Note in an ORIGIN section what was asked for and refused.
MUST_USE struct pdata_error *running_kernel_note_refusals(const struct running_kernel *kernel,
							  struct recording *recording);
