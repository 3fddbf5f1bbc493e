# The long runs of what `make test` only samples.
# make test-mutations   damaged recordings through every reading command; MUTATE passes options
# make test-faults      every allocation and write failing in turn

MUTATE ?= --count 20000

test-mutations: $(BUILD)/pdata
	PDATA=$(abspath $<) PYTHONPATH=tests $(PYTHON) tests/robustness/mutations.py $(MUTATE)

test-faults: $(BUILD)/pdata
	PDATA_FAULTS=all $(PYTEST) tests/robustness/test_*faults.py $(TESTS)

.PHONY: test-mutations test-faults
