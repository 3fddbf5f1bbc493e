# make            build/pdata and libpdata
# make test       the tests; TESTS='-k word' passes arguments to pytest
# make lint       formatters, linters and type checkers
# make install    under PREFIX and DESTDIR; also uninstall, dist, deb and static
# make bench      times pdata beside perf
#
# BUILD=DIR builds elsewhere. CC, CFLAGS, CPPFLAGS and LDFLAGS are honoured.
# HAVE_NAME=0 leaves an optional library out; tools/packaging/libraries.mk lists them.

VERSION := 1.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

all: $(BUILD)/pdata

include tools/packaging/libraries.mk

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wundef -Wwrite-strings -Wno-unused-parameter -Wno-missing-field-initializers
PROJECT_FLAGS := -std=gnu11 -I. -I$(BUILD) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DPDATA_VERSION='"$(VERSION)"' $(LIBRARY_DEFINES) $(WARNINGS)
COMPILE = $(CC) $(PROJECT_FLAGS) -pthread -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))

LIBRARY_OBJECTS := $(call objects,format readers writers samples)
TOOL_OBJECTS := $(filter-out $(BUILD)/tools/main.o $(BUILD)/tools/python/%,$(call objects,tools))
UNIT_OBJECTS := $(call objects,tests/unit)

$(BUILD)/%.o: %.c $(BUILD)/libraries
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/pdata: $(BUILD)/tools/main.o $(TOOL_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

# For programs that need only some of the objects.
$(BUILD)/internal.a: $(TOOL_OBJECTS) $(LIBRARY_OBJECTS)
	$(RM) $@
	$(AR) qcsT $@ $^

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/internal.a
	$(LINK) $^ $(LIBS) -lcunit -o $@

# Parts with rules of their own.
include $(wildcard samples/*/rules.mk tools/*/rules.mk tests/rules.mk tests/*/rules.mk)

clean:
	$(RM) -r $(BUILD)

.PHONY: all clean
.DELETE_ON_ERROR:
-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(call objects,tools) $(UNIT_OBJECTS))
