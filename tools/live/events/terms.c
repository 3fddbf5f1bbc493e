#include "tools/live/events/terms.h"

#include <inttypes.h>

#include "tools/cli/options.h"
#include "tools/live/events/generic.h"
#include "tools/live/tracers/tracer.h"

// NAME or NAME=VALUE.
struct term {
	struct span name;
	const char *value; // NULL if there is none.
};

// A path has slashes of its own, so only one at its very end closes the terms.
static struct span take_path(struct scanner *scanner)
{
	struct span path = scanner_until(scanner, ",}");
	if (path.size && path.data[path.size - 1] == '/') {
		path.size--;
		scanner->at--;
	}
	return path;
}

static struct pdata_error *take_term(struct scanner *scanner, struct event_list *list,
				     struct term *ret)
{
	*ret = (struct term){.name = scanner_until(scanner, "=,/")};
	if (!ret->name.size)
		return scanner_mistake(scanner, ret->name, "expected a term");
	if (!scanner_accept(scanner, "="))
		return NULL;

	struct span value;
	if (scanner_accept(scanner, "'")) {
		value = scanner_until(scanner, "'");
		if (!scanner_accept(scanner, "'"))
			return scanner_mistake(scanner, value, "this quote is never closed");
	} else {
		value = span_is(ret->name, "pinned") ? take_path(scanner)
						     : scanner_until(scanner, ",/");
	}
	if (!value.size)
		return scanner_mistake(scanner, value, "expected a value");
	return event_list_printf(list, &ret->value, "%.*s", SPAN_ARGS(value));
}

// A term with no value stands for 1.
static struct pdata_error *term_number(const struct term *term, uint64_t most, uint64_t *ret)
{
	*ret = 1;
	if (term->value && !parse_number(term->value, ret))
		return error_new(ERROR_USAGE, "%.*s takes a number", SPAN_ARGS(term->name));
	if (*ret > most)
		return error_new(ERROR_USAGE, "%.*s can be at most %#" PRIx64,
				 SPAN_ARGS(term->name), most);
	return NULL;
}

static struct pdata_error *set_name(const struct term *term, struct capture_event *event)
{
	event->name = term->value;
	event->has_own_name = true;
	return NULL;
}

static struct pdata_error *set_rate(const struct term *term, struct capture_event *event)
{
	TRY(term_number(term, INT64_MAX, &event->attr.sample_period));
	if (!event->attr.sample_period)
		return error_new(ERROR_USAGE, "%.*s must be above 0", SPAN_ARGS(term->name));
	event->attr.flags &= ~ATTR_FREQ;
	event->attr.flags |= span_is(term->name, "freq") ? ATTR_FREQ : 0;
	return NULL;
}

static struct pdata_error *set_call_graph(const struct term *term, struct capture_event *event)
{
	event->has_call_graph = true;
	return call_graph_parse(term->value, &event->call_graph);
}

static struct pdata_error *set_stack_size(const struct term *term, struct capture_event *event)
{
	return stack_size_parse(term->value, &event->call_graph.stack_size);
}

static struct pdata_error *set_max_stack(const struct term *term, struct capture_event *event)
{
	uint64_t frames;
	TRY(term_number(term, UINT16_MAX, &frames));
	event->call_graph.max_frames = frames;
	return NULL;
}

static struct pdata_error *set_branch_type(const struct term *term, struct capture_event *event)
{
	return branch_filter_parse(term->value, &event->attr.branch_sample_type);
}

static struct pdata_error *set_inherit(const struct term *term, struct capture_event *event)
{
	uint64_t on;
	TRY(term_number(term, 1, &on));
	event->inherit = on == span_is(term->name, "inherit") ? CHOICE_YES : CHOICE_NO;
	return NULL;
}

static struct pdata_error *set_payload(const struct term *term, struct capture_event *event)
{
	if (event->kind != EVENT_BPF_OUTPUT)
		return error_new(ERROR_USAGE, "only bpf-output has the term %.*s",
				 SPAN_ARGS(term->name));
	*(span_is(term->name, "pinned") ? &event->pinned_map : &event->payload_type) = term->value;
	return NULL;
}

// The terms that need no PMU.
static const struct common_term {
	const char *name;
	bool needs_value;
	struct pdata_error *(*apply)(const struct term *term, struct capture_event *event);
} common_terms[] = {
	{"name", true, set_name},
	{"period", true, set_rate},
	{"freq", true, set_rate},
	{"call-graph", true, set_call_graph},
	{"stack-size", true, set_stack_size},
	{"max-stack", true, set_max_stack},
	{"branch_type", true, set_branch_type},
	{"inherit", false, set_inherit},
	{"no-inherit", false, set_inherit},
	{"pinned", true, set_payload},
	{"type", true, set_payload},
};

static const struct common_term *find_common_term(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		if (span_is(name, common_terms[i].name))
			return &common_terms[i];
	return NULL;
}

static bool find_format(const struct capture_event *event, struct span name, struct pmu_format *ret)
{
	// A probe's configs are made from its function or path.
	if (event->kind == EVENT_PROBE)
		return false;
	return pmu_format_of_config(name, ret) ||
	       (event->pmu && pmu_find_format(event->pmu, name, ret));
}

static struct pdata_error *set_format(const struct term *term, const struct pmu_format *format,
				      struct capture_event *event)
{
	uint64_t value;
	TRY(term_number(term, pmu_format_max(format), &value));
	pmu_format_set(format, value, &event->attr);
	return NULL;
}

static struct pdata_error *unknown_term(struct span name, const struct capture_event *event)
{
	AUTO(host_names_deinit) struct host_names formats = {0};
	if (event->pmu && event->kind != EVENT_PROBE)
		TRY(host_list(&formats, PMU_FOLDER "/%s/format", event->pmu->name));
	AUTO(buffer_deinit) struct buffer known = {0};
	vector_for_each(format, &formats.all)
		buffer_printf(&known, " %s", *format);
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		if (common_terms[i].apply != set_payload || event->kind == EVENT_BPF_OUTPUT)
			buffer_printf(&known, " %s", common_terms[i].name);
	TRY(buffer_check(&known));
	return error_remedy(error_new(ERROR_USAGE, "unknown term '%.*s'", SPAN_ARGS(name)),
			    "This event takes:%s.", buffer_string(&known));
}

static bool is_given(const struct capture_event *event, const struct pmu_format *format)
{
	return (event->given_bits[format->config] & format->bits) == format->bits;
}

struct pdata_error *terms_apply_alias(const char *terms, struct event_list *list,
				      struct capture_event *event)
{
	TRY(event_list_printf(list, &event->alias, "%s", terms));
	for (struct alias_walk walk = {event->alias}; pmu_alias_next(&walk);) {
		struct term term = {walk.name};
		if (walk.value.size)
			TRY(event_list_printf(list, &term.value, "%.*s", SPAN_ARGS(walk.value)));
		struct pmu_format format;
		if (!find_format(event, term.name, &format))
			return unknown_term(term.name, event);
		if (!span_is(walk.value, "?") && !is_given(event, &format))
			TRY(set_format(&term, &format, event));
	}
	return NULL;
}

struct pdata_error *terms_check_complete(const struct capture_event *event)
{
	struct pmu_format format;
	for (struct alias_walk walk = {event->alias}; pmu_alias_next(&walk);)
		if (span_is(walk.value, "?") && find_format(event, walk.name, &format) &&
		    !is_given(event, &format))
			return error_remedy(error_new(ERROR_USAGE,
						      "this event needs a value for %.*s",
						      SPAN_ARGS(walk.name)),
					    "Add %.*s=NUMBER to the terms between its slashes.",
					    SPAN_ARGS(walk.name));
	return NULL;
}

// In PMU/NAME/, the name may be an alias, a raw code or one of the generic events.
static struct pdata_error *apply_event_name(struct span name, struct event_list *list,
					    struct capture_event *event)
{
	const struct pmu *pmu = event->pmu;
	struct host_text alias;
	struct attr generic = {0};
	if (!pmu || event->kind == EVENT_PROBE)
		return unknown_term(name, event);
	if (event->tracer && event->tracer->choose_sink && name.data[0] == '@')
		return event->tracer->choose_sink(event, span_slice(name, 1, name.size));
	if (pmu_find_alias(pmu, name, &alias))
		return terms_apply_alias(alias.text, list, event);
	if (!generic_event_parse(name, &generic) || generic.type == ATTR_TYPE_SOFTWARE)
		return unknown_term(name, event);
	event->attr.type = generic.type;
	event->attr.config = generic.config;
	generic_event_bind(&event->attr, pmu);
	return NULL;
}

static struct pdata_error *apply_term(const struct term *term, struct event_list *list,
				      struct capture_event *event)
{
	struct pmu_format format;
	if (find_format(event, term->name, &format)) {
		event->given_bits[format.config] |= format.bits;
		return set_format(term, &format, event);
	}
	const struct common_term *common = find_common_term(term->name);
	if (!common)
		return term->value ? unknown_term(term->name, event)
				   : apply_event_name(term->name, list, event);
	if (common->needs_value && !term->value)
		return error_new(ERROR_USAGE, "%s needs a value", common->name);
	return common->apply(term, event);
}

struct pdata_error *terms_parse(struct scanner *scanner, struct event_list *list,
				struct capture_event *event)
{
	if (scanner_accept(scanner, "/"))
		return NULL;
	do {
		const char *start = scanner->at;
		struct term term;
		TRY(take_term(scanner, list, &term));
		TRY(scanner_point(scanner, scanner_since(scanner, start),
				  apply_term(&term, list, event)));
	} while (scanner_accept(scanner, ","));
	if (!scanner_accept(scanner, "/"))
		return scanner_mistake(scanner, scanner_here(scanner),
				       "expected / after the terms");
	return NULL;
}

// The first letter of a family excludes all its levels, and each letter then admits its own.
static void admit(struct attr *attr, bool *seen, uint64_t family, uint64_t level)
{
	if (!*seen)
		attr->flags |= family;
	*seen = true;
	attr->flags &= ~level;
}

static bool apply_modifier(char letter, struct capture_event *event, bool *has_side)
{
	const uint64_t levels = ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
	const uint64_t sides = ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST;
	struct attr *attr = &event->attr;
	switch (letter) {
	case 'u':
		admit(attr, &event->has_privilege, levels, ATTR_EXCLUDE_USER);
		return true;
	case 'k':
		admit(attr, &event->has_privilege, levels, ATTR_EXCLUDE_KERNEL);
		return true;
	case 'h':
		admit(attr, &event->has_privilege, levels, ATTR_EXCLUDE_HV);
		return true;
	case 'G':
		admit(attr, has_side, sides, ATTR_EXCLUDE_GUEST);
		return true;
	case 'H':
		admit(attr, has_side, sides, ATTR_EXCLUDE_HOST);
		return true;
	case 'I':
		attr->flags |= ATTR_EXCLUDE_IDLE;
		return true;
	case 'D':
		attr->flags |= ATTR_PINNED;
		return true;
	case 'e':
		attr->flags |= ATTR_EXCLUSIVE;
		return true;
	case 'p':
		attr->flags += BIT(ATTR_PRECISE_SHIFT);
		return true;
	case 'P':
		event->most_precise = true;
		return true;
	case 'S':
		event->reads_counters = true;
		return true;
	default:
		return false;
	}
}

struct pdata_error *modifiers_apply(const struct scanner *scanner, struct span modifiers,
				    struct capture_event *event)
{
	bool has_side = false;
	for (size_t i = 0; i < modifiers.size; i++) {
		char letter = (char)modifiers.data[i];
		struct span culprit = span_slice(modifiers, i, 1);
		if (letter == 'p' && (event->attr.flags & ATTR_PRECISE_MASK) == ATTR_PRECISE_MASK)
			return scanner_mistake(scanner, culprit, "the highest precision is ppp");
		if (!apply_modifier(letter, event, &has_side))
			return error_remedy(
				scanner_mistake(scanner, culprit, "unknown modifier"),
				"The modifiers are u, k, h, G, H, I, D, e, p, P and S.");
	}
	event->has_side |= has_side;
	return NULL;
}
