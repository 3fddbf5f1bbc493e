#include "samples/replay/selection.h"

#include <ctype.h>

#include "format/features/events.h"
#include "format/text/text.h"
#include "format/text/words.h"

// Cuts the text up to the next separator off the front of `rest`.
static struct span next_word(struct span *rest, const char *separators)
{
	size_t size = 0;
	while (size < rest->size && !strchr(separators, rest->data[size]))
		size++;
	struct span word = span_of(rest->data, size);
	*rest = span_slice(*rest, size + 1, rest->size);
	return word;
}

static bool skip(struct span *rest, uint8_t character)
{
	if (!rest->size || rest->data[0] != character)
		return false;
	*rest = span_slice(*rest, 1, rest->size);
	return true;
}

// Takes a decimal number with at most `decimals` digits after its point, in units of the last.
static bool take_number(struct span *rest, unsigned decimals, uint64_t *ret)
{
	bool has_digits = false, has_point = false;
	for (*ret = 0; rest->size; *rest = span_slice(*rest, 1, rest->size)) {
		uint8_t character = rest->data[0];
		if (character == '.' && decimals && !has_point) {
			has_point = true;
			continue;
		}
		if (!isdigit(character))
			break;
		if ((has_point && !decimals--) || __builtin_mul_overflow(*ret, 10, ret) ||
		    __builtin_add_overflow(*ret, character - '0', ret))
			return false;
		has_digits = true;
	}
	for (; decimals; decimals--)
		if (__builtin_mul_overflow(*ret, 10, ret))
			return false;
	return has_digits;
}

static struct pdata_error *require_field(const struct recording *recording, uint64_t sample_type,
					 const char *flag, const char *what)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.sample_type & sample_type)
			return NULL;
	return error_new(ERROR_USAGE, "%s: %s needs samples that hold %s, and these do not",
			 recording->name, flag, what);
}

struct pdata_error *ranges_parse(const char *flag, const char *text, range_vector *ret)
{
	struct span rest = span_of_string(text);
	do {
		struct span word = next_word(&rest, ",");
		struct range range;
		bool valid = take_number(&word, 0, &range.first);
		range.last = range.first;
		if (valid && skip(&word, '-'))
			valid = take_number(&word, 0, &range.last);
		if (!valid || word.size || range.last < range.first || range.last > INT32_MAX)
			return error_new(ERROR_USAGE,
					 "%s takes numbers and ranges, such as 1,4-7, not '%s'",
					 flag, text);
		TRY(vector_append(ret, range));
	} while (rest.size);
	return NULL;
}

static bool parse_seconds(struct span word, struct range *ret)
{
	*ret = (struct range){0, UINT64_MAX};
	if (word.data[0] != ',' && !take_number(&word, 9, &ret->first))
		return false;
	if (skip(&word, ',') && word.size && !take_number(&word, 9, &ret->last))
		return false;
	if (!ret->last)
		ret->last = UINT64_MAX;
	return !word.size && ret->first <= ret->last;
}

enum {
	PERCENT_DECIMALS = 6,
	WHOLE = 100000000,
};

static uint64_t time_at(const struct range *span, uint64_t part)
{
	uint64_t length = span->last - span->first;
	return span->first + length / WHOLE * part + length % WHOLE * part / WHOLE;
}

// "10%", "10%/2" or "0%-10%". A part stops short of the next, so that none overlap.
static bool parse_percentages(struct span word, const struct range *span, struct range *ret)
{
	uint64_t from = 0, to, nth;
	if (!take_number(&word, PERCENT_DECIMALS, &to) || !skip(&word, '%') || to > WHOLE)
		return false;
	if (skip(&word, '/')) {
		if (!take_number(&word, 0, &nth) || !nth || nth > WHOLE)
			return false;
		from = to * (nth - 1);
		to *= nth;
	} else if (skip(&word, '-')) {
		from = to;
		if (!take_number(&word, PERCENT_DECIMALS, &to) || !skip(&word, '%'))
			return false;
	}
	if (word.size || from >= to || to > WHOLE)
		return false;
	*ret = (struct range){time_at(span, from), time_at(span, to)};
	ret->last -= to < WHOLE && ret->last;
	return true;
}

static struct pdata_error *recorded_span(const struct recording *recording, struct range *ret)
{
	struct sample_time_feature times;
	if (!feature_decode(recording, FEATURE_SAMPLE_TIME, &times) || !times.last ||
	    times.last < times.first)
		return error_remedy(
			error_new(ERROR_USAGE,
				  "%s does not say when it starts and ends, which percentages need",
				  recording->name),
			"Give --time in seconds.");
	*ret = (struct range){times.first, times.last};
	return NULL;
}

static struct pdata_error *parse_times(const char *text, const struct recording *recording,
				       const struct range *span, range_vector *ret)
{
	bool in_percent = strchr(text, '%');
	struct range recorded;
	if (in_percent && !span) {
		TRY(recorded_span(recording, &recorded));
		span = &recorded;
	}
	for (struct span rest = span_of_string(text); rest.size;) {
		struct span word = next_word(&rest, in_percent ? ", " : " ");
		struct range range;
		if (!word.size)
			continue;
		if (in_percent ? !parse_percentages(word, span, &range)
			       : !parse_seconds(word, &range))
			return error_new(ERROR_USAGE,
					 "--time takes START,STOP in seconds, or a part such as "
					 "10%%/2 or 0%%-10%%, not '%.*s'",
					 SPAN_ARGS(word));
		TRY(vector_append(ret, range));
	}
	return NULL;
}

// The whole name, the name before its modifiers or terms, or the name between a PMU's slashes.
bool event_name_matches(const char *name, struct span word)
{
	const char *slash = strchr(name, '/');
	const char *names[] = {name, slash ? slash + 1 : name};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (word.size && span_starts_with(span_of_string(names[i]), word) &&
		    strchr(":/,", names[i][word.size]))
			return true;
	return false;
}

static struct pdata_error *no_such_event(const struct recording *recording, struct span word)
{
	AUTO(buffer_deinit) struct buffer names = {0};
	for (size_t i = 0; i < MIN(recording->events.count, 20); i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", recording->events.items[i]->name);
	return error_remedy(
		error_new(ERROR_USAGE, "%s has no event '%.*s'", recording->name, SPAN_ARGS(word)),
		"Choose from %s.", buffer_string(&names));
}

// Like next_word(), but the commas between a PMU's slashes do not separate.
static struct span next_event_name(struct span *rest)
{
	size_t size = 0;
	for (bool in_terms = false; size < rest->size && (in_terms || rest->data[size] != ',');
	     size++)
		in_terms ^= rest->data[size] == '/';
	struct span word = span_of(rest->data, size);
	*rest = span_slice(*rest, size + 1, rest->size);
	return word;
}

static struct pdata_error *parse_events(struct selector *selector, const char *text,
					const struct recording *recording)
{
	TRY(vector_resize(&selector->events, recording->events.count));
	struct span rest = span_of_string(text);
	do {
		struct span word = next_event_name(&rest);
		bool found = false;
		vector_for_each(event, &recording->events)
			if (event_name_matches((*event)->name, word))
				found = selector->events.items[(*event)->index] = true;
		if (!found)
			return no_such_event(recording, word);
	} while (rest.size);
	return NULL;
}

struct pdata_error *selector_init(struct selector *selector, const struct selection *selection,
				  const struct recording *recording, const struct range *span)
{
	*selector = (struct selector){
		.comms = selection->comms,
		.is_active = selection_is_active(selection),
	};
	if (selection->time) {
		TRY(require_field(recording, SAMPLE_TIME, "--time", "their time"));
		TRY(parse_times(selection->time, recording, span, &selector->times));
	}
	if (selection->pids) {
		TRY(ranges_parse("--pid", selection->pids, &selector->pids));
		TRY(require_field(recording, SAMPLE_TID, "--pid", "their thread"));
	}
	if (selection->tids) {
		TRY(ranges_parse("--tid", selection->tids, &selector->tids));
		TRY(require_field(recording, SAMPLE_TID, "--tid", "their thread"));
	}
	if (selection->cpus) {
		TRY(ranges_parse("--cpu", selection->cpus, &selector->cpus));
		TRY(error_remedy(require_field(recording, SAMPLE_CPU, "--cpu", "their CPU"),
				 "Record with -a, -C or --sample-cpu."));
	}
	return selection->events ? parse_events(selector, selection->events, recording) : NULL;
}

void selector_deinit(struct selector *selector)
{
	vector_deinit(&selector->times);
	vector_deinit(&selector->pids);
	vector_deinit(&selector->tids);
	vector_deinit(&selector->cpus);
	vector_deinit(&selector->events);
}

static bool event_matches(const struct selector *selector, const struct event *event)
{
	return !selector->events.count ||
	       (event->index < selector->events.count && selector->events.items[event->index]);
}

static bool ranges_hold(const range_vector *ranges, uint64_t value)
{
	vector_for_each(range, ranges)
		if (value >= range->first && value <= range->last)
			return true;
	return false;
}

static bool field_matches(const range_vector *ranges, bool sampled, uint64_t value)
{
	return !ranges->count || (sampled && ranges_hold(ranges, value));
}

bool selector_takes(const struct selector *selector, const struct event *event, int32_t pid,
		    int32_t tid, int32_t cpu, uint64_t time)
{
	uint64_t sampled = event->attr.sample_type;
	return event_matches(selector, event) &&
	       field_matches(&selector->times, sampled & SAMPLE_TIME, time) &&
	       field_matches(&selector->pids, sampled & SAMPLE_TID, pid) &&
	       field_matches(&selector->tids, sampled & SAMPLE_TID, tid) &&
	       field_matches(&selector->cpus, sampled & SAMPLE_CPU, cpu);
}

bool selector_takes_comm(const struct selector *selector, const char *comm)
{
	return list_has_word(selector->comms, comm);
}

bool selector_takes_record(const struct selector *selector, const struct event *event,
			   const struct sample_id *id, const char *comm)
{
	struct selector any_event = *selector;
	any_event.events.count = 0;
	return selector_takes(&any_event, event, id->pid, id->tid, id->cpu, id->time) &&
	       selector_takes_comm(selector, comm);
}

void selection_describe(const struct selection *selection, struct buffer *out)
{
	const char *const options[][2] = {
		{"--time", selection->time},   {"--pid", selection->pids},
		{"--tid", selection->tids},    {"--comm", selection->comms},
		{"--cpu", selection->cpus},    {"--event", selection->events},
		{"--where", selection->where}, {"--symbols", selection->symbols},
		{"--dsos", selection->dsos},   {"--parent", selection->parent},
	};
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!options[i][1])
			continue;
		buffer_printf(out, " %s ", options[i][0]);
		text_shell_word(out, options[i][1]);
	}
}
