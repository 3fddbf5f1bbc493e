// The input is a jitdump.
#include <sys/mman.h>
#include <time.h>

#include "readers/file.h"
#include "tests/fuzz/object_questions.h"

FUZZ(input)
{
	AUTO_CLOSE int fd = memfd_create("jitdump", 0);
	if (write(fd, input.data, input.size) != (ssize_t)input.size)
		abort();
	AUTO(fuzzed_object_deinit) struct fuzzed_object fuzzed;
	fuzzed_object_init(&fuzzed, (struct object_identity){OBJECT_JIT});
	struct attr attr = {.flags = ATTR_USE_CLOCKID, .clockid = CLOCK_MONOTONIC};
	must(recording_add_event(&fuzzed.recording, &attr, list_of_words(NULL, 0), "cpu-clock"));
	error_destroy(object_add_jitdump(fuzzed.object, fd, "jitdump"));
	// Addresses that mean something are among the input's own words.
	for (size_t at = 0; at + 8 <= MIN(input.size, KIB(1)); at++) {
		uint64_t address = load_u64(input.data + at, ORDER_LITTLE);
		ask_at(object_at(fuzzed.object, address, UINT64_MAX - 1), address);
	}
	ask_everything(fuzzed.object);
	return NULL;
}
