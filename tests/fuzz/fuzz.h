// FUZZ(input) { ... } defines a libFuzzer target over a struct span. The body returns an error
// or NULL, and both are fine: a finding is a crash, a leak, a hang or a sanitizer's report.
// Beside NAME.c, NAME_seeds.py writes its first inputs into the folder that it is given.
#pragma once

#include "format/base/bytes.h"
#include "format/base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// libtraceevent leaks some tokens of each format that it refuses, from any depth of its parser.
const char *leak_suppressions(void) __asm__("__lsan_default_suppressions");

__attribute__((visibility("default"))) const char *leak_suppressions(void)
{
	return "leak:libtraceevent.so\n";
}

#define FUZZ(input) \
	static struct pdata_error *fuzz_one(struct span input); \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) \
	{ \
		error_destroy(fuzz_one(span_of(data, size))); \
		return 0; \
	} \
	static struct pdata_error *fuzz_one(struct span input)
