// The pdata program: finds the command and runs it.
#include <malloc.h>
#include <signal.h>

#include "format/text/suggest.h"
#include "tools/cli/crash.h"
#include "tools/cli/help.h"
#include "tools/output/console.h"

#define ALL_COMMANDS(F) \
	F(capture) \
	F(record) \
	F(list) \
	F(top) \
	F(dump) \
	F(evlist) \
	F(buildid_list) \
	F(script) \
	F(report) \
	F(annotate) \
	F(mem) \
	F(c2c) \
	F(stat) \
	F(diff) \
	F(sched) \
	F(trace) \
	F(lock) \
	F(export) \
	F(archive) \
	F(verify) \
	F(repair) \
	F(convert) \
	F(extract)

// Weak, because a build may leave commands out: the static binary has only capture.
#define AS_DECLARATION(name) extern const struct command name##_command __attribute__((weak));
#define AS_ADDRESS(name) &name##_command,
ALL_COMMANDS(AS_DECLARATION)
static const struct command *const possible_commands[] = {ALL_COMMANDS(AS_ADDRESS)};

// Those in this build. Ends with NULL.
static const struct command *commands[ARRAY_SIZE(possible_commands) + 1];

static void list_commands(void)
{
	for (size_t i = 0, count = 0; i < ARRAY_SIZE(possible_commands); i++)
		if (possible_commands[i])
			commands[count++] = possible_commands[i];
}

static const struct command *find_command(const char *name)
{
	const struct command **each = commands;
	while (*each && strcmp((*each)->name, name) != 0)
		each++;
	return *each;
}

static struct pdata_error *no_such_command(const char *name)
{
	struct suggestion suggestion = {.typed = name};
	for (const struct command **each = commands; *each; each++)
		suggestion_offer(&suggestion, (*each)->name);
	struct pdata_error *error = error_new(ERROR_USAGE, "there is no command '%s'", name);
	return suggestion.best ? error_remedy(error, "Did you mean `pdata %s`?", suggestion.best)
			       : error_remedy(error, "`pdata --help` lists the commands.");
}

static void put_version(struct buffer *out)
{
	static const struct {
		const char *name, *purpose;
		bool built_in;
	} libraries[] = {
		{"libbpf", "capturing BPF programs, bpf-output", HAVE_BPF},
		{"libdw", "source lines, inline frames, DWARF unwinding", HAVE_DW},
		{"capstone", "disassembly", HAVE_CAPSTONE},
		{"Zydis", "disassembly of all of x86", HAVE_ZYDIS},
		{"libtraceevent", "printing tracepoints", HAVE_TRACEEVENT},
		{"libiberty", "C++ and Rust names", HAVE_IBERTY},
		{"libipt", "Intel PT traces", HAVE_IPT},
		{"OpenCSD", "CoreSight traces", HAVE_OPENCSD},
		{"liblzma", "xz input, MiniDebugInfo", HAVE_LZMA},
		{"ncursesw", "the terminal browser", HAVE_NCURSES},
	};
	buffer_put_string(out, "pdata " PDATA_VERSION "\n");
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		buffer_printf(out, "  %-14s %-3s  %s\n", libraries[i].name,
			      libraries[i].built_in ? "yes" : "no", libraries[i].purpose);
}

// pdata help [--man] [COMMAND [SUBCOMMAND]], and pdata help --completion SHELL.
static struct pdata_error *run_help(char **words)
{
	struct buffer *out = console_output();
	if (words[0] && strcmp(words[0], "--completion") == 0) {
		if (!words[1] || !completion_script(out, words[1], commands))
			return error_new(ERROR_USAGE, "--completion takes bash, zsh or fish");
		return NULL;
	}
	bool as_manual = words[0] && strcmp(words[0], "--man") == 0;
	const char *name = words[as_manual];
	if (!name) {
		(as_manual ? manual_overview : help_overview)(out, commands);
		return NULL;
	}
	const struct command *command = find_command(name);
	if (!command)
		return no_such_command(name);
	if (as_manual)
		manual_command(out, command);
	else
		help_command(out, command_find_subcommand(command, words[1] ?: "") ?: command);
	return NULL;
}

static struct pdata_error *run(struct invocation *invocation)
{
	const char *first = invocation->arguments[1];
	if (!first) {
		help_overview(console_output(), commands);
		invocation->status = STATUS_USAGE;
		return NULL;
	}
	if (!strcmp(first, "help") || !strcmp(first, "--help") || !strcmp(first, "-h"))
		return run_help(invocation->arguments + 2);
	if (!strcmp(first, "version") || !strcmp(first, "--version") || !strcmp(first, "-v")) {
		put_version(console_output());
		return NULL;
	}
	const struct command *command = find_command(first);
	return command ? command_run(command, invocation) : no_such_command(first);
}

static void do_nothing(int signal)
{
}

int main(int argc, char **argv)
{
	if (argc < 1)
		return STATUS_USAGE;
	// A closed pipe or a file-size limit is then a failed write, and everything is cleaned up.
	// Unlike SIG_IGN, a handler does not pass to the programs that pdata starts.
	signal(SIGPIPE, do_nothing);
	signal(SIGXFSZ, do_nothing);
	// A flight recorder may be asked for its samples before it has any.
	signal(SIGUSR2, do_nothing);
	// Or what one worker has freed stays in its own heap, where no other can use it.
	mallopt(M_MMAP_THRESHOLD, MIB(1));
	crash_watch();
	list_commands();

	struct invocation invocation = {.arguments = argv};
	struct pdata_error *error = run(&invocation);
	return invocation_finish(&invocation, error);
}
