#include "tools/live/tracers/address_filter.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "tools/live/events/functions.h"
#include "tools/live/events/scanner.h"
#include "tools/live/tracers/tracer.h"

// A number, or SYMBOL [#N].
struct bound {
	struct span text; // Empty if it was left out.
	const char *symbol;
	int which;
	uint64_t number;
};

struct filter {
	const char *action; // As the kernel calls it.
	bool is_range;
	struct bound start, end;
	const char *path;
};

static bool accept_mark(struct scanner *scanner, const char *mark)
{
	scanner->at += strspn(scanner->at, SPACES);
	return scanner_accept(scanner, mark);
}

static struct span take_word(struct scanner *scanner, const char *stops)
{
	scanner->at += strspn(scanner->at, SPACES);
	return scanner_until(scanner, stops);
}

static struct pdata_error *parse_action(struct scanner *scanner, struct filter *filter)
{
	static const struct {
		const char *word, *action;
		bool is_range;
	} actions[] = {
		{"filter", "filter", true},
		{"start", "start", false},
		{"stop", "stop", false},
		{"tracestop", "stop", true},
	};
	struct span word = take_word(scanner, SPACES ",");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (span_is(word, actions[i].word)) {
			filter->action = actions[i].action;
			filter->is_range = actions[i].is_range;
			return NULL;
		}
	}
	return scanner_mistake(scanner, word, "expected filter, start, stop or tracestop");
}

static struct pdata_error *parse_bound(struct scanner *scanner, struct event_list *list,
				       struct bound *bound)
{
	bound->text = take_word(scanner, SPACES ",/@#");
	bound->which = FUNCTION_ONLY;
	if (!bound->text.size)
		return scanner_mistake(scanner, bound->text, "expected a number or a symbol");
	if (number_from_text(bound->text, &bound->number))
		return NULL;
	TRY(event_list_printf(list, &bound->symbol, "%.*s", SPAN_ARGS(bound->text)));
	if (!accept_mark(scanner, "#"))
		return NULL;

	struct span word = take_word(scanner, SPACES ",/@");
	uint64_t which = FUNCTION_GLOBAL;
	if (!span_is(word, "g") && !span_is(word, "G") &&
	    (!number_from_text(word, &which) || which > INT32_MAX))
		return scanner_mistake(scanner, word, "expected a number, or g for the global one");
	bound->which = (int)which;
	return NULL;
}

static struct pdata_error *parse_filter(struct scanner *scanner, struct event_list *list,
					struct filter *filter)
{
	TRY(parse_action(scanner, filter));
	TRY(parse_bound(scanner, list, &filter->start));
	if (accept_mark(scanner, "/"))
		TRY(parse_bound(scanner, list, &filter->end));
	if (!accept_mark(scanner, "@"))
		return NULL;
	struct span path = take_word(scanner, SPACES ",");
	TRY(scanner_point(scanner, path, file_resolve_path(list, path, &filter->path)));
	if (filter->path[strcspn(filter->path, SPACES ",")])
		return scanner_mistake(scanner, path,
				       "the kernel takes no space or comma in a filter's path: %s",
				       filter->path);
	return NULL;
}

static struct pdata_error *find_bound(const struct filter *filter, const struct bound *bound,
				      struct code_range *ret)
{
	*ret = (struct code_range){.start = bound->number};
	if (!bound->symbol)
		return NULL;
	if (strcmp(bound->symbol, "*") != 0)
		return function_find(filter->path, bound->symbol, bound->which, ret);
	struct stat status;
	if (!filter->path)
		return error_new(ERROR_USAGE, "* stands for a whole file, and needs @ FILE");
	if (stat(filter->path, &status))
		return error_system(errno, "cannot read %s", filter->path);
	ret->size = status.st_size;
	return NULL;
}

// A range ends after its size, or with the symbol that stands in its place, or with its start.
static struct pdata_error *find_range(const struct scanner *scanner, const struct filter *filter,
				      struct code_range *ret)
{
	TRY(scanner_point(scanner, filter->start.text, find_bound(filter, &filter->start, ret)));
	if (filter->end.symbol) {
		struct code_range last;
		TRY(scanner_point(scanner, filter->end.text,
				  find_bound(filter, &filter->end, &last)));
		if (last.start + last.size <= ret->start)
			return scanner_mistake(scanner, filter->end.text,
					       "this comes before the start of the range");
		ret->size = last.start + last.size - ret->start;
	} else if (filter->end.text.size || !filter->is_range) {
		ret->size = filter->end.number;
	}
	if (filter->is_range && !ret->size)
		return scanner_mistake(scanner, filter->start.text,
				       "this range needs a size: write START / SIZE");
	return NULL;
}

static struct pdata_error *translate_filter(struct scanner *scanner, struct event_list *list,
					    struct buffer *out)
{
	struct filter filter = {0};
	struct code_range range;
	TRY(parse_filter(scanner, list, &filter));
	TRY(find_range(scanner, &filter, &range));
	buffer_printf(out, "%s%s 0x%" PRIx64, out->size ? "," : "", filter.action, range.start);
	if (range.size)
		buffer_printf(out, "/0x%" PRIx64, range.size);
	if (filter.path)
		buffer_printf(out, "@%s", filter.path);
	return buffer_check(out);
}

unsigned address_filter_limit(const struct pmu *pmu)
{
	int64_t limit;
	return host_number(&limit, PMU_FOLDER "/%s/nr_addr_filters", pmu->name) ? limit : 0;
}

struct pdata_error *address_filter_resolve(struct event_list *list, struct capture_event *event)
{
	struct scanner scanner = {event->filter, event->filter};
	AUTO(buffer_deinit) struct buffer text = {0};
	unsigned limit = address_filter_limit(event->pmu), count = 0;
	do {
		if (count++ == limit)
			return scanner_mistake(
				&scanner, span_of_string(scanner.at),
				"%s takes at most %u address filters on this processor",
				event->pmu->name, limit);
		TRY(translate_filter(&scanner, list, &text));
		scanner.at += strspn(scanner.at, SPACES ",");
	} while (*scanner.at);
	return event_list_printf(list, &event->kernel_filter, "%.*s",
				 SPAN_ARGS(buffer_span(&text)));
}

struct pdata_error *address_filter_advise(struct pdata_error *error,
					  const struct capture_event *event, bool cpu_wide,
					  int errnum)
{
	bool some_have_files = false, all_have_files = true;
	struct scanner scanner = {event->kernel_filter, event->kernel_filter};
	do {
		struct span filter = scanner_until(&scanner, ",");
		bool has_file = memchr(filter.data, '@', filter.size);
		some_have_files |= has_file;
		all_have_files &= has_file;
	} while (scanner_accept(&scanner, ","));

	if (errnum == EINVAL && !all_have_files && event->attr.flags & ATTR_EXCLUDE_KERNEL)
		return error_remedy(
			error,
			"Before Linux 5.18, a filter without a file needs an event that traces the kernel too. For user code, write `@ FILE` after it.");
	if (errnum == EOPNOTSUPP && some_have_files && cpu_wide)
		return error_remedy(error, "A filter on a file needs a command, -p or -t.");
	if (event->tracer == &intel_pt_tracer)
		return error_remedy(error, "intel_pt takes only filter and tracestop.");
	return error_remedy(
		error, "Give ranges (filter) or single addresses (start and stop), but not both.");
}
