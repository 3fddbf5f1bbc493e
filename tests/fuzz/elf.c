// The input is an ELF file: its symbols, PLT, unwind tables and debug information.
#include "tests/fuzz/object_questions.h"

FUZZ(input)
{
	AUTO(fuzzed_object_deinit) struct fuzzed_object fuzzed;
	fuzzed_object_init(&fuzzed, (struct object_identity){OBJECT_FILE, span_of_string("/a")});
	error_destroy(object_add_elf_image(fuzzed.object, input));
	ask_everything(fuzzed.object);
	return NULL;
}
