#include "tools/script/fields.h"

#include "format/text/words.h"
#include "samples/branches/branch.h"
#include "samples/traces/trace_stage.h"

#define AS_FIELD_ENTRY(constant, name, needs) {name, needs},

static const struct {
	const char *name;
	uint64_t needs;
} fields[] = {SCRIPT_FIELDS(AS_FIELD_ENTRY)};

static const char *const class_prefixes[] = {
	[CLASS_HARDWARE] = "hw:", [CLASS_SOFTWARE] = "sw:",	 [CLASS_TRACEPOINT] = "trace:",
	[CLASS_RAW] = "raw:",	  [CLASS_BREAKPOINT] = "break:",
};

enum {
	HEADING = PRINT_COMM | PRINT_TID | PRINT_CPU | PRINT_TIME | PRINT_EVENT,
	PLACE = PRINT_IP | PRINT_SYM | PRINT_SYMOFF | PRINT_DSO,
	MEMORY = PRINT_ADDR | PRINT_DATA_SRC | PRINT_WEIGHT | PRINT_INS_LAT | PRINT_PHYS_ADDR |
		 PRINT_DATA_PAGE_SIZE | PRINT_CODE_PAGE_SIZE,
};

uint64_t field_bit(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (span_is(name, fields[i].name))
			return BIT(i);
	return PRINT_OTHERS;
}

void field_choice_deinit(struct field_choice *choice)
{
	vector_deinit(&choice->words);
}

static struct pdata_error *choose_word(struct field_choice *choice, enum event_class kind,
				       struct span name, bool removes)
{
	vector_for_each(word, &choice->words) {
		if (span_equal(word->name, name)) {
			word->classes =
				removes ? word->classes & ~BIT(kind) : word->classes | BIT(kind);
			return NULL;
		}
	}
	return vector_append(&choice->words,
			     (struct chosen_word){name, field_bit(name), removes ? 0 : BIT(kind)});
}

static struct pdata_error *parse_for_class(struct field_choice *choice, enum event_class kind,
					   const char *text)
{
	__auto_type chosen = &choice->by_class[kind];
	bool adjusts = *text == '+' || *text == '-';
	if (!adjusts) {
		chosen->replaces_defaults = true;
		chosen->added = chosen->removed = 0;
		vector_for_each(word, &choice->words)
			word->classes &= ~BIT(kind);
	}
	for_each_word(word, text) {
		bool removes = span_starts_with(word, span_of_string("-"));
		struct span name = span_slice(
			word, removes || span_starts_with(word, span_of_string("+")), word.size);
		TRY(choose_word(choice, kind, name, removes));
		uint64_t field =
			field_bit(removes && span_is(name, "symbol") ? span_of_string("sym")
								     : name) &
			~PRINT_OTHERS;
		chosen->added = removes ? chosen->added & ~field : chosen->added | field;
		chosen->removed = removes ? chosen->removed | field : chosen->removed & ~field;
	}
	return NULL;
}

struct pdata_error *field_choice_parse(struct field_choice *choice, const char *text)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(class_prefixes); kind++) {
		struct span prefix = span_of_string(class_prefixes[kind]);
		if (span_starts_with(span_of_string(text), prefix))
			return parse_for_class(choice, kind, text + prefix.size);
	}
	if (!*text)
		return error_new(ERROR_USAGE, "no field is named");
	for (size_t kind = 0; kind < CLASS_COUNT; kind++)
		TRY(parse_for_class(choice, kind, text));
	return NULL;
}

bool field_choice_adds(const struct field_choice *choice, uint64_t some)
{
	for (size_t kind = 0; kind < CLASS_COUNT; kind++)
		if (choice->by_class[kind].added & some)
			return true;
	return false;
}

enum event_class class_of(const struct event *event)
{
	switch (event->attr.type) {
	case ATTR_TYPE_HARDWARE:
	case ATTR_TYPE_HW_CACHE:
		return CLASS_HARDWARE;
	case ATTR_TYPE_SOFTWARE:
		return CLASS_SOFTWARE;
	case ATTR_TYPE_TRACEPOINT:
		return CLASS_TRACEPOINT;
	case ATTR_TYPE_RAW:
		return CLASS_RAW;
	case ATTR_TYPE_BREAKPOINT:
		return CLASS_BREAKPOINT;
	default:
		return CLASS_OTHER;
	}
}

static uint64_t available_fields(const struct event *event)
{
	uint64_t available = 0;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!fields[i].needs || event->attr.sample_type & fields[i].needs)
			available |= BIT(i);
	return available;
}

struct pdata_error *field_choice_check(const struct field_choice *choice,
				       const struct recording *recording)
{
	uint64_t wanted = 0, available = 0;
	vector_for_each(event, &recording->events) {
		wanted |= choice->by_class[class_of(*event)].added;
		available |= available_fields(*event);
	}
	if (!(wanted & ~available))
		return NULL;
	__auto_type missing = &fields[__builtin_ctzll(wanted & ~available)];
	struct pdata_error *error = error_new(ERROR_USAGE, "%s: no event samples the field '%s'",
					      recording->name, missing->name);
	if (missing->needs == SAMPLE_BRANCH_STACK)
		return error_remedy(error, BRANCHES_REMEDY);
	return error;
}

static uint64_t default_fields(enum event_class kind, bool with_stack)
{
	if (kind == CLASS_TRACEPOINT)
		return HEADING | PRINT_TRACE | (with_stack ? PLACE : 0);
	return HEADING | PRINT_PERIOD | PLACE | PRINT_BPF_OUTPUT | (kind == CLASS_RAW ? MEMORY : 0);
}

uint64_t field_choice_for(const struct field_choice *choice, const struct event *event,
			  bool with_stack)
{
	enum event_class kind = class_of(event);
	__auto_type chosen = &choice->by_class[kind];
	uint64_t defaults = chosen->replaces_defaults ? 0 : default_fields(kind, with_stack);
	if (event_is_traced_branch(event) && defaults && !(chosen->removed & PRINT_IP))
		defaults |= PRINT_ADDR;
	uint64_t others = 0;
	vector_for_each(word, &choice->words)
		others |= word->classes & BIT(kind) ? word->bit & PRINT_OTHERS : 0;
	return ((defaults | chosen->added) & ~chosen->removed & available_fields(event)) | others;
}

uint64_t field_choice_members(const struct field_choice *choice, const struct event *event)
{
	__auto_type chosen = &choice->by_class[class_of(event)];
	uint64_t usual = HEADING | PRINT_PID | PRINT_PERIOD | PLACE | MEMORY | PRINT_TRACE |
			 PRINT_BPF_OUTPUT | PRINT_BRSTACK |
			 (event_is_traced_branch(event) ? PRINT_FLAGS : 0);
	return ((chosen->replaces_defaults ? 0 : usual) | chosen->added) & ~chosen->removed &
	       available_fields(event);
}
