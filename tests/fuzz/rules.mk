# make fuzz [FUZZERS='container btf'] [FUZZ_FLAGS=-max_total_time=600]
# By default each target makes a short, seeded pass. Its corpus stays in $(BUILD)/fuzzing/corpus.
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_FLAGS ?= -seed=1 -runs=20000 -max_total_time=5
# No input is large enough to earn a bigger block than the largest zstd window.
FUZZ_MEMORY := -rss_limit_mb=1024 -malloc_limit_mb=130
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -g1 -Werror -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
FUZZING = $(MAKE) BUILD=$(BUILD)/fuzzing CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)'

fuzz: $(BUILD)/pdata
	+$(FUZZING) SEEDING_PDATA=$(abspath $(BUILD))/pdata $(FUZZERS:%=run-fuzzer-%)

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/internal.a
	$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

run-fuzzer-%: $(BUILD)/fuzz-%
	@mkdir -p $(BUILD)/corpus/$*
	PDATA=$(SEEDING_PDATA) PYTHONPATH=tests:tests/robustness \
		$(PYTHON) tests/fuzz/$*_seeds.py $(BUILD)/corpus/$*
	@$< -timeout=10 $(FUZZ_MEMORY) -artifact_prefix=$(abspath $(BUILD))/$*- \
		$(FUZZ_FLAGS) $(BUILD)/corpus/$* >$(BUILD)/$*.log 2>&1 || { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(grep -a ^Done $(BUILD)/$*.log)"

.PHONY: fuzz
.PRECIOUS: $(BUILD)/fuzz-% $(BUILD)/tests/fuzz/%.o
-include $(wildcard $(BUILD)/tests/fuzz/*.d)
