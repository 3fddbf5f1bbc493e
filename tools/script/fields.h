// The fields that `script -F` chooses from, and which of them each event prints.
#pragma once

#include "format/recording.h"

// F(constant, name, the bits of sample_type of which it needs one)
#define SCRIPT_FIELDS(F) \
	F(COMM, "comm", 0) \
	F(PID, "pid", SAMPLE_TID) \
	F(TID, "tid", SAMPLE_TID) \
	F(CPU, "cpu", SAMPLE_CPU) \
	F(MISC, "misc", 0) \
	F(TIME, "time", SAMPLE_TIME) \
	F(PERIOD, "period", 0) \
	F(EVENT, "event", 0) \
	F(TRACE, "trace", 0) \
	F(ADDR, "addr", SAMPLE_ADDR) \
	F(DATA_SRC, "data_src", SAMPLE_DATA_SRC) \
	F(WEIGHT, "weight", SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT) \
	F(INS_LAT, "ins_lat", SAMPLE_WEIGHT_STRUCT) \
	F(IP, "ip", SAMPLE_IP) \
	F(SYM, "sym", 0) \
	F(SYMOFF, "symoff", 0) \
	F(DSO, "dso", 0) \
	F(SRCLINE, "srcline", 0) \
	F(IREGS, "iregs", SAMPLE_REGS_INTR) \
	F(UREGS, "uregs", SAMPLE_REGS_USER) \
	F(BRSTACK, "brstack", SAMPLE_BRANCH_STACK) \
	F(BRSTACKSYM, "brstacksym", SAMPLE_BRANCH_STACK) \
	F(BRSTACKOFF, "brstackoff", SAMPLE_BRANCH_STACK) \
	F(BRSTACKINSN, "brstackinsn", SAMPLE_BRANCH_STACK) \
	F(BRSTACKINSNLEN, "brstackinsnlen", SAMPLE_BRANCH_STACK) \
	F(BRSTACKDISASM, "brstackdisasm", SAMPLE_BRANCH_STACK) \
	F(INSN, "insn", SAMPLE_IP) \
	F(INSNLEN, "insnlen", SAMPLE_IP) \
	F(DISASM, "disasm", SAMPLE_IP) \
	F(FLAGS, "flags", 0) \
	F(CALLINDENT, "callindent", 0) \
	F(BPF_OUTPUT, "bpf-output", 0) \
	F(PHYS_ADDR, "phys_addr", SAMPLE_PHYS_ADDR) \
	F(DATA_PAGE_SIZE, "data_page_size", SAMPLE_DATA_PAGE_SIZE) \
	F(CODE_PAGE_SIZE, "code_page_size", SAMPLE_CODE_PAGE_SIZE)

// For messages: each name, after a space.
#define AS_LISTED_NAME(constant, name, needs) " " name
#define SCRIPT_FIELD_NAMES SCRIPT_FIELDS(AS_LISTED_NAME)

#define AS_FIELD_NUMBER(constant, name, needs) FIELD_NUMBER_##constant,
#define AS_FIELD_BIT(constant, name, needs) PRINT_##constant = BIT(FIELD_NUMBER_##constant),
enum {
	SCRIPT_FIELDS(AS_FIELD_NUMBER)
};
enum {
	SCRIPT_FIELDS(AS_FIELD_BIT)
};

enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACEPOINT,
	CLASS_RAW,
	CLASS_BREAKPOINT,
	CLASS_OTHER,
	CLASS_COUNT,
};

// Set where an event prints some of the chosen words that perf has no column for.
#define PRINT_OTHERS BIT(63)

// A word of -F, which is in some event's list.
struct chosen_word {
	struct span name;
	uint64_t bit;	  // Its PRINT_ bit, or PRINT_OTHERS.
	unsigned classes; // A bit for each class that has it.
};

// What -F asked for. Zeroed, it is the defaults.
struct field_choice {
	struct {
		bool replaces_defaults;
		uint64_t added, removed;
	} by_class[CLASS_COUNT];
	VECTOR(struct chosen_word) words; // In the order given.
};

void field_choice_deinit(struct field_choice *choice);
enum event_class class_of(const struct event *event);

// "[CLASS:]FIELD,..." or "[CLASS:]+FIELD,-FIELD,...".
MUST_USE struct pdata_error *field_choice_parse(struct field_choice *choice, const char *text);

// Whether any of these fields was asked for by name.
bool field_choice_adds(const struct field_choice *choice, uint64_t some);

// Refuse a field that was asked for by name and that no event samples.
MUST_USE struct pdata_error *field_choice_check(const struct field_choice *choice,
						const struct recording *recording);

// The PRINT_ bits of an event. 0 means that its samples are left out.
uint64_t field_choice_for(const struct field_choice *choice, const struct event *event,
			  bool with_stack);

// The PRINT_ bits of the members that an event's JSON has, if the event samples them.
uint64_t field_choice_members(const struct field_choice *choice, const struct event *event);

// The PRINT_ bit of a word, or PRINT_OTHERS.
uint64_t field_bit(struct span name);
