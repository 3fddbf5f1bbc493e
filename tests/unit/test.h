// TEST(name) { ... } defines a CUnit test and registers it in a suite named after its file.
#pragma once

#include <CUnit/CUnit.h>

#include "format/base/error.h"

void test_register(const char *file, const char *name, void (*function)(void));

#define TEST(name) \
	static void name(void); \
	__attribute__((constructor)) static void register_##name(void) \
	{ \
		test_register(__FILE__, #name, name); \
	} \
	static void name(void)

// Each of these ends the test if it fails, and shows the values.
#define CHECK(condition) \
	((condition) ? test_pass() : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQUAL(actual, expected) test_equal(__FILE__, __LINE__, #actual, (actual), (expected))
#define CHECK_STRING(actual, expected) \
	test_string(__FILE__, __LINE__, #actual, (actual), (expected))
#define CHECK_OK(call) test_error(__FILE__, __LINE__, (call), NULL)
// The call fails, with a message that contains this text.
#define CHECK_ERROR(call, text) test_error(__FILE__, __LINE__, (call), (text))

void test_pass(void);
_Noreturn PRINTF_LIKE(3, 4) void test_fail(const char *file, int line, const char *format, ...);
void test_equal(const char *file, int line, const char *what, uint64_t actual, uint64_t expected);
void test_string(const char *file, int line, const char *what, const char *actual,
		 const char *expected);
void test_error(const char *file, int line, struct pdata_error *error, const char *text);

// A path in a folder that is removed when the run ends. Valid for the whole run.
const char *test_path(const char *name);

// Seeded pseudo-random numbers.
uint64_t test_random(uint64_t *state);
