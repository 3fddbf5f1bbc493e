# make bench BENCH='script dump' runs some rows; BENCH=--help lists them.
bench: $(BUILD)/pdata
	PDATA=$(abspath $(BUILD))/pdata PYTHONPATH=tests $(PYTHON) -B -m tests.bench.main $(BENCH)

.PHONY: bench
