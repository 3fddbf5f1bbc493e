# Debian's Python, which sees Debian's pytest.
PYTHON ?= /usr/bin/python3
PYTEST = PDATA=$(abspath $(BUILD))/pdata $(PYTHON) -m pytest -c tests/setup.cfg

test: test-unit test-commands

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

test-commands: $(BUILD)/pdata
	$(PYTEST) tests $(TESTS)

.PHONY: test test-unit test-commands
