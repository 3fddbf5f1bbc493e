// The input is a kallsyms, for the kernel and for a module, and a JIT map.
#include "tests/fuzz/object_questions.h"

static void read_as(struct object_identity identity, struct span text,
		    struct pdata_error *(*add)(struct object *, struct span))
{
	AUTO(fuzzed_object_deinit) struct fuzzed_object fuzzed;
	fuzzed_object_init(&fuzzed, identity);
	error_destroy(add(fuzzed.object, text));
	ask_everything(fuzzed.object);
}

FUZZ(input)
{
	struct object_identity kernel = {OBJECT_KERNEL, span_of_string("[kernel.kallsyms]_text"),
					 .start = 0x1000, .size = 0x1000, .pgoff = 0x1000};
	struct object_identity module = {OBJECT_MODULE, span_of_string("[m]"), .size = 0x1000};
	read_as(kernel, input, object_add_kallsyms);
	read_as(module, input, object_add_kallsyms);
	read_as((struct object_identity){OBJECT_JIT}, input, object_add_jit_map);
	return NULL;
}
