#include "tools/live/events/probe.h"

#include <ctype.h>
#include <errno.h>

#include "tools/live/events/functions.h"
#include "tools/live/events/variables.h"

#define NUMBER_STOPS ":/,}%" SPACES
#define NAME_STOPS "+" NUMBER_STOPS

enum probe_kind probe_accept_prefix(struct scanner *scanner)
{
	static const char *const prefixes[] = {
		[PROBE_KERNEL] = "kprobe:",
		[PROBE_KERNEL_RETURN] = "kretprobe:",
		[PROBE_USER] = "uprobe:",
		[PROBE_USER_RETURN] = "uretprobe:",
	};
	for (enum probe_kind kind = PROBE_KERNEL; kind < ARRAY_SIZE(prefixes); kind++)
		if (scanner_accept(scanner, prefixes[kind]))
			return kind;
	return PROBE_NONE;
}

static void accept_return(struct scanner *scanner, struct probe *probe)
{
	if (scanner_accept(scanner, "%return"))
		probe->kind = probe_is_user(probe) ? PROBE_USER_RETURN : PROBE_KERNEL_RETURN;
}

// SYMBOL[+OFFSET] or a number, and then perhaps %return. A C++ name may hold "::", but one colon
// starts the modifiers.
static struct pdata_error *parse_location(struct scanner *scanner, struct event_list *list,
					  struct probe *probe)
{
	const char *start = scanner->at;
	if (*start >= '0' && *start <= '9') {
		TRY(scanner_number(scanner, NUMBER_STOPS, "an address or offset", &probe->offset));
		accept_return(scanner, probe);
		return NULL;
	}
	do
		scanner_until(scanner, NAME_STOPS);
	while (scanner_accept(scanner, "::"));
	struct span symbol = scanner_since(scanner, start);
	if (!symbol.size)
		return scanner_mistake(scanner, symbol, "expected a function");
	TRY(event_list_printf(list, &probe->symbol, "%.*s", SPAN_ARGS(symbol)));

	start = scanner->at;
	if (scanner_accept(scanner, "+"))
		TRY(scanner_number(scanner, NUMBER_STOPS, "an offset", &probe->offset));
	accept_return(scanner, probe);
	if (probe->offset && probe_is_return(probe))
		return scanner_mistake(scanner, scanner_since(scanner, start),
				       "a return probe takes no offset");
	return NULL;
}

// The kernel takes any offset in the file, and at a wrong one gives no samples.
static struct pdata_error *find_file_offset(struct probe *probe)
{
	struct code_range range = {0};
	if (probe->symbol)
		TRY(function_find(probe->path, probe->symbol, FUNCTION_ONLY, &range));
	if (range.size && probe->offset >= range.size)
		return error_new(ERROR_USAGE, "%s is only %llu bytes long", probe->symbol,
				 (unsigned long long)range.size);
	probe->offset += range.start;
	return file_address_of_code(probe->path, probe->offset, &(uint64_t){0});
}

// PATH:LOCATION
static struct pdata_error *parse_user_location(struct scanner *scanner, struct event_list *list,
					       struct probe *probe)
{
	struct span path = scanner_until(scanner, ":");
	if (!path.size || !scanner_accept(scanner, ":"))
		return scanner_mistake(scanner, path, "expected PATH:SYMBOL or PATH:0xOFFSET");
	TRY(scanner_point(scanner, path, file_resolve_path(list, path, &probe->path)));
	const char *start = scanner->at;
	TRY(parse_location(scanner, list, probe));
	return scanner_point(scanner, scanner_since(scanner, start), find_file_offset(probe));
}

struct pdata_error *probe_parse(struct scanner *scanner, enum probe_kind kind,
				struct event_list *list)
{
	struct capture_event *event;
	TRY(event_list_add(list, EVENT_PROBE, &event));
	struct probe *probe = &event->probe;
	probe->kind = kind;
	TRY(probe_is_user(probe) ? parse_user_location(scanner, list, probe)
				 : parse_location(scanner, list, probe));

	const char *pmu = probe_is_user(probe) ? "uprobe" : "kprobe";
	event->pmu = pmus_find(&list->pmus, span_of_string(pmu));
	if (!event->pmu)
		return error_remedy(
			error_new(ERROR_UNSUPPORTED, "this kernel has no %s PMU", pmu),
			"It takes Linux 4.17 or later, built with CONFIG_%cPROBE_EVENTS.",
			probe_is_user(probe) ? 'U' : 'K');
	event->attr.type = event->pmu->type;
	event->attr.config2 = probe->offset;
	if (probe_is_return(probe) && !pmu_set_term(event->pmu, "retprobe", 1, &event->attr))
		return error_new(ERROR_UNSUPPORTED, "this kernel has no return probes");
	return NULL;
}

static struct pdata_error *translate_argument(const struct scanner *scanner, struct span word,
					      struct variables **variables,
					      const struct probe *probe, struct buffer *out)
{
	// tracefs would take the rest for a comment.
	if (memchr(word.data, '#', word.size))
		return scanner_mistake(scanner, word, "an argument cannot hold a #");
	if (memmem(word.data, word.size, "$retval", strlen("$retval")) && !probe_is_return(probe))
		return error_remedy(
			scanner_mistake(scanner, word, "only a return probe has $retval"),
			"Write %%return after the function.");
	// The kernel looks up the names of its own functions' parameters, but not a program's.
	if (probe_is_user(probe) && probe_argument_is_named(word)) {
		if (probe_is_return(probe))
			return scanner_mistake(scanner, word,
					       "a function's variables are gone when it returns");
		if (!*variables)
			TRY(scanner_point(scanner, word, variables_open(probe, variables)));
		return scanner_point(scanner, word, variables_translate(*variables, word, out));
	}
	if (out->size)
		buffer_put_byte(out, ' ');
	buffer_put_span(out, span_is(word, "$params") ? span_of_string("$arg*") : word);
	return buffer_check(out);
}

static struct pdata_error *translate_arguments(struct scanner *scanner,
					       struct variables **variables,
					       const struct probe *probe, struct buffer *out)
{
	out->size = 0;
	for (size_t gap; (gap = strspn(scanner->at, SPACES));) {
		scanner->at += gap;
		struct span word = scanner_until(scanner, ",}" SPACES);
		if (word.size)
			TRY(translate_argument(scanner, word, variables, probe, out));
	}
	return buffer_check(out);
}

struct pdata_error *probe_parse_arguments(struct scanner *scanner, struct event_list *list,
					  struct capture_event *event)
{
	AUTO(buffer_deinit) struct buffer arguments = {0};
	AUTO(variables_guard) struct variables *variables = NULL;
	struct scanner again = *scanner;
	TRY(translate_arguments(scanner, &variables, &event->probe, &arguments));
	if (variables && variables_skip_prologue(variables, &event->probe))
		TRY(translate_arguments(&again, &variables, &event->probe, &arguments));
	if (!arguments.size)
		return NULL;
	event->kind = EVENT_TRACEPOINT;
	event->pmu = NULL;
	event->attr.type = ATTR_TYPE_TRACEPOINT;
	event->attr.config = event->attr.config2 = 0;
	return event_list_printf(list, &event->probe.arguments, "%.*s",
				 SPAN_ARGS(buffer_span(&arguments)));
}

bool probe_argument_is_named(struct span argument)
{
	const uint8_t *equals = memchr(argument.data, '=', argument.size);
	struct span value =
		span_slice(argument, equals ? equals + 1 - argument.data : 0, argument.size);
	return span_is(value, "$params") || span_is(value, "$arg*") ||
	       (value.size && (isalpha(value.data[0]) || value.data[0] == '_'));
}

const char *probe_place_remedy(const struct probe *probe)
{
	if (probe_is_user(probe))
		return "The kernel cannot probe the instruction at that offset.";
	return "Name a function in /proc/kallsyms that is not on the kprobe blacklist, and an offset at which an instruction starts.";
}

uint64_t probe_pointer(const struct probe *probe)
{
	return (uintptr_t)(probe_is_user(probe) ? probe->path : probe->symbol);
}
