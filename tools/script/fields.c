#include "tools/script/fields.h"

#include "samples/branches/branch.h"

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

static struct pdata_error *find_field(struct span name, uint64_t *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (span_is(name, fields[i].name)) {
			*ret = BIT(i);
			return NULL;
		}
	}
	return error_remedy(error_new(ERROR_USAGE, "there is no field '%.*s'", SPAN_ARGS(name)),
			    "Choose from" SCRIPT_FIELD_NAMES ".");
}

static struct pdata_error *parse_for_class(struct field_choice *choice, enum event_class kind,
					   const char *text)
{
	__auto_type chosen = &choice->by_class[kind];
	bool adjusts = *text == '+' || *text == '-';
	if (!adjusts) {
		chosen->replaces_defaults = true;
		chosen->added = chosen->removed = 0;
	}
	while (*text) {
		bool removes = *text == '-';
		text += removes || *text == '+';
		size_t size = strcspn(text, ",");
		uint64_t field = 0;
		TRY(find_field(span_of(text, size), &field));
		chosen->added = removes ? chosen->added & ~field : chosen->added | field;
		chosen->removed = removes ? chosen->removed | field : chosen->removed & ~field;
		text += size + (text[size] == ',');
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

static enum event_class class_of(const struct event *event)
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
	return (defaults | chosen->added) & ~chosen->removed & available_fields(event);
}
