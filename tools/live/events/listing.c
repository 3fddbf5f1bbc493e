#include "tools/live/events/listing.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "format/text/json.h"
#include "tools/live/events/generic.h"
#include "tools/live/events/tracefs.h"
#include "tools/live/events/trial.h"
#include "tools/live/tracers/tracer.h"
#include "tools/output/console.h"

struct event_lister {
	char **globs;
	struct json json; // Has no `out` for text.
	struct event_list list;
	size_t printed;
};

static void listing_deinit(struct event_lister *listing)
{
	event_list_deinit(&listing->list);
}

// perf has shorter words for some kinds.
static bool names_kind(const char *word, const char *kind)
{
	static const char *const synonyms[][2] = {
		{"hw", "hardware"}, {"sw", "software"}, {"hwcache", "cache"}};
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (strcmp(word, synonyms[i][0]) == 0)
			word = synonyms[i][1];
	return strcmp(word, kind) == 0;
}

static bool is_kind(const char *word)
{
	static const char *const kinds[] = {"hardware", "software",   "cache", "pmu",
					    "tracer",	"breakpoint", "probe", "tracepoint"};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (names_kind(word, kinds[i]))
			return true;
	return false;
}

static bool is_wanted(const struct event_lister *listing, const char *name, const char *kind)
{
	for (char **glob = listing->globs; *glob; glob++)
		if (is_kind(*glob)
			    ? names_kind(*glob, kind)
			    : fnmatch(*glob, name, FNM_CASEFOLD) == 0 || strcasestr(name, *glob))
			return true;
	return !listing->globs[0];
}

static PRINTF_LIKE(3, 4) struct pdata_error *print(struct event_lister *listing, const char *kind,
						   const char *format, ...)
{
	char name[2 * NAME_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	if (!is_wanted(listing, name, kind))
		return NULL;
	struct json *json = &listing->json;
	if (json->out) {
		json_open_object(json, NULL);
		json_string(json, "name", name);
		json_string(json, "kind", kind);
		json_close_object(json);
	} else {
		buffer_printf(console_output(), "%-55s %s\n", name, kind);
	}
	listing->printed++;
	return console_spill();
}

// Only the kernel knows which of the generic events the processor has.
static struct pdata_error *print_generic(void *context, const char *name, const struct attr *attr)
{
	if (attr->type == ATTR_TYPE_SOFTWARE)
		return print(context, "software", "%s", name);
	int errnum = trial_of_event(*attr, 0, -1);
	if (errnum == ENOMEM)
		return error_no_memory();
	if (errnum && errnum != EACCES && errnum != EPERM)
		return NULL;
	return print(context, attr->type == ATTR_TYPE_HARDWARE ? "hardware" : "cache", "%s", name);
}

// With the terms that it leaves to the user.
static struct pdata_error *print_alias(struct event_lister *listing, const struct pmu *pmu,
				       const char *alias)
{
	struct host_text terms;
	pmu_find_alias(pmu, span_of_string(alias), &terms);
	AUTO(buffer_deinit) struct buffer open_terms = {0};
	for (struct alias_walk walk = {terms.text}; pmu_alias_next(&walk);)
		if (span_is(walk.value, "?"))
			buffer_printf(&open_terms, ",%.*s=?", SPAN_ARGS(walk.name));
	return print(listing, "pmu", "%s/%s%s/", pmu->name, alias, buffer_string(&open_terms))
		       ?: buffer_check(&open_terms);
}

static struct pdata_error *print_pmu(struct event_lister *listing, const struct pmu *pmu)
{
	const struct tracer *tracer = tracer_of_pmu(pmu);
	if (tracer)
		return tracer->describe ? print(listing, "tracer", "%s//", pmu->name) : NULL;
	if (pmu->type == ATTR_TYPE_BREAKPOINT)
		return print(listing, "breakpoint", "mem:ADDRESS[/LENGTH][:rwx]");
	if (strcmp(pmu->name, "kprobe") == 0)
		return print(listing, "probe", "kprobe:FUNCTION[+OFFSET]")
			       ?: print(listing, "probe", "kretprobe:FUNCTION");
	if (strcmp(pmu->name, "uprobe") == 0)
		return print(listing, "probe", "uprobe:PATH:SYMBOL[+OFFSET]")
			       ?: print(listing, "probe", "uretprobe:PATH:SYMBOL");

	AUTO(host_names_deinit) struct host_names aliases = {0};
	TRY(host_list(&aliases, PMU_FOLDER "/%s/events", pmu->name));
	// A name with a dot gives the unit or the scale of another.
	vector_for_each(alias, &aliases.all)
		if (!strchr(*alias, '.'))
			TRY(print_alias(listing, pmu, *alias));
	return NULL;
}

struct pdata_error *events_print_listing(char **globs, bool json)
{
	AUTO(listing_deinit)
	struct event_lister listing = {globs, {json ? console_output() : NULL}};
	struct event_list *list = &listing.list;
	struct span all = span_of_string("*");
	TRY(pmus_load(&list->pmus));
	AUTO(error_guard) struct pdata_error *no_tracepoints = tracefs_add_matches(list, all, all);
	if (no_tracepoints && no_tracepoints->code == ERROR_NO_MEMORY)
		return HAND_OVER(no_tracepoints);

	console_start_pager();
	if (json) {
		json_open_object(&listing.json, NULL);
		json_open_array(&listing.json, "events");
	}
	TRY(generic_events_visit(print_generic, &listing));
	vector_for_each(pmu, &list->pmus.all)
		TRY(print_pmu(&listing, pmu));
	vector_for_each(event, &list->events)
		TRY(print(&listing, "tracepoint", "%s:%s", event->system, event->tracepoint));
	if (json) {
		json_close_array(&listing.json);
		json_close_object(&listing.json);
		json_end_line(&listing.json);
	}
	if (no_tracepoints && (is_wanted(&listing, "", "tracepoint") || !listing.printed))
		console_note("no tracepoints are listed: %s", no_tracepoints->message);
	return listing.printed ? NULL : error_new(ERROR_NOT_FOUND, "no event matches");
}
