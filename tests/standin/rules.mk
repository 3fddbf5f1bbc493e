# pdata with a stand-in for the kernel, which plays hardware that is not at hand.
$(BUILD)/pdata-standin: $(BUILD)/tools/main.o $(BUILD)/tests/standin/kernel.o \
		$(BUILD)/tests/standin/refusals.o \
		$(filter-out %/host/kernel.o,$(TOOL_OBJECTS)) $(LIBRARY_OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

test-commands: $(BUILD)/pdata-standin
