#include <signal.h>
#include <unistd.h>

#include "tools/cli/input.h"
#include "tools/live/host/files.h"
#include "tools/live/host/signals.h"
#include "tools/output/console.h"
#include "tools/top/browser.h"

// What each refresh leaves of a sample's weight.
#define DECAY 0.875
// In seconds: how often the buffers are drained, and how soon the first screen comes.
#define PUMP_INTERVAL 0.1
#define FIRST_REFRESH 0.4

struct top_settings {
	struct capture_settings capture;
	struct input_settings input;
	struct ranking_options ranking;
	enum syntax syntax;
	double delay;
	uint64_t entries, iterations;
	bool stdio, zero;
};

struct top {
	const struct top_settings *settings;
	bool interactive;
	struct session *session;
	struct sampler sampler;
	struct browser browser;
	uint64_t refreshes;
	double refreshed_at, next_refresh;
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
	interrupted = true;
}

static void top_deinit(struct top *top)
{
	terminal_leave();
	browser_deinit(&top->browser);
	sampler_deinit(&top->sampler);
	session_guard(&top->session);
}

static double seconds_now(void)
{
	return (double)host_time(CLOCK_MONOTONIC) / NSEC_PER_SEC;
}

static struct pdata_error *print_tables(struct top *top)
{
	struct buffer *out = console_output();
	struct ranking *ranking = &top->browser.ranking;
	struct ranking_options options = top->settings->ranking;
	for (; options.event < top->sampler.recording.events.count; options.event++) {
		TRY(ranking_build(ranking, &top->sampler.heat, &options));
		if (options.event && !ranking->total.period)
			continue;
		ranking_put_summary(out, ranking, &top->sampler, options.event,
				    top->browser.seconds);
		buffer_put_byte(out, '\n');
		ranking_put_titles(out, ranking);
		buffer_put_byte(out, '\n');
		size_t count = MIN(ranking->rows.count, top->settings->entries ?: SIZE_MAX);
		for (size_t row = 0; row < count; row++) {
			ranking_put_row(out, ranking, row, true);
			buffer_put_byte(out, '\n');
		}
		buffer_put_byte(out, '\n');
	}
	return console_flush();
}

static struct pdata_error *draw(struct top *top)
{
	browser_draw(console_output(), &top->browser);
	return console_flush();
}

static struct pdata_error *refresh(struct top *top)
{
	struct browser *browser = &top->browser;
	double now = seconds_now();
	top->next_refresh = now + top->settings->delay;
	if (browser->frozen)
		return NULL;
	browser->seconds = now - top->refreshed_at;
	top->refreshed_at = now;

	TRY(sampler_merge(&top->sampler, browser->zeroing ? 0 : DECAY));
	if (top->interactive) {
		TRY(browser_update(browser));
		TRY(draw(top));
	} else {
		TRY(print_tables(top));
	}
	browser->done |= ++top->refreshes == top->settings->iterations;
	return objects_check(replay_objects(top->sampler.replay));
}

static struct pdata_error *take_keys(struct top *top)
{
	bool changed = terminal_was_disturbed();
	for (int key; !top->browser.done && (key = terminal_key()) != KEY_NONE; changed = true)
		TRY(browser_press(&top->browser, key));
	return changed && !top->browser.done ? draw(top) : NULL;
}

// A restart leaves the browser nothing to show, so it waits for the user to be done with
// an annotation or a frozen screen.
static struct pdata_error *shed(struct top *top)
{
	if (top->browser.annotating || top->browser.frozen || !sampler_is_bloated(&top->sampler))
		return NULL;
	TRY(sampler_restart(&top->sampler));
	browser_forget(&top->browser);
	return NULL;
}

static struct pdata_error *step(struct top *top)
{
	double wait = MIN(top->next_refresh - seconds_now(), PUMP_INTERVAL);
	TRY(session_wait(top->session, top->interactive ? STDIN_FILENO : -1,
			 MAX(1000 * wait, 0) + 1));
	TRY(sampler_pump(&top->sampler));
	if (top->interactive)
		TRY(take_keys(top));
	if (top->browser.done || seconds_now() < top->next_refresh)
		return NULL;
	TRY(refresh(top));
	return shed(top);
}

static struct pdata_error *start(struct top *top, char **command)
{
	const struct top_settings *settings = top->settings;
	TRY(session_open(&settings->capture, command, &top->session));
	top->sampler.session = top->session;
	top->sampler.options.objects = settings->input.objects;
	top->sampler.options.selection = settings->input.selection;
	top->browser = (struct browser){
		.sampler = &top->sampler,
		.options = settings->ranking,
		.viewer = {.annotation.syntax = settings->syntax,
			   .listing.ascii = !console_takes_utf8()},
		.zeroing = settings->zero,
	};

	signals_handle_stops(note_interrupt, SA_RESTART);
	TRY(sampler_start(&top->sampler));
	TRY(session_start(top->session));
	top->refreshed_at = seconds_now();
	top->next_refresh = top->refreshed_at + settings->delay;
	if (!top->interactive)
		return NULL;
	top->next_refresh = top->refreshed_at + MIN(settings->delay, FIRST_REFRESH);
	TRY(terminal_enter());
	return draw(top);
}

// When the target has exited, or a script's run is interrupted, its last table stays to be read.
static struct pdata_error *print_last_table(struct top *top)
{
	terminal_leave();
	top->interactive = top->browser.frozen = false;
	TRY(sampler_pump(&top->sampler));
	TRY(sampler_pump(&top->sampler));
	return refresh(top);
}

static struct pdata_error *run(void *raw_settings, struct invocation *invocation)
{
	const struct top_settings *settings = raw_settings;
	if (settings->delay < PUMP_INTERVAL)
		return error_new(ERROR_USAGE, "--delay must be at least %g seconds", PUMP_INTERVAL);
	AUTO(top_deinit) struct top top = {settings, !settings->stdio && terminal_is_usable()};
	TRY(start(&top, invocation->operands));
	while (!interrupted && !top.browser.done && !session_ended(top.session))
		TRY(step(&top));

	session_stop(top.session);
	if (!top.browser.done && !(interrupted && top.interactive))
		TRY(print_last_table(&top));
	terminal_leave();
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
	{"sort", 's', OPTION_CHOICE, SETTING(ranking.order), "overhead|symbol|dso",
	 "The order of the rows"},
	{"symbol-filter", 0, OPTION_TEXT, SETTING(ranking.filter), "TEXT",
	 "Show only the rows with this in their symbol or object"},
	{"comms", 0, OPTION_TEXT, SETTING(input.selection.comms), "NAME,...",
	 "Count only the threads with these names"},
	{"hide_kernel_symbols", 'K', OPTION_FLAG, SETTING(ranking.hide_kernel), NULL,
	 "Hide kernel functions"},
	{"hide_user_symbols", 'U', OPTION_FLAG, SETTING(ranking.hide_user), NULL,
	 "Hide user functions"},
	{"disassembler-style", 'M', OPTION_CHOICE, SETTING(syntax), "att|intel",
	 "The syntax for x86"},
	{"stdio", 0, OPTION_FLAG, SETTING(stdio), NULL,
	 "Print a table at each refresh, as is done when there is no terminal"},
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
		"Enter annotates the selected function, s sorts, / filters, and ? lists all "
		"the keys.",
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
	.defaults = &(const struct top_settings){.delay = 2, .entries = 20},
	.release = release,
	.run = run,
};
