#include "tools/live/events/parse.h"

#include <linux/hw_breakpoint.h>

#include "format/event_names.h"
#include "format/text/suggest.h"
#include "tools/live/events/generic.h"
#include "tools/live/events/probe.h"
#include "tools/live/events/terms.h"
#include "tools/live/events/tracefs.h"
#include "tools/live/tracers/tracer.h"

#define WORD_STOPS ":/,{}="

struct parser {
	struct scanner scanner;
	struct event_list *list;
	// A hybrid processor has a PMU for each kind of core. An event or group that needs one is
	// parsed once for each.
	const struct pmu *core;
	bool used_core;
};

static struct pdata_error *unknown_event(struct parser *parser, struct span name)
{
	struct suggestion suggestion = {0};
	TRY(event_list_printf(parser->list, &suggestion.typed, "%.*s", SPAN_ARGS(name)));
	for (const struct generic_event *event = generic_events; event->name; event++) {
		suggestion_offer(&suggestion, event->name);
		suggestion_offer(&suggestion, event->alias ?: event->name);
	}
	struct pdata_error *error =
		scanner_mistake(&parser->scanner, name, "unknown event '%s'", suggestion.typed);
	if (suggestion.best)
		return error_remedy(error, "Did you mean %s? " LIST_REMEDY, suggestion.best);
	return error_remedy(error, LIST_REMEDY);
}

// ADDRESS[/LENGTH][:ACCESS]
static struct pdata_error *parse_breakpoint(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	struct capture_event *event;
	TRY(event_list_add(parser->list, EVENT_BREAKPOINT, &event));
	struct attr *attr = &event->attr;
	attr->type = ATTR_TYPE_BREAKPOINT;
	TRY(scanner_number(scanner, WORD_STOPS, "an address", &attr->config1));
	if (scanner->at[0] == '/' && scanner->at[1] >= '0' && scanner->at[1] <= '9') {
		const char *start = ++scanner->at;
		TRY(scanner_number(scanner, WORD_STOPS, "a length", &attr->config2));
		if (!attr->config2)
			return scanner_mistake(scanner, scanner_since(scanner, start),
					       "a breakpoint's length must be above 0");
	}
	if (scanner->at[0] == ':' && scanner->at[1] && strchr("rwx", scanner->at[1])) {
		const char *start = ++scanner->at;
		for (; *scanner->at && strchr("rwx", *scanner->at); scanner->at++)
			attr->bp_type |= *scanner->at == 'r'   ? HW_BREAKPOINT_R
					 : *scanner->at == 'w' ? HW_BREAKPOINT_W
							       : HW_BREAKPOINT_X;
		if (attr->bp_type > HW_BREAKPOINT_X)
			return scanner_mistake(scanner, scanner_since(scanner, start),
					       "x cannot be combined with r or w");
	}
	attr->bp_type = attr->bp_type ?: HW_BREAKPOINT_RW;
	if (!attr->config2)
		attr->config2 = attr->bp_type == HW_BREAKPOINT_X && host_arch() != ARCH_ARM64
					? sizeof(long)
					: HW_BREAKPOINT_LEN_4;
	return NULL;
}

static struct pdata_error *add_generic(struct parser *parser, const struct attr *attr)
{
	bool is_software = attr->type == ATTR_TYPE_SOFTWARE;
	bool is_output = is_software && attr->config == SOFTWARE_BPF_OUTPUT;
	struct capture_event *event;
	TRY(event_list_add(parser->list, is_output ? EVENT_BPF_OUTPUT : EVENT_COUNTER, &event));
	event->attr = *attr;
	if (parser->core && !is_software) {
		parser->used_core = true;
		event->pmu = parser->core;
		generic_event_bind(&event->attr, parser->core);
	}
	return NULL;
}

static struct pdata_error *add_on_pmu(struct parser *parser, const struct pmu *pmu,
				      struct capture_event **ret)
{
	const struct tracer *tracer = tracer_of_pmu(pmu);
	if (tracer && !tracer->describe)
		return error_remedy(error_new(ERROR_UNSUPPORTED,
					      "pdata cannot record the trace of %s", pmu->name),
				    "Use `perf record`, and then `pdata archive`.");
	TRY(event_list_add(parser->list, tracer ? EVENT_TRACER : EVENT_COUNTER, ret));
	struct capture_event *event = *ret;
	event->pmu = pmu;
	event->tracer = tracer;
	event->attr.type = pmu->type;
	if (tracer)
		tracer->set_defaults(event);
	return NULL;
}

// The PMU that has an alias: the core at hand if every kind of core has it, or else the first.
static const struct pmu *find_alias_owner(struct parser *parser, struct span name)
{
	const struct pmu *first = NULL;
	size_t cores = 0;
	struct host_text terms;
	vector_for_each(pmu, &parser->list->pmus.all) {
		if (pmu_find_alias(pmu, name, &terms)) {
			first = first ?: pmu;
			cores += pmu->is_core;
		}
	}
	if (!parser->core || cores < parser->list->pmus.core_count)
		return first;
	parser->used_core = true;
	return parser->core;
}

static bool comes_before_modifiers(const struct scanner *scanner)
{
	if (*scanner->at != ':')
		return true;
	const char *end = scanner->at + 1 + strspn(scanner->at + 1, "ukhGHIDepPS");
	return !*end || strchr(",}", *end);
}

// A generic event, a PMU, an alias or the system of a tracepoint.
static struct pdata_error *parse_word(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	struct span word = scanner_until(scanner, WORD_STOPS);
	if (!word.size)
		return scanner_mistake(scanner, word, "expected an event");

	struct attr attr = {0};
	if (generic_event_parse(word, &attr))
		return add_generic(parser, &attr);

	struct capture_event *event = NULL;
	const struct pmu *pmu = pmus_find(&parser->list->pmus, word);
	if (*scanner->at == '/' && (span_is(word, "kprobe") || span_is(word, "uprobe")))
		return scanner_mistake(scanner, word,
				       "write a probe as kprobe:FUNCTION or uprobe:PATH:SYMBOL");
	if (*scanner->at == '/' && pmu)
		return add_on_pmu(parser, pmu, &event);

	if (!comes_before_modifiers(scanner)) {
		scanner->at++;
		struct span name = scanner_until(scanner, WORD_STOPS);
		return scanner_point(scanner, scanner_since(scanner, (const char *)word.data),
				     tracefs_add_matches(parser->list, word, name));
	}
	struct host_text terms;
	pmu = find_alias_owner(parser, word);
	if (!pmu || !pmu_find_alias(pmu, word, &terms))
		return unknown_event(parser, word);
	TRY(add_on_pmu(parser, pmu, &event));
	return scanner_point(scanner, word, terms_apply_alias(terms.text, parser->list, event));
}

static struct pdata_error *parse_base(struct parser *parser)
{
	enum probe_kind probe = probe_accept_prefix(&parser->scanner);
	if (probe)
		return probe_parse(&parser->scanner, probe, parser->list);
	if (scanner_accept(&parser->scanner, "mem:"))
		return parse_breakpoint(parser);
	return parse_word(parser);
}

// The length of the path of a BPF object that comes next, or 0.
static size_t bpf_path_length(const char *text)
{
	size_t limit = strcspn(text, ":=,{}");
	for (size_t end = 3; end <= limit; end++)
		if (text[end - 2] == '.' && strchr("oc", text[end - 1]) && strchr("/,", text[end]))
			return end;
	return 0;
}

// maps:MAP:event=EVENT or map:MAP.event=EVENT
static struct pdata_error *parse_map_link(struct parser *parser, struct map_link *ret)
{
	struct scanner *scanner = &parser->scanner;
	const char *start = scanner->at;
	bool has_prefix = scanner_accept(scanner, "maps:") || scanner_accept(scanner, "map:");
	struct span map = scanner_until(scanner, ":.,/");
	bool has_key = scanner_accept(scanner, ":event=") || scanner_accept(scanner, ".event=");
	struct span event = scanner_until(scanner, ",/");
	if (!has_prefix || !map.size || !has_key || !event.size)
		return scanner_mistake(scanner, scanner_since(scanner, start),
				       "expected map:MAP.event=EVENT");
	TRY(event_list_printf(parser->list, &ret->map, "%.*s", SPAN_ARGS(map)));
	return event_list_printf(parser->list, &ret->event, "%.*s", SPAN_ARGS(event));
}

static struct pdata_error *parse_bpf_source(struct parser *parser, size_t length)
{
	struct scanner *scanner = &parser->scanner;
	TRY(vector_append(&parser->list->bpf_sources, (struct bpf_source){0}));
	struct bpf_source *source = vector_last(&parser->list->bpf_sources);
	TRY(event_list_printf(parser->list, &source->path, "%.*s", (int)length, scanner->at));
	scanner->at += length;
	if (!scanner_accept(scanner, "/") || scanner_accept(scanner, "/"))
		return NULL;
	do {
		struct map_link link;
		TRY(parse_map_link(parser, &link));
		TRY(vector_append(&source->links, link));
	} while (scanner_accept(scanner, ","));
	if (!scanner_accept(scanner, "/"))
		return scanner_mistake(scanner, scanner_here(scanner), "expected / after the maps");
	return NULL;
}

// [/TERMS/][[:]MODIFIERS]
static struct pdata_error *parse_suffix(struct parser *parser, struct capture_event *event)
{
	struct scanner *scanner = &parser->scanner;
	bool has_terms = scanner_accept(scanner, "/");
	if (has_terms)
		TRY(terms_parse(scanner, parser->list, event));
	bool has_colon = scanner_accept(scanner, ":");
	if (!has_terms && !has_colon)
		return NULL;
	struct span modifiers = scanner_until(scanner, ",}" SPACES);
	if (has_colon && !modifiers.size)
		return scanner_mistake(scanner, modifiers, "expected modifiers");
	event->has_modifiers = true;
	return modifiers_apply(scanner, modifiers, event);
}

// An event is called what the user wrote, with a glob's match or a hybrid's PMU filled in.
static struct pdata_error *name_event(struct parser *parser, struct capture_event *event,
				      struct span base, struct span suffix)
{
	struct event_list *list = parser->list;
	if (event->kind == EVENT_TRACEPOINT)
		return event_list_printf(list, &event->name, "%s:%s%.*s", event->system,
					 event->tracepoint, SPAN_ARGS(suffix));
	if (!event->pmu || event->pmu != parser->core || span_is(base, event->pmu->name))
		return event_list_printf(list, &event->name, "%.*s%.*s", SPAN_ARGS(base),
					 SPAN_ARGS(suffix));
	event->has_modifiers = true;
	bool has_terms = suffix.size && suffix.data[0] == '/';
	return event_list_printf(list, &event->name, "%s/%.*s%c%.*s", event->pmu->name,
				 SPAN_ARGS(base), has_terms ? ',' : '/',
				 SPAN_ARGS(span_slice(suffix, 1, suffix.size)));
}

// [NAME=]BASE SUFFIX [ARGUMENT...], where a glob makes the base several events.
static struct pdata_error *parse_event(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	struct event_list *list = parser->list;
	const char *start = scanner->at;
	struct span label = scanner_until(scanner, WORD_STOPS);
	if (!label.size || !scanner_accept(scanner, "=")) {
		label.size = 0;
		scanner->at = start;
	}
	start = scanner->at;
	size_t first = list->events.count;
	TRY(parse_base(parser));

	struct span base = scanner_since(scanner, start);
	const char *suffix = scanner->at;
	for (size_t i = first; i < list->events.count; i++) {
		struct capture_event *event = &list->events.items[i];
		scanner->at = suffix;
		TRY(parse_suffix(parser, event));
		TRY(scanner_point(scanner, scanner_since(scanner, start),
				  terms_check_complete(event)));
		if (label.size) {
			event->has_own_name = true;
			TRY(event_list_printf(list, &event->name, "%.*s", SPAN_ARGS(label)));
		} else if (!event->has_own_name) {
			TRY(name_event(parser, event, base, scanner_since(scanner, suffix)));
		}
		if (event->kind == EVENT_PROBE)
			TRY(probe_parse_arguments(scanner, list, event));
	}
	return NULL;
}

// [NAME]{EVENT,...}[:MODIFIERS], from after the brace.
static struct pdata_error *parse_group(struct parser *parser, struct span name)
{
	struct scanner *scanner = &parser->scanner;
	struct event_list *list = parser->list;
	size_t leader = list->events.count;
	do {
		scanner->at += strspn(scanner->at, " ");
		TRY(parse_event(parser));
	} while (scanner_accept(scanner, ","));
	if (!scanner_accept(scanner, "}"))
		return scanner_mistake(scanner, scanner_here(scanner),
				       "expected } after the group");
	struct span modifiers =
		scanner_accept(scanner, ":") ? scanner_until(scanner, ",") : scanner_here(scanner);

	for (size_t i = leader; i < list->events.count; i++) {
		list->events.items[i].leader = leader;
		TRY(modifiers_apply(scanner, modifiers, &list->events.items[i]));
	}
	if (!name.size)
		name = span_of_string(UNNAMED_GROUP);
	return event_list_printf(list, &list->events.items[leader].group, "%.*s", SPAN_ARGS(name));
}

static struct pdata_error *parse_group_or_event(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	const char *start = scanner->at;
	struct span name = scanner_until(scanner, WORD_STOPS);
	if (scanner_accept(scanner, "{"))
		return parse_group(parser, name);
	scanner->at = start;
	return parse_event(parser);
}

static struct pdata_error *parse_item(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	scanner->at += strspn(scanner->at, " ");
	size_t path_length = bpf_path_length(scanner->at);
	if (path_length)
		return parse_bpf_source(parser, path_length);
	if (parser->list->pmus.core_count < 2)
		return parse_group_or_event(parser);

	const char *start = scanner->at;
	parser->used_core = false;
	vector_for_each(pmu, &parser->list->pmus.all) {
		if (!pmu->is_core)
			continue;
		parser->core = pmu;
		scanner->at = start;
		TRY(parse_group_or_event(parser));
		if (!parser->used_core)
			break;
	}
	return NULL;
}

struct pdata_error *events_parse(struct event_list *list, const char *text)
{
	struct parser parser = {.scanner = {text, text}, .list = list};
	struct scanner *scanner = &parser.scanner;
	do
		TRY(parse_item(&parser));
	while (scanner_accept(scanner, ","));
	if (*scanner->at)
		return scanner_mistake(scanner, span_of_string(scanner->at),
				       "expected a comma or the end");
	return NULL;
}
