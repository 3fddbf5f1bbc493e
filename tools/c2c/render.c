#include "tools/c2c/render.h"

#include <inttypes.h>

#include "format/base/path.h"
#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/grid.h"

enum {
	MOST_THREADS_SHOWN = 4,
};

#define AS_NAME(constant, name, words) name,
#define AS_WORDS(constant, name, words) words,
static const char *const class_names[] = {ACCESS_CLASSES(AS_NAME)};
static const char *const class_words[] = {ACCESS_CLASSES(AS_WORDS)};

// The classes that the text has columns for, where they are not 0 throughout.
static const char *const class_titles[ACCESS_CLASS_COUNT] = {
	[ACCESS_RECORDS] = "Records",	 [ACCESS_LOADS] = "Loads",
	[ACCESS_LOCAL_HITM] = "LclHitm", [ACCESS_REMOTE_HITM] = "RmtHitm",
	[ACCESS_LOCAL_PEER] = "LclPeer", [ACCESS_REMOTE_PEER] = "RmtPeer",
	[ACCESS_STORES] = "Stores",	 [ACCESS_STORE_L1_MISS] = "StL1Miss",
	[ACCESS_LOCKED] = "Locked",
};

static const struct cell absent = {CELL_ABSENT};

// A grid of lines or of their users in the making.
struct c2c_table {
	const struct sharing_view *view;
	bool for_people;
	struct grid grid;
	struct buffer text;
};

static void c2c_table_deinit(struct c2c_table *table)
{
	grid_deinit(&table->grid);
	buffer_deinit(&table->text);
}

// Add the table's text, or nothing if that is empty, and empty it.
static void add_text(struct c2c_table *table, const char *name, const char *title)
{
	grid_add(&table->grid, name, title,
		 table->text.size ? cell_fleeting(buffer_span(&table->text)) : absent);
	table->grid.failed |= table->text.failed;
	table->text.size = 0;
}

static void add_counts(struct c2c_table *table, const struct access_counts *counts,
		       const struct access_counts *whole)
{
	uint64_t classes = table->view->options->classes, total = access_counts_sum(whole, classes);
	double share = total ? 100 * (double)access_counts_sum(counts, classes) / (double)total : 0;
	grid_add(&table->grid, "percent", classes & ACCESS_HITM ? "Hitm%" : "Peer%",
		 cell_real(share));
	for (size_t i = 0; i < ACCESS_CLASS_COUNT; i++)
		grid_add(&table->grid, class_names[i],
			 table->view->sharing->on_lines.of[i] ? class_titles[i] : NULL,
			 cell_number(CELL_UNSIGNED, counts->of[i]));
}

static const char *first_variable(const struct shared_line *line)
{
	vector_for_each(user, &line->users)
		if (user->variable)
			return user->variable;
	return NULL;
}

static void add_line(struct c2c_table *table, const struct shared_line *line)
{
	const struct sharing *sharing = table->view->sharing;
	const char *variable = first_variable(line);
	grid_add(&table->grid, "index", "Index",
		 cell_number(CELL_UNSIGNED, line - sharing->lines.items));
	grid_add(&table->grid, "address", "Address", cell_number(CELL_ADDRESS, line->address));
	add_counts(table, &line->counts, &sharing->all);
	grid_add(&table->grid, "variable", "Variable", variable ? cell_string(variable) : absent);
	grid_add(&table->grid, "owner", "Owner", cell_string(line->owner));
	grid_end_row(&table->grid);
}

static struct cell mean_of(const struct statistic *latencies)
{
	return latencies->count ? cell_real((double)latencies->sum / (double)latencies->count)
				: absent;
}

static void add_code(struct c2c_table *table, const struct line_user *user)
{
	const struct sharing_options *options = table->view->options;
	const struct result *result = &table->view->sharing->result;
	const struct named_frame *frame = &result->frames.items[user->first->leaf];
	const struct named_function *function = &result->functions.items[frame->function];
	grid_add(&table->grid, "ip", "Code address",
		 options->by_code ? cell_number(CELL_ADDRESS, user->ip) : absent);
	grid_add(&table->grid, "symbol", "Symbol",
		 options->by_code ? cell_string(function->name) : absent);
	grid_add(&table->grid, "dso", "Object",
		 options->by_code || options->by_dso ? cell_string(function->dso) : absent);

	const struct source_frame *source;
	if (options->by_code && function->symbol &&
	    object_frames(function->object, frame->address, &source) && source->file) {
		struct span file = span_of_string(source->file);
		buffer_put_span(&table->text, table->for_people ? path_base(file) : file);
		buffer_printf(&table->text, ":%" PRIu32, source->line);
	}
	add_text(table, "srcline", "Source:Line");
}

static void put_numbers(struct buffer *out, const index_vector *numbers)
{
	vector_for_each(number, numbers)
		buffer_printf(out, "%s%" PRIu32, number > numbers->items ? "," : "", *number);
}

static void add_places(struct c2c_table *table, const struct line_user *user)
{
	grid_add(&table->grid, "cpu_count", "CPUs",
		 user->cpus.count ? cell_number(CELL_UNSIGNED, user->cpus.count) : absent);
	put_numbers(&table->text, &user->cpus);
	add_text(table, "cpus", NULL);
	put_numbers(&table->text, &user->nodes);
	add_text(table, "nodes", "Nodes");

	const struct thread *threads = table->view->sharing->result.threads.items;
	size_t count = user->threads.count;
	size_t shown = table->for_people ? MIN(count, MOST_THREADS_SHOWN) : count;
	for (size_t i = 0; i < shown; i++) {
		const struct thread *thread = &threads[user->threads.items[i]];
		buffer_printf(&table->text, "%s%" PRId32 ":%s", i ? "," : "", thread->tid,
			      thread->comm);
	}
	if (shown < count)
		buffer_printf(&table->text, " and %zu more", count - shown);
	add_text(table, "threads", "Threads");
}

static void add_users(struct c2c_table *table, const struct shared_line *line)
{
	const struct sharing_view *view = table->view;
	const struct thread *threads = view->sharing->result.threads.items;
	struct grid *grid = &table->grid;
	vector_for_each(user, &line->users) {
		if (!view->all_users && !user->rank && !user->counts.of[ACCESS_STORES])
			continue;
		const struct thread *thread = &threads[user->first->thread];
		grid_add(grid, "index", NULL,
			 cell_number(CELL_UNSIGNED, line - view->sharing->lines.items));
		grid_add(grid, "address", NULL, cell_number(CELL_ADDRESS, line->address));
		grid_add(grid, "offset", "Offset", cell_number(CELL_ADDRESS, user->offset));
		add_counts(table, &user->counts, &line->counts);
		grid_add(grid, "local_cycles", "LclCycles", mean_of(&user->local));
		grid_add(grid, "remote_cycles", "RmtCycles", mean_of(&user->remote));
		grid_add(grid, "load_cycles", "LoadCycles", mean_of(&user->other));
		grid_add(grid, "variable", "Variable",
			 user->variable ? cell_string(user->variable) : absent);
		add_code(table, user);
		grid_add(grid, "pid", "Pid",
			 view->options->by_pid ? cell_number(CELL_SIGNED, thread->pid) : absent);
		grid_add(grid, "tid", NULL,
			 view->options->by_tid ? cell_number(CELL_SIGNED, thread->tid) : absent);
		add_places(table, user);
		grid_end_row(grid);
	}
}

PRINTF_LIKE(1, 2) static void put_heading(const char *format, ...)
{
	struct buffer *out = console_output();
	va_list arguments;
	va_start(arguments, format);
	console_style(out, STYLE_BOLD);
	buffer_vprintf(out, format, arguments);
	console_style(out, STYLE_PLAIN);
	va_end(arguments);
	buffer_put_byte(out, '\n');
}

struct pdata_error *sharing_print_totals(const struct sharing_view *view)
{
	const struct sharing *sharing = view->sharing;
	AUTO(grid_deinit) struct grid grid = {0};
	for (size_t i = 0; i < ACCESS_CLASS_COUNT; i++) {
		if (!sharing->all.of[i] && i != ACCESS_RECORDS && !view->all_users)
			continue;
		grid_add(&grid, NULL, "", cell_string(class_words[i]));
		grid_add(&grid, NULL, "All", cell_number(CELL_UNSIGNED, sharing->all.of[i]));
		grid_add(&grid, NULL, "On shared lines",
			 cell_number(CELL_UNSIGNED, sharing->on_lines.of[i]));
		grid_end_row(&grid);
	}
	put_heading("Trace Event Information: %zu shared cache line%s of %" PRIu64 " bytes",
		    sharing->lines.count, plural(sharing->lines.count), sharing->line_size);
	return grid_print(&grid);
}

static struct pdata_error *print_users(const struct sharing_view *view, size_t index)
{
	const struct shared_line *line = &view->sharing->lines.items[index];
	AUTO(c2c_table_deinit) struct c2c_table table = {view, true};
	add_users(&table, line);
	put_heading("\nCache line %zu, at 0x%" PRIx64, index, line->address);
	return grid_print(&table.grid);
}

struct pdata_error *sharing_print_lines(const struct sharing_view *view)
{
	if (!view->shown)
		return NULL;
	AUTO(c2c_table_deinit) struct c2c_table table = {view, true};
	for (size_t i = 0; i < view->shown; i++)
		add_line(&table, &view->sharing->lines.items[i]);
	put_heading("\nShared Data Cache Line Table");
	TRY(grid_print(&table.grid));
	for (size_t i = 0; i < view->shown; i++)
		TRY(print_users(view, i));
	return NULL;
}

struct pdata_error *sharing_print_csv(const struct sharing_view *view)
{
	AUTO(c2c_table_deinit) struct c2c_table table = {view};
	for (size_t i = 0; i < view->shown; i++)
		add_users(&table, &view->sharing->lines.items[i]);
	return grid_print_csv(&table.grid);
}

static void write_counts(struct json *json, const char *key, const struct access_counts *counts)
{
	json_open_object(json, key);
	for (size_t i = 0; i < ACCESS_CLASS_COUNT; i++)
		json_unsigned(json, class_names[i], counts->of[i]);
	json_close_object(json);
}

struct pdata_error *sharing_write_json(const struct sharing_view *view, struct json *json)
{
	const struct sharing *sharing = view->sharing;
	json_unsigned(json, "line_size", sharing->line_size);
	json_unsigned(json, "shared_lines", sharing->lines.count);
	write_counts(json, "all", &sharing->all);
	write_counts(json, "on_shared_lines", &sharing->on_lines);
	AUTO(c2c_table_deinit) struct c2c_table lines = {view};
	AUTO(c2c_table_deinit) struct c2c_table users = {view};
	for (size_t i = 0; i < view->shown; i++) {
		add_line(&lines, &sharing->lines.items[i]);
		add_users(&users, &sharing->lines.items[i]);
	}
	TRY(grid_write_json(&lines.grid, json, "lines"));
	return grid_write_json(&users.grid, json, "accesses");
}
