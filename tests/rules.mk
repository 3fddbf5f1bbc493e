# Debian's Python, which sees Debian's pytest.
PYTHON ?= /usr/bin/python3
PYTEST = PDATA=$(abspath $(BUILD))/pdata $(PYTHON) -B -m pytest -c tests/setup.cfg
SIDE_BY_SIDE := -n auto --dist loadfile

test: test-unit test-commands

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

test-commands: all
	$(PYTEST) $(SIDE_BY_SIDE) tests $(TESTS)

# The arm64 guest, other hosts' builds and the packages; docs/contributing.md lists what they need.
test-slow: all
	$(PYTEST) -m slow tests $(TESTS)

# $(call under,NAME,SANITIZERS) is make for a build by clang with sanitizers.
under = $(MAKE) BUILD=$(BUILD)/$(1) CC=clang \
	CFLAGS='-O1 -g1 -Werror -fsanitize=$(2) -fno-sanitize-recover=all'
SANITIZED = $(call under,sanitized,address$(COMMA)undefined)
THREADS = $(call under,threads,thread)

# What test-sanitized, test-threads and fuzz run.
instrumented:
	+$(SANITIZED) tested-programs $(BUILD)/sanitized/unit-tests
	+$(THREADS) tested-programs
	+$(FUZZING) $(FUZZERS:%=$(BUILD)/fuzzing/fuzz-%)

tested-programs: $(BUILD)/pdata $(BUILD)/pdata-standin

# A report ends the program with a status that no test accepts.
test-sanitized: export ASAN_OPTIONS = exitcode=99
test-sanitized: export UBSAN_OPTIONS = exitcode=99:print_stacktrace=1
test-sanitized:
	+$(SANITIZED) test-unit test-instrumented

# The commands that use more than one thread. This sanitizer holds signals back, and top raises them.
THREADED_TESTS := test_stripes or test_replay or test_report or test_script or test_archive or \
	test_annotate.py or test_measures_of_a_field or (test_top and not (signal or suspending))
test-threads: export TSAN_OPTIONS = exitcode=99:halt_on_error=1
test-threads:
	+$(THREADS) test-instrumented TESTS="-k '$(THREADED_TESTS)'"

test-instrumented: tested-programs
	$(PYTEST) $(SIDE_BY_SIDE) -m 'not (slow or guest or uninstrumented)' tests $(TESTS)

# The share of the library's lines that the tests run. Needs gcovr.
coverage:
	$(MAKE) BUILD=$(BUILD)/coverage CC=gcc CFLAGS='-O0 --coverage -fprofile-update=atomic' \
		test-unit test-instrumented
	gcovr --filter '(format|readers|writers|samples)/' --print-summary --fail-under-line 90 \
		$(BUILD)/coverage

COMMA := ,
files = $(sort $(shell find .ci format readers writers samples tools tests -type f $(1)))
C_FILES = $(call files,\( -name '*.[ch]' -o -name '*.cc' \))
TIDY_FILES ?= $(filter-out %.bpf.c,$(filter %.c,$(C_FILES)))
PYTHON_FILES = $(call files,-name '*.py')
SHELL_FILES = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci tools tests --exclude='*.py' -I)
TYPED_FILES = $(wildcard tests/bench/*.py) tests/host.py tests/guest/guest.py tests/guest/debian.py

lint: lint-format lint-scripts lint-layers lint-page lint-python tidy

format:
	clang-format -i $(C_FILES)
	black -q -l 100 $(PYTHON_FILES)

lint-format:
	clang-format --dry-run -Werror $(C_FILES)
	black -q --check --diff -l 100 $(PYTHON_FILES)

lint-scripts:
	shellcheck $(SHELL_FILES)
	flake8 --config tests/setup.cfg $(PYTHON_FILES)
	mypy --cache-dir $(BUILD)/mypy --disallow-untyped-defs --ignore-missing-imports \
		--follow-imports=silent --explicit-package-bases $(TYPED_FILES)

lint-layers: $(BUILD)/libpdata.a
	tests/check-layers $<

tidy: $(TIDY_FILES:%=$(BUILD)/tidy/%.passed)

# The object files bring the generated headers.
$(BUILD)/tidy/%.passed: % .clang-tidy | $(BUILD)/pdata $(BUILD)/include/pdata/pdata.h
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(PROJECT_FLAGS) -I$(BUILD)/include >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@mv $@.log $@

$(BUILD)/include/pdata/pdata.h: format/public/pdata.h
	install -D -m 644 $< $@

.PHONY: test test-unit test-commands test-slow test-sanitized test-threads test-instrumented \
	instrumented tested-programs coverage lint format lint-format lint-scripts lint-layers tidy
