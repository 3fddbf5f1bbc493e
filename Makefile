# make          build/pdata
# make test     every test; TESTS='-k name' passes arguments to pytest
# make lint     formatters, linters and type checkers
# BUILD=DIR builds elsewhere. CC, CFLAGS, CPPFLAGS and LDFLAGS are honoured.

VERSION := 1.0.0
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wundef -Wwrite-strings -Wno-unused-parameter -Wno-missing-field-initializers
PROJECT_CPPFLAGS := -I. -I$(BUILD) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPDATA_VERSION='"$(VERSION)"'
PROJECT_CPPFLAGS += $(foreach name,BPF DW CAPSTONE ZYDIS TRACEEVENT IBERTY IPT LZMA,-DHAVE_$(name)=1)
COMPILE = $(CC) -std=gnu11 -pthread -fvisibility=hidden $(WARNINGS) $(PROJECT_CPPFLAGS) \
	$(CPPFLAGS) $(CFLAGS)
LIBS := -lbpf -ldw -lelf -lcapstone -lZydis -ltraceevent -liberty -lipt -lzstd -llzma -lz -lm
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))

LIBRARY_OBJECTS := $(call objects,format readers writers samples)
TOOL_OBJECTS := $(filter-out $(BUILD)/tools/main.o,$(call objects,tools))
UNIT_OBJECTS := $(call objects,tests/unit)

all: $(BUILD)/pdata

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/internal.a: $(TOOL_OBJECTS) $(LIBRARY_OBJECTS)
	$(RM) $@
	$(AR) qcsT $@ $^

$(BUILD)/pdata: $(BUILD)/tools/main.o $(TOOL_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/internal.a
	$(LINK) $^ $(LIBS) -lcunit -o $@

# Parts with rules of their own.
include $(wildcard tools/*/rules.mk tests/rules.mk tests/*/rules.mk)

clean:
	$(RM) -r $(BUILD)

.PHONY: all clean
.DELETE_ON_ERROR:
-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(call objects,tools) $(UNIT_OBJECTS))
