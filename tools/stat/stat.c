// pdata stat report: the counts that `perf stat record` saved.
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/counters/lines.h"
#include "tools/cli/input.h"
#include "tools/output/console.h"
#include "tools/output/grid.h"

enum {
	PLACE_WIDTH = 12,
	COUNT_WIDTH = 18,
	UNIT_WIDTH = 5,
	EVENT_WIDTH = 28,
};

struct stat_settings {
	struct input_settings input;
	bool by_cpu, by_core, by_die, by_socket, by_node, by_thread;
	bool summary, json, csv;
};

static struct pdata_error *choose_keys(const struct stat_settings *settings, bool by_time,
				       const char **ret)
{
	const struct {
		bool is_chosen;
		const char *keys;
	} choices[] = {
		{settings->by_cpu, "time,cpu"},	       {settings->by_core, "time,socket,die,core"},
		{settings->by_die, "time,socket,die"}, {settings->by_socket, "time,socket"},
		{settings->by_node, "time,node"},      {settings->by_thread, "time,comm,tid"},
	};
	const char *keys = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (choices[i].is_chosen && keys)
			return error_new(ERROR_USAGE, "give only one of -A and the --per options");
		keys = choices[i].is_chosen ? choices[i].keys : keys;
	}
	*ret = by_time ? keys ?: "time" : keys ? keys + strlen("time,") : NULL;
	return NULL;
}

// What stands in the place of a count that was not taken, or NULL.
static const char *excuse_of(const struct counter_line *line)
{
	return !line->counter->was_read ? "not supported" : !line->running ? "not counted" : NULL;
}

static void pad_since(struct buffer *out, size_t start, size_t width)
{
	buffer_fill(out, ' ', width - MIN(out->size - start, width - 1));
}

// As perf has it: "CPU3", "S0-D0-C1", "N0" or "nginx-812".
static void put_place(struct buffer *out, const struct counter_lines *lines,
		      const struct counter_line *line)
{
	size_t first = 0;
	if (lines->key_count && strcmp(lines->key_names[0], "time") == 0) {
		uint64_t time = line->keys[first++].number;
		buffer_printf(out, "%6" PRIu64 ".%09" PRIu64 " ", time / NSEC_PER_SEC,
			      time % NSEC_PER_SEC);
	}
	size_t start = out->size;
	for (size_t i = first; i < lines->key_count; i++) {
		const char *name = lines->key_names[i];
		struct cell cell = line->keys[i];
		buffer_put_string(out, i > first ? "-" : "");
		if (cell.type == CELL_TEXT) {
			text_safe(out, cell_span(cell));
			continue;
		}
		if (strcmp(name, "cpu") == 0)
			buffer_put_string(out, "CPU");
		else if (strcmp(name, "tid") != 0)
			buffer_put_byte(out, *name - 'a' + 'A');
		cell_print(out, cell);
	}
	if (first < lines->key_count)
		pad_since(out, start, PLACE_WIDTH);
}

static void put_count(struct buffer *out, const struct counter_line *line)
{
	const char *excuse = excuse_of(line);
	if (excuse)
		buffer_printf(out, "%*s%s>", (int)(COUNT_WIDTH - 1 - strlen(excuse)), "<", excuse);
	else if (line->counter->scale != 1)
		buffer_printf(out, "%*.2f", COUNT_WIDTH,
			      (double)line->count * line->counter->scale);
	else
		text_unsigned_padded(out, line->count, COUNT_WIDTH, ' ');
}

static void put_ratio(struct buffer *out, const struct counter_line *line)
{
	static const char *const multiples[] = {"", "K", "M", "G"};
	double ratio = line->ratio;
	size_t multiple = 0;
	for (; *line->ratio_unit == '/' && ratio >= 1000 && multiple + 1 < ARRAY_SIZE(multiples);
	     multiple++)
		ratio /= 1000;
	buffer_printf(out, "# %8.3f %s%s", ratio, multiples[multiple], line->ratio_unit);
}

static void put_line(struct buffer *out, const struct counter_lines *lines,
		     const struct counter_line *line)
{
	put_place(out, lines, line);
	put_count(out, line);
	buffer_put_byte(out, ' ');
	size_t start = out->size;
	text_safe_string(out, line->counter->unit);
	pad_since(out, start, UNIT_WIDTH);
	start = out->size;
	text_safe_string(out, line->counter->event->name);
	if (line->ratio_unit) {
		pad_since(out, start, EVENT_WIDTH);
		put_ratio(out, line);
	}
	if (line->running && line->running < line->enabled)
		buffer_printf(out, "  (%.2f%%)",
			      100 * (double)line->running / (double)line->enabled);
	buffer_put_byte(out, '\n');
}

static struct pdata_error *print_text(const struct counter_lines *lines,
				      const struct saved_counters *counters,
				      const struct recording *recording)
{
	AUTO(buffer_deinit) struct buffer command = {0};
	feature_put_command_line(recording, &command);
	console_start_pager();
	struct buffer *out = console_output();
	buffer_put_string(out, " Performance counter stats for '");
	text_safe(out, buffer_span(&command));
	buffer_put_string(out, "':\n\n");
	vector_for_each(line, &lines->list) {
		put_line(out, lines, line);
		TRY(console_spill());
	}
	buffer_printf(out, "\n%*.9f seconds time elapsed\n", COUNT_WIDTH,
		      (double)saved_counters_elapsed(counters) / NSEC_PER_SEC);
	return buffer_check(&command);
}

static void fill_grid(struct grid *grid, const struct counter_lines *lines)
{
	const struct cell absent = {CELL_ABSENT};
	vector_for_each(line, &lines->list) {
		const struct saved_counter *counter = line->counter;
		const char *excuse = excuse_of(line);
		for (size_t i = 0; i < lines->key_count; i++)
			grid_add(grid, lines->key_names[i], NULL, line->keys[i]);
		grid_add(grid, "event", NULL, cell_string(counter->event->name));
		grid_add(grid, "status", NULL, cell_string(excuse ?: "counted"));
		grid_add(grid, "count", NULL,
			 excuse ? absent : cell_number(CELL_UNSIGNED, line->count));
		grid_add(grid, "value", NULL,
			 excuse ? absent : cell_real((double)line->count * counter->scale));
		grid_add(grid, "unit", NULL, *counter->unit ? cell_string(counter->unit) : absent);
		grid_add(grid, "enabled", NULL, cell_number(CELL_DURATION, line->enabled));
		grid_add(grid, "running", NULL, cell_number(CELL_DURATION, line->running));
		grid_add(grid, "ratio", NULL, line->ratio_unit ? cell_real(line->ratio) : absent);
		grid_add(grid, "ratio_unit", NULL,
			 line->ratio_unit ? cell_string(line->ratio_unit) : absent);
		grid_end_row(grid);
	}
}

static struct pdata_error *write_data(const struct counter_lines *lines,
				      const struct saved_counters *counters, bool as_csv)
{
	AUTO(grid_deinit) struct grid grid = {0};
	fill_grid(&grid, lines);
	if (as_csv)
		return grid_print_csv(&grid);
	struct json json = {.out = console_output()};
	json_open_object(&json, NULL);
	json_id(&json, "elapsed", saved_counters_elapsed(counters));
	TRY(grid_write_json(&grid, &json, "rows"));
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}

// A counter that follows a thread is on no one CPU.
static struct pdata_error *check_places(const struct stat_settings *settings,
					const struct counter_lines *lines, const char *name)
{
	bool needs_cpus = settings->by_cpu || settings->by_core || settings->by_die ||
			  settings->by_socket || settings->by_node;
	if (!needs_cpus || !lines->list.count)
		return NULL;
	vector_for_each(line, &lines->list) {
		struct cell place = line->keys[lines->key_count - 1];
		if (place.type == CELL_SIGNED && (int64_t)place.number >= 0)
			return NULL;
	}
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "%s: it does not tell where it counted", name),
		"Record with `perf stat record -a`.");
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct stat_settings *settings = context;
	if (settings->json && settings->csv)
		return error_new(ERROR_USAGE, "--json and --csv cannot be combined");
	TRY(input_from_operand(&settings->input, invocation));
	AUTO(saved_counters_deinit) struct saved_counters counters = {0};
	AUTO(input_deinit) struct input input = {0};
	AUTO(counter_lines_deinit) struct counter_lines lines = {0};
	settings->input.stages.counters = &counters;
	TRY(input_open_replay(&input, &settings->input));
	const char *keys = NULL;
	TRY(choose_keys(settings, counters.has_intervals && !settings->summary, &keys));
	TRY(counter_lines_build(&lines, input.replay, &counters, keys));
	TRY(check_places(settings, &lines, input.recording->name));
	TRY(settings->json || settings->csv ? write_data(&lines, &counters, settings->csv)
					    : print_text(&lines, &counters, input.recording));
	return input_finish(&input, invocation);
}

#define AT(member) offsetof(struct stat_settings, member)

static const struct option_spec options[] = {
	{"no-aggr", 'A', OPTION_FLAG, AT(by_cpu), NULL, "A line for each CPU"},
	{"per-core", 0, OPTION_FLAG, AT(by_core), NULL, "A line for each core"},
	{"per-die", 0, OPTION_FLAG, AT(by_die), NULL, "A line for each die"},
	{"per-socket", 0, OPTION_FLAG, AT(by_socket), NULL, "A line for each socket"},
	{"per-node", 0, OPTION_FLAG, AT(by_node), NULL, "A line for each NUMA node"},
	{"per-thread", 0, OPTION_FLAG, AT(by_thread), NULL, "A line for each thread"},
	{"summary", 0, OPTION_FLAG, AT(summary), NULL, "Add up the intervals of perf stat -I"},
	{"json", 0, OPTION_FLAG, AT(json), NULL, "Print JSON"},
	{"csv", 0, OPTION_FLAG, AT(csv), NULL, "Print CSV"},
	{0},
};

static const struct command report_subcommand = {
	.name = "stat report",
	.summary = "Show the counts that perf stat record saved",
	.operands = "[FILE]",
	.description =
		"Prints each counter, with a ratio such as instructions per cycle. A counter "
		"that had to share the hardware is scaled up, and the part of the time that "
		"it ran follows in brackets.",
	.groups = (const struct option_group[]){INPUT_GROUP(struct stat_settings),
						{"Output", options},
						SELECTION_GROUP(struct stat_settings),
						{0}},
	.examples = (const struct example[]){{"The totals",
					      "pdata stat report -i counters.data --summary"},
					     {"Each CPU, for a spreadsheet",
					      "pdata stat report -i counters.data -A --csv"},
					     {0}},
	.settings_size = sizeof(struct stat_settings),
	.run = run,
};

const struct command stat_command = {
	.name = "stat",
	.summary = "Read the counters of perf stat record",
	.description = "pdata does not count by itself: `perf stat record` makes these files.",
	.subcommands = (const struct command *const[]){&report_subcommand, NULL},
};
