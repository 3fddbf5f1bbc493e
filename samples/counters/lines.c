#include "samples/counters/lines.h"

#include "format/text/words.h"
#include "samples/query/groups.h"

// The columns that come before the keys.
#define MEASURES "period,sum(enabled),sum(running)"
enum {
	MEASURE_COUNT = 3,
};

// The events that take part in ratios. Those of the hardware have their own numbers.
enum role {
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_CACHE_REFERENCES,
	ROLE_CACHE_MISSES,
	ROLE_BRANCHES,
	ROLE_BRANCH_MISSES,
	ROLE_BUS_CYCLES,
	ROLE_FRONTEND_STALLS,
	ROLE_BACKEND_STALLS,
	ROLE_CLOCK,
	ROLE_OTHER,
};

static const struct {
	enum role divisor;
	double factor;
	const char *unit;
} ratios[ROLE_OTHER + 1] = {
	[ROLE_CYCLES] = {ROLE_CLOCK, 1, "GHz"},
	[ROLE_INSTRUCTIONS] = {ROLE_CYCLES, 1, "insn per cycle"},
	[ROLE_CACHE_MISSES] = {ROLE_CACHE_REFERENCES, 100, "% of all cache refs"},
	[ROLE_BRANCH_MISSES] = {ROLE_BRANCHES, 100, "% of all branches"},
	[ROLE_FRONTEND_STALLS] = {ROLE_CYCLES, 100, "% frontend cycles idle"},
	[ROLE_BACKEND_STALLS] = {ROLE_CYCLES, 100, "% backend cycles idle"},
};

void counter_lines_deinit(struct counter_lines *lines)
{
	vector_deinit(&lines->list);
	result_deinit(&lines->result);
}

// The top half of a hardware event's config tells the kind of core on a hybrid CPU.
static enum role role_of(const struct attr *attr)
{
	if (attr->type == ATTR_TYPE_HARDWARE && (uint32_t)attr->config < ROLE_CLOCK)
		return (uint32_t)attr->config;
	return attr->type == ATTR_TYPE_SOFTWARE && attr->config <= 1 ? ROLE_CLOCK : ROLE_OTHER;
}

// Two hardware counters make a ratio only if they count the same code on the same cores.
static uint64_t scope_of(const struct attr *attr, enum role role)
{
	uint64_t excluded = ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
	return role == ROLE_CLOCK ? role
				  : attr->config >> 32 << 32 | (attr->flags & excluded) << 8 | role;
}

// `counts` has those of the lines with the same keys, by scope.
static void find_ratio(struct counter_line *line, const struct table *counts, uint64_t duration)
{
	const struct attr *attr = &line->counter->event->attr;
	enum role role = role_of(attr);
	const struct table_slot *clock = table_find(counts, ROLE_CLOCK);
	const struct table_slot *divisor =
		ratios[role].unit ? table_find(counts, scope_of(attr, ratios[role].divisor)) : NULL;
	double count = (double)line->count;
	if (role == ROLE_CLOCK && duration) {
		line->ratio = count / (double)duration;
		line->ratio_unit = "CPUs utilized";
	} else if (divisor) {
		line->ratio = ratios[role].factor * count / (double)divisor->value;
		line->ratio_unit = ratios[role].unit;
	} else if (clock && role != ROLE_CLOCK && line->counter->scale == 1) {
		line->ratio = count * NSEC_PER_SEC / (double)clock->value;
		line->ratio_unit = "/sec";
	}
}

static struct pdata_error *find_ratios(struct counter_line *first, struct counter_line *end,
				       uint64_t duration)
{
	AUTO(table_deinit) struct table counts = {0};
	for (struct counter_line *line = end; line-- > first;) {
		const struct attr *attr = &line->counter->event->attr;
		if (line->count)
			TRY(table_set(&counts, scope_of(attr, role_of(attr)), line->count));
	}
	for (struct counter_line *line = first; line < end; line++)
		if (line->running)
			find_ratio(line, &counts, duration);
	return NULL;
}

static int compare_keys(const struct counter_line *a, const struct counter_line *b)
{
	int order = 0;
	for (size_t i = 0; !order && i < MOST_COUNTER_KEYS; i++)
		order = cell_compare(a->keys[i], b->keys[i]);
	return order;
}

static int compare_lines(const void *left, const void *right)
{
	const struct counter_line *a = left, *b = right;
	return compare_keys(a, b) ?: COMPARE(a->counter, b->counter);
}

static struct pdata_error *add_lines(struct counter_lines *lines, struct groups *groups,
				     const struct saved_counter *counter)
{
	const struct group_column *columns = groups->columns.items;
	vector_for_each(group, &groups->list) {
		struct counter_line line = {
			.counter = counter,
			.count = groups_cell(groups, group, &columns[0]).number,
			.enabled = groups_cell(groups, group, &columns[1]).number,
			.running = groups_cell(groups, group, &columns[2]).number,
		};
		for (size_t i = 0; i < lines->key_count; i++) {
			line.keys[i] = groups_cell(groups, group, &columns[MEASURE_COUNT + i]);
			TRY(cell_keep(&line.keys[i], &lines->result.keys.strings));
		}
		TRY(vector_append(&lines->list, line));
	}
	return NULL;
}

// perf does not save what its own timers said, and lists an event once for each use.
static bool is_missed(const struct saved_counter *counter)
{
	const char *name = counter->event->name;
	return !strchr(name, '#') && !list_has_word("duration_time,user_time,system_time", name);
}

static struct pdata_error *list_lines(struct counter_lines *lines, struct replay *replay,
				      const struct saved_counters *counters)
{
	AUTO(groups_deinit) struct groups groups = {0};
	TRY(groups_init(&groups, &lines->result, &(struct grouping){0}));
	const struct selector *selector = replay_selector(replay);
	vector_for_each(counter, &counters->list) {
		const struct named_event *event =
			result_event(&lines->result, counter->event->name);
		bool is_selected =
			!selector->events.count || selector->events.items[counter->event->index];
		if (!counter->was_read && is_selected && is_missed(counter))
			TRY(vector_append(&lines->list, (struct counter_line){.counter = counter}));
		if (!counter->was_read || !event)
			continue;
		TRY(groups_build(&groups, event));
		TRY(add_lines(lines, &groups, counter));
	}
	vector_sort(&lines->list, compare_lines);
	return NULL;
}

// The time from the round before one, or from the start.
static uint64_t round_length(const struct saved_counters *counters, uint64_t time)
{
	size_t rank = vector_rank(&counters->rounds, time, time);
	return time - (rank > 1 ? counters->rounds.items[rank - 2].time : 0);
}

struct pdata_error *counter_lines_build(struct counter_lines *lines, struct replay *replay,
					const struct saved_counters *counters, const char *keys)
{
	for_each_word(key, keys) {
		const char *name = interner_string(&lines->result.keys.strings, key);
		if (!name)
			return error_no_memory();
		lines->key_names[lines->key_count++] = name;
	}
	lines->result.query =
		(struct query){keys, MEASURES, .time_quantum = 1, .without_code = true};
	TRY(result_add(&lines->result, replay, NULL));
	TRY(list_lines(lines, replay, counters));
	for (size_t first = 0, end = 0; first < lines->list.count; first = end) {
		struct counter_line *all = lines->list.items;
		while (end < lines->list.count && compare_keys(&all[first], &all[end]) == 0)
			end++;
		struct cell time = all[first].keys[0];
		TRY(find_ratios(&all[first], &all[end],
				time.type == CELL_TIME ? round_length(counters, time.number)
						       : saved_counters_elapsed(counters)));
	}
	return NULL;
}
