#include "tools/output/console.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "format/text/text.h"
#include "writers/output_file.h"

#define SPILL_SIZE KIB(128)
#define PROGRESS_DELAY_MS 500
#define PROGRESS_INTERVAL_MS 100

static struct {
	struct buffer output;
	int fd;
	bool utf8, terminal, colour, may_page, wants_text, quiet, verbose;
	pid_t pager;

	pthread_mutex_t lock; // Guards the rest.
	struct buffer held;   // Messages that would scribble over the pager or the browser.
	void (*diverted)(const char *what, uint64_t done, uint64_t total);
	bool may_show_progress, progress_shown;
	uint64_t next_progress_ms;
} console = {.fd = STDOUT_FILENO, .lock = PTHREAD_MUTEX_INITIALIZER};

static uint64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

static bool variable_is_set(const char *name)
{
	const char *value = getenv(name);
	return value && *value;
}

void console_init(const struct console_settings *settings)
{
	const char *term = getenv("TERM");
	bool dumb = term && strcmp(term, "dumb") == 0;
	// Text from a recording is written as UTF-8 in any locale, so it is measured as that.
	setlocale(LC_CTYPE, "");
	console.utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	if (!console.utf8)
		setlocale(LC_CTYPE, "C.UTF-8");
	console.terminal = isatty(STDOUT_FILENO);
	console.colour = settings->colour == COLOUR_ALWAYS ||
			 (settings->colour == COLOUR_AUTO && console.terminal && !dumb &&
			  !variable_is_set("NO_COLOR"));
	console.may_page = console.terminal && !dumb && !settings->no_pager;
	console.may_show_progress = isatty(STDERR_FILENO) && !dumb && !settings->quiet;
	console.wants_text = settings->stdio || settings->no_pager;
	console.quiet = settings->quiet;
	console.verbose = settings->verbose;
	console.next_progress_ms = now_ms() + PROGRESS_DELAY_MS;
}

// Nothing can be done about a failure to write a message.
static void write_message(struct span bytes)
{
	error_destroy(write_all(STDERR_FILENO, "standard error", bytes));
}

// With the lock held.
static void clear_progress(void)
{
	if (console.progress_shown)
		write_message(span_of_string("\r\033[K"));
	console.progress_shown = false;
}

void console_progress(const char *what, uint64_t done, uint64_t total)
{
	pthread_mutex_lock(&console.lock);
	if (console.diverted) {
		console.diverted(what, done, total);
	} else if (console.may_show_progress && now_ms() >= console.next_progress_ms) {
		if (total)
			dprintf(STDERR_FILENO, "\r%s: %.0f%%\033[K", what,
				100.0 * MIN(done, total) / total);
		else
			dprintf(STDERR_FILENO, "\r%s: %.0f MiB\033[K", what, done / 1048576.0);
		console.progress_shown = true;
		console.next_progress_ms = now_ms() + PROGRESS_INTERVAL_MS;
	}
	pthread_mutex_unlock(&console.lock);
}

// Once results reach the terminal, they are the progress.
static void give_terminal_to_results(void)
{
	pthread_mutex_lock(&console.lock);
	clear_progress();
	console.may_show_progress = false;
	pthread_mutex_unlock(&console.lock);
}

struct buffer *console_output(void)
{
	return &console.output;
}

static struct pdata_error *write_results(struct span bytes)
{
	if (console.terminal && bytes.size)
		give_terminal_to_results();
	return write_all(console.fd, "standard output", bytes);
}

struct pdata_error *console_flush(void)
{
	TRY(buffer_check(&console.output));
	struct span pending = buffer_span(&console.output);
	console.output.size = 0;
	return write_results(pending);
}

struct pdata_error *console_spill(void)
{
	return console.output.size >= SPILL_SIZE ? console_flush() : buffer_check(&console.output);
}

struct pdata_error *console_write(struct span bytes)
{
	TRY(console_flush());
	return write_results(bytes);
}

static const char *pager_command(void)
{
	const char *command = getenv("PDATA_PAGER");
	if (!command)
		command = getenv("PAGER");
	return command ? command : "command -v less >/dev/null && exec less; exec cat";
}

// If the pager cannot start, the results simply go to the terminal.
void console_start_pager(void)
{
	const char *command = pager_command();
	int ends[2];
	if (!console.may_page || console.pager || !*command || pipe2(ends, O_CLOEXEC) < 0)
		return;
	give_terminal_to_results();
	setenv("LESS", "FRSX", 0);

	const char *const arguments[] = {"sh", "-c", command, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO) == 0 &&
	    posix_spawn(&console.pager, "/bin/sh", &actions, NULL, (char **)arguments, environ) ==
		    0)
		console.fd = ends[1];
	else
		close(ends[1]);
	close(ends[0]);
	posix_spawn_file_actions_destroy(&actions);
}

struct pdata_error *console_finish(void)
{
	struct pdata_error *error = console_flush();
	give_terminal_to_results();
	if (console.pager) {
		close(console.fd);
		while (waitpid(console.pager, NULL, 0) < 0 && errno == EINTR)
			;
		console.pager = 0;
		console.fd = STDOUT_FILENO;
	}
	write_message(buffer_span(&console.held));
	buffer_deinit(&console.held);
	buffer_deinit(&console.output);
	return error;
}

unsigned console_width(void)
{
	struct winsize size;
	if (!console.terminal)
		return 0;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

bool console_takes_utf8(void)
{
	return console.utf8;
}

static const char *const sequences[] = {
	[STYLE_PLAIN] = "\033[m",  [STYLE_BOLD] = "\033[1m",	 [STYLE_DIM] = "\033[2m",
	[STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m",	 [STYLE_YELLOW] = "\033[33m",
	[STYLE_BLUE] = "\033[34m", [STYLE_MAGENTA] = "\033[35m", [STYLE_CYAN] = "\033[36m",
};

size_t console_read_style(struct span text, enum style *ret)
{
	for (*ret = 0; text.size && text.data[0] == '\033' && *ret < ARRAY_SIZE(sequences); ++*ret)
		if (span_is(span_slice(text, 0, strlen(sequences[*ret])), sequences[*ret]))
			return strlen(sequences[*ret]);
	return 0;
}

bool console_has_colour(void)
{
	return console.colour;
}

bool console_wants_text(void)
{
	return console.wants_text;
}

void console_divert(void (*progress)(const char *what, uint64_t done, uint64_t total))
{
	pthread_mutex_lock(&console.lock);
	clear_progress();
	console.diverted = progress;
	if (!progress) {
		write_message(buffer_span(&console.held));
		buffer_deinit(&console.held);
	}
	pthread_mutex_unlock(&console.lock);
}

void console_put_held(struct buffer *out)
{
	pthread_mutex_lock(&console.lock);
	buffer_put_span(out, buffer_span(&console.held));
	pthread_mutex_unlock(&console.lock);
}

void console_style(struct buffer *out, enum style style)
{
	if (console.colour)
		buffer_put_string(out, sequences[style]);
}

bool console_is_quiet(void)
{
	return console.quiet;
}

bool console_is_verbose(void)
{
	return console.verbose;
}

static void say(const char *prefix, const char *text)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	buffer_put_string(&line, prefix);
	for (size_t length; (length = strcspn(text, "\n")) || *text;
	     text += length + !!text[length]) {
		text_safe(&line, span_of(text, length));
		buffer_put_byte(&line, '\n');
	}
	struct span message =
		line.failed ? span_of_string("pdata: out of memory\n") : buffer_span(&line);

	pthread_mutex_lock(&console.lock);
	clear_progress();
	if ((console.pager || console.diverted) && isatty(STDERR_FILENO))
		buffer_put_span(&console.held, message);
	else
		write_message(message);
	pthread_mutex_unlock(&console.lock);
}

PRINTF_LIKE(2, 0)
static void say_formatted(const char *prefix, const char *format, va_list arguments)
{
	if (console.quiet)
		return;
	AUTO(buffer_deinit) struct buffer text = {0};
	buffer_vprintf(&text, format, arguments);
	say(prefix, text.failed ? "out of memory" : buffer_string(&text));
}

void console_note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	say_formatted("pdata: ", format, arguments);
	va_end(arguments);
}

void console_warn(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	say_formatted("pdata: warning: ", format, arguments);
	va_end(arguments);
}

void console_error(const struct pdata_error *error)
{
	say("pdata: ", error->message);
	if (error->remedy)
		say("  ", error->remedy);
}
