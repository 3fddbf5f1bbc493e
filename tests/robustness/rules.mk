# The long runs of what `make test` only samples.
# make test-mutations   damaged recordings through every reading command, under the sanitizers;
#                       MUTATE passes options
# make test-faults      every allocation and write failing in turn

MUTATE ?= --count 20000

test-mutations:
	+$(SANITIZED) $(BUILD)/sanitized/fuzz-commands
	PYTHONPATH=tests $(PYTHON) tests/robustness/mutations.py $(MUTATE) \
		--in-process $(abspath $(BUILD))/sanitized/fuzz-commands

test-faults: $(BUILD)/pdata
	PDATA_FAULTS=all $(PYTEST) tests/robustness/test_*faults.py $(TESTS)

.PHONY: test-mutations test-faults
