// The runner. With an argument, runs the tests whose file or name contains it.
#include "tests/unit/test.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>

#include "format/base/arena.h"
#include "format/base/vector.h"

struct test {
	const char *file, *name;
	void (*function)(void);
};

static VECTOR(struct test) tests;
static char folder[] = "/tmp/pdata-unit-XXXXXX";
static struct arena paths;

void test_register(const char *file, const char *name, void (*function)(void))
{
	if (vector_append(&tests, (struct test){file, name, function}))
		abort();
}

void test_pass(void)
{
	CU_PASS("check");
}

void test_fail(const char *file, int line, const char *format, ...)
{
	char message[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	CU_assertImplementation(CU_FALSE, line, message, file, "", CU_TRUE);
	abort();
}

void test_equal(const char *file, int line, const char *what, uint64_t actual, uint64_t expected)
{
	if (actual != expected)
		test_fail(file, line, "%s is %#" PRIx64 ", not %#" PRIx64, what, actual, expected);
	test_pass();
}

void test_string(const char *file, int line, const char *what, const char *actual,
		 const char *expected)
{
	if (!actual || strcmp(actual, expected) != 0)
		test_fail(file, line, "%s is \"%s\", not \"%s\"", what, actual ? actual : "(null)",
			  expected);
	test_pass();
}

void test_error(const char *file, int line, struct pdata_error *error, const char *text)
{
	if (text ? !error || !strstr(error->message, text) : error != NULL)
		test_fail(file, line, "expected %s, got %s", text ? text : "success",
			  error ? error->message : "success");
	error_destroy(error);
	test_pass();
}

const char *test_path(const char *name)
{
	const char *path = arena_printf(&paths, "%s/%s", folder, name);
	CHECK(path);
	return path;
}

uint64_t test_random(uint64_t *state)
{
	uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int main(int argc, char **argv)
{
	const char *wanted = argc > 1 ? argv[1] : "";
	if (!mkdtemp(folder) || CU_initialize_registry() != CUE_SUCCESS)
		return EXIT_FAILURE;
	vector_for_each(test, &tests) {
		if (!strstr(test->file, wanted) && !strstr(test->name, wanted))
			continue;
		CU_pSuite suite = CU_get_suite(test->file);
		if (!CU_add_test(suite ? suite : CU_add_suite(test->file, NULL, NULL), test->name,
				 test->function))
			return EXIT_FAILURE;
	}
	CU_basic_run_tests();
	bool passed = CU_get_number_of_tests_run() > 0 && CU_get_number_of_failures() == 0;
	CU_cleanup_registry();
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
