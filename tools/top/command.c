#include <signal.h>
#include <unistd.h>

#include "format/text/text.h"
#include "tools/browser/browser.h"
#include "tools/live/host/files.h"
#include "tools/live/host/signals.h"
#include "tools/output/console.h"
#include "tools/top/tables.h"

#define TOP_KEYS "object,symbol"
#define TOP_COLUMNS USUAL_COLUMNS ",Samples=samples"

// The part of the samples that each refresh keeps.
#define DECAY 0.875
// In seconds: how often the buffers are drained, and how soon the first screen comes.
#define PUMP_INTERVAL 0.1
#define FIRST_REFRESH 0.4

struct top_settings {
	struct capture_settings capture;
	struct input_settings input;
	struct grouping grouping;
	const char *keys;
	enum syntax syntax;
	double delay;
	uint64_t entries, iterations;
	bool zero;
};

struct top {
	struct source source;
	const struct top_settings *settings;
	const struct invocation *invocation;
	struct session *session;
	struct sampler sampler;
	struct view view;
	struct browser browser; // Zeroed unless it is open.
	bool is_frozen, is_zeroing, is_done;
	uint64_t refreshes;
	double refreshed_at, next_refresh;
	double seconds; // Between the last two refreshes.
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
	interrupted = true;
}

static bool is_browsing(const struct top *top)
{
	return top->browser.source;
}

static void stop_browsing(struct top *top)
{
	if (is_browsing(top))
		browser_close(&top->browser);
	top->browser = (struct browser){0};
}

static void top_deinit(struct top *top)
{
	stop_browsing(top);
	sampler_deinit(&top->sampler);
	session_guard(&top->session);
}

static double seconds_now(void)
{
	return (double)host_time(CLOCK_MONOTONIC) / NSEC_PER_SEC;
}

static struct pdata_error *count(struct source *source, const struct view *view,
				 struct result *result, struct caveats *caveats)
{
	struct sampler *sampler = &((struct top *)source)->sampler;
	TRY(sampler_count(sampler, result));
	return caveats_add_profile(caveats, &sampler->shown);
}

static struct pdata_error *locate(struct source *source, const struct view *view,
				  struct located *ret)
{
	*ret = (struct located){&((struct top *)source)->sampler.shown};
	return NULL;
}

static void put_summary(struct source *source, const struct groups *groups, struct buffer *out)
{
	const struct top *top = (struct top *)source;
	tables_put_summary(out, &top->sampler, groups, top->seconds);
	console_style(out, STYLE_CYAN);
	buffer_printf(out, "%s%s", top->is_zeroing ? "  zeroing" : "",
		      top->is_frozen ? "  frozen" : "");
}

static void put_words(struct buffer *out, char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_put_byte(out, ' ');
		text_shell_word(out, words[i]);
	}
}

// What the keys have changed comes after the options that were typed, and so counts.
static void put_command(struct source *source, const struct view *view, struct buffer *out)
{
	const struct top *top = (struct top *)source;
	char *const *words = top->invocation->arguments + 1;
	size_t count = 0;
	while (words[count])
		count++;
	size_t options = count - top->invocation->operand_count;
	options -= strcmp(words[options - 1], "--") == 0;
	buffer_put_string(out, "pdata");
	put_words(out, words, options);
	view_put_top_options(out, view, &top->view);
	buffer_put_string(out, top->is_zeroing && !top->settings->zero ? " -z" : "");
	put_words(out, words + options, count - options);
}

static bool press(struct source *source, int key)
{
	struct top *top = (struct top *)source;
	top->is_frozen ^= key == 'f';
	top->is_zeroing ^= key == 'z';
	return key == 'f' || key == 'z';
}

static struct pdata_error *refresh(struct top *top)
{
	double now = seconds_now();
	top->next_refresh = now + top->settings->delay;
	if (top->is_frozen)
		return NULL;
	top->seconds = now - top->refreshed_at;
	top->refreshed_at = now;

	TRY(sampler_merge(&top->sampler, top->is_zeroing ? 0 : DECAY));
	if (is_browsing(top)) {
		TRY(browser_recount(&top->browser));
		TRY(browser_draw(&top->browser));
	} else {
		TRY(tables_print(&top->sampler, &top->view, top->settings->entries, top->seconds));
	}
	top->is_done = ++top->refreshes == top->settings->iterations;
	return objects_check(replay_objects(top->sampler.replay));
}

// A restart frees the code that the browser shows and the samples that it has frozen, so it waits
// for the user to be done with those.
static struct pdata_error *shed(struct top *top)
{
	if (top->browser.code.stops.count || top->is_frozen || !sampler_is_bloated(&top->sampler))
		return NULL;
	return sampler_restart(&top->sampler);
}

static struct pdata_error *step(struct top *top)
{
	double wait = MIN(top->next_refresh - seconds_now(), PUMP_INTERVAL);
	TRY(session_wait(top->session, is_browsing(top) ? STDIN_FILENO : -1,
			 MAX(1000 * wait, 0) + 1));
	TRY(sampler_pump(&top->sampler));
	if (is_browsing(top))
		TRY(browser_take_keys(&top->browser, false));
	top->is_done = top->browser.is_done;
	if (top->is_done || seconds_now() < top->next_refresh)
		return NULL;
	TRY(refresh(top));
	return shed(top);
}

// Three words of --sort give an order and no keys.
static struct query query_of(const char *keys, bool is_browsed)
{
	static const char *const orders[][2] = {
		{"overhead", TOP_KEYS},
		{"symbol", "symbol,overhead,object"},
		{"dso", "object,overhead,symbol"},
	};
	struct query query = {keys, TOP_COLUMNS, .stacks = true, .unwound_inlines = true};
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		if (strcmp(keys, orders[i][0]) != 0)
			continue;
		query.keys = orders[i][1];
		query.columns = is_browsed ? TOP_COLUMNS : TOP_COLUMNS "," TOP_KEYS;
	}
	return query;
}

static struct pdata_error *start(struct top *top, char **command)
{
	const struct top_settings *settings = top->settings;
	bool browses = terminal_is_usable();
	top->view = (struct view){
		.input = settings->input,
		.query = query_of(settings->keys, browses),
		.grouping = settings->grouping,
		.graph = {.order = ORDER_CALLEE, .threshold = 0.5, .folds_recursion = true},
		.annotation = {settings->syntax},
	};
	top->is_zeroing = settings->zero;
	TRY(session_open(&settings->capture, command, &top->session));
	top->sampler.session = top->session;
	top->sampler.options.objects = settings->input.objects;
	top->sampler.options.selection = settings->input.selection;
	top->sampler.query = top->view.query;

	signals_handle_stops(note_interrupt, SA_RESTART);
	TRY(sampler_start(&top->sampler));
	TRY(session_start(top->session));
	top->refreshed_at = seconds_now();
	top->next_refresh = top->refreshed_at +
			    (browses ? MIN(settings->delay, FIRST_REFRESH) : settings->delay);
	if (!browses)
		return NULL;
	TRY(browser_open(&top->browser, &top->source));
	TRY(browser_change(&top->browser, &top->view));
	return browser_draw(&top->browser);
}

// When the target has exited, or a script's run is interrupted, its last table stays to be read.
// The browser keeps the texts of its view, so it gives up only the terminal.
static struct pdata_error *print_last_table(struct top *top)
{
	terminal_leave();
	TRY(sampler_pump(&top->sampler));
	TRY(sampler_pump(&top->sampler));
	TRY(sampler_merge(&top->sampler, top->is_zeroing ? 0 : DECAY));
	return tables_print(&top->sampler, is_browsing(top) ? &top->browser.view : &top->view,
			    top->settings->entries, seconds_now() - top->refreshed_at);
}

static struct pdata_error *run(void *raw_settings, struct invocation *invocation)
{
	const struct top_settings *settings = raw_settings;
	if (settings->delay < PUMP_INTERVAL)
		return error_new(ERROR_USAGE, "--delay must be at least %g seconds", PUMP_INTERVAL);
	AUTO(top_deinit)
	struct top top = {{count, locate, put_summary, put_command, press}, settings, invocation};
	TRY(start(&top, invocation->operands));
	while (!interrupted && !top.is_done && !session_ended(top.session))
		TRY(step(&top));

	session_stop(top.session);
	if (!top.is_done && !(interrupted && is_browsing(&top)))
		TRY(print_last_table(&top));
	stop_browsing(&top);
	invocation->status = session_command_status(top.session);
	return NULL;
}

static void release(void *settings)
{
	capture_settings_deinit(&((struct top_settings *)settings)->capture);
}

#define SETTING(member) offsetof(struct top_settings, member)

static const struct option_spec showing_options[] = {
	{"delay", 'd', OPTION_REAL, SETTING(delay), "SECONDS",
	 "Time between refreshes; 2 by default"},
	{"zero", 'z', OPTION_FLAG, SETTING(zero), NULL,
	 "Start each refresh from zero, in place of letting old samples decay"},
	{"sort", 's', OPTION_TEXT, SETTING(keys), "KEYS",
	 "Group by these fields, as in report; or order the rows by overhead, symbol or dso"},
	{"children", 0, OPTION_FLAG, SETTING(grouping.children), NULL,
	 "With -g, also count each sample for its callers"},
	{"dsos", 0, OPTION_TEXT, SETTING(grouping.dsos), "NAMES",
	 "Show only the rows of these objects"},
	{"where", 0, OPTION_TEXT, SETTING(input.selection.where), "CONDITION",
	 "Count only the samples whose fields meet this"},
	{"symbol-filter", 0, OPTION_TEXT, SETTING(grouping.search), "TEXT",
	 "Show only the rows with this in their symbol or object"},
	{"comms", 0, OPTION_TEXT, SETTING(input.selection.comms), "NAME,...",
	 "Count only the threads with these names"},
	{"hide_kernel_symbols", 'K', OPTION_FLAG, SETTING(grouping.hides_kernel), NULL,
	 "Hide kernel functions"},
	{"hide_user_symbols", 'U', OPTION_FLAG, SETTING(grouping.hides_user), NULL,
	 "Hide user functions"},
	{"disassembler-style", 'M', OPTION_CHOICE, SETTING(syntax), "att|intel",
	 "The syntax for x86"},
	{"tui", 0, OPTION_IGNORED,
	 .help = "Accepted, as in perf; a terminal gets the browser anyway"},
	{"entries", 'E', OPTION_NUMBER, SETTING(entries), "N",
	 "Rows in a printed table: 20 by default, and 0 for all"},
	{"iterations", 0, OPTION_NUMBER, SETTING(iterations), "N",
	 "Stop after this many refreshes"},
	{0},
};

const struct command top_command = {
	.name = "top",
	.summary = "Show the hottest functions, live",
	.operands = "[-- COMMAND...]",
	.description =
		"Samples the whole system, or what the options or a command choose, and keeps "
		"a table of the functions in which the samples fall. BPF programs and "
		"trampolines have their names and code, whenever they were loaded.\n\n"
		"On a terminal this opens report's browser, in which ? lists the keys. With --stdio, "
		"or into a pipe or a file, each refresh prints a table. With -g, both show callers.",
	.groups =
		(const struct option_group[]){
			{"Showing the table", showing_options},
			CAPTURE_EVENT_GROUP(struct top_settings),
			CAPTURE_TARGET_GROUP(struct top_settings),
			LOOKUP_GROUP(struct top_settings),
			{0},
		},
	.examples =
		(const struct example[]){
			{"The whole system", "pdata top"},
			{"One process", "pdata top -p 1234"},
			{"Five seconds of BPF code, for a script",
			 "pdata top --stdio --delay 5 --iterations 1 --symbol-filter bpf_"},
			{0},
		},
	.runs_command = true,
	.settings_size = sizeof(struct top_settings),
	.defaults = &(const struct top_settings){.keys = "overhead", .delay = 2, .entries = 20},
	.release = release,
	.run = run,
};
