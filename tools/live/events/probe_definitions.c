#include "tools/live/events/probe_definitions.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "readers/file.h"
#include "tools/live/events/probe.h"
#include "tools/live/events/tracefs.h"

enum {
	LONGEST_NAME = 48, // The kernel takes 63 characters, and "__return" may follow.
	REMOVAL_TRIES = 200,
	REMOVAL_PAUSE_US = 50000,
};

// Gives 0 or an errno. To truncate the file would remove everyone's probes.
static int tell_kernel(const char *tracefs, const struct probe *probe, const char *line)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%cprobe_events", tracefs,
		 probe_is_user(probe) ? 'u' : 'k');
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	return fd < 0 || write(fd, line, strlen(line)) < 0 ? errno : 0;
}

// The tracepoint has the function's name, as `perf probe` would give it. Its system is unique, so
// that it meets nobody else's.
static struct pdata_error *choose_names(struct event_list *list, struct capture_event *event)
{
	char name[LONGEST_NAME + 1];
	snprintf(name, sizeof(name), "%s", event->probe.symbol ?: "probe");
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	TRY(event_list_printf(list, &event->tracepoint, "%s%s", name,
			      probe_is_return(&event->probe) ? "__return" : ""));
	return event_list_printf(list, &event->system, "pdata_%d_%" PRIx64 "_%td", getpid(),
				 host_time(CLOCK_MONOTONIC), event - list->events.items);
}

// A capture that was killed may close its events a moment after its socket.
static void remove_probe(const char *tracefs, const struct capture_event *event)
{
	char line[256];
	snprintf(line, sizeof(line), "-:%s/%s\n", event->system, event->tracepoint);
	for (int i = 0; i < REMOVAL_TRIES && tell_kernel(tracefs, &event->probe, line) == EBUSY;
	     i++)
		usleep(REMOVAL_PAUSE_US);
}

// It leaves the capture's process group, so that a signal to all of that spares it.
static _Noreturn void run_remover(int socket, const char *tracefs, const struct event_list *list)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	// The first byte says that it is ready, and the end of the input that the capture is over.
	char byte = 0;
	if (write(STDIN_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) <= 0)
		vector_for_each(event, &list->events)
			if (event->probe.arguments)
				remove_probe(tracefs, event);
	_exit(EXIT_SUCCESS);
}

static struct pdata_error *start_remover(struct probe_definitions *definitions, const char *tracefs,
					 const struct event_list *list)
{
	int sockets[2] = {-1, -1};
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) ? -1 : fork();
	AUTO_CLOSE int ours = sockets[0];
	AUTO_CLOSE int theirs = sockets[1];
	if (pid < 0)
		return error_system(errno, "cannot start the process that removes the probes");
	if (pid == 0)
		run_remover(theirs, tracefs, list);
	*definitions = (struct probe_definitions){pid, fd_hand_over(&ours)};
	close(fd_hand_over(&theirs));
	char ready;
	if (TEMP_FAILURE_RETRY(read(definitions->socket, &ready, 1)) != 1)
		return error_new(ERROR_SYSTEM, "the process that removes the probes has died");
	return NULL;
}

// What the kernel has logged about a definition: why it is wrong, and where.
struct complaint {
	struct span cause;
	size_t column;
};

// An entry is three lines: "... error: CAUSE", "  Command: DEFINITION", and a caret under that.
static bool find_complaint(const char *log, const char *system, struct complaint *ret)
{
	for (const char *at = log; (at = strstr(at, "error: "));) {
		at += strlen("error: ");
		const char *command = strchrnul(at, '\n');
		const char *caret = *command ? strchr(command + 1, '\n') : NULL;
		const char *name =
			caret ? memmem(command, caret - command, system, strlen(system)) : NULL;
		if (name) {
			size_t indent = name - strlen("p:") - command;
			*ret = (struct complaint){span_of(at, command - at),
						  strcspn(caret, "^") - indent};
			return true;
		}
	}
	return false;
}

static struct pdata_error *advise(struct pdata_error *error, struct span argument)
{
	if (!probe_argument_is_named(argument))
		return error_remedy(
			error,
			"An argument is [NAME=]%%REGISTER, $argN, $retval, $stackN, $comm, @SYMBOL or +OFFSET(ARGUMENT), and may end in a type such as :s32 or :string.");
	return error_remedy(
		error,
		"A name must be one of the function's parameters, and needs Linux 6.5 with BTF. $arg1, $arg2 and so on need neither.");
}

// `line` is the definition, which ends with the arguments.
static struct pdata_error *explain(const char *tracefs, const struct capture_event *event,
				   const char *line, int errnum)
{
	AUTO(buffer_deinit) struct buffer log = {0};
	struct complaint complaint;
	if (!host_read_text(&log, "%s/error_log", tracefs) ||
	    !find_complaint(buffer_string(&log), event->system, &complaint)) {
		struct pdata_error *error =
			error_system(errnum, "cannot define %s in %s", event->name, tracefs);
		return errnum == EACCES || errnum == EPERM
			       ? error_remedy(
					 error,
					 "Probes need root, and a kernel that is not locked down.")
			       : error;
	}
	const char *arguments = event->probe.arguments;
	size_t at = complaint.column - (strlen(line) - strlen(arguments));
	if (at > strlen(arguments))
		return error_remedy(error_new(ERROR_UNSUPPORTED, "cannot open %s: %.*s",
					      event->name, SPAN_ARGS(complaint.cause)),
				    "%s", probe_place_remedy(&event->probe));

	const char *space = memrchr(arguments, ' ', at), *start = space ? space + 1 : arguments;
	struct span argument = span_of(start, strcspn(start, " "));
	struct scanner scanner = {arguments};
	return advise(scanner_mistake(&scanner, argument,
				      "the kernel refuses an argument of %s: %.*s", event->name,
				      SPAN_ARGS(complaint.cause)),
		      argument);
}

static struct pdata_error *define(const char *tracefs, struct capture_event *event)
{
	const struct probe *probe = &event->probe;
	AUTO(buffer_deinit) struct buffer line = {0};
	buffer_printf(&line, "%c:%s/%s ", probe_is_return(probe) ? 'r' : 'p', event->system,
		      event->tracepoint);
	// A path could hold a space, which tracefs has no way to quote.
	AUTO_CLOSE int file = -1;
	if (probe_is_user(probe)) {
		TRY(file_open_regular(probe->path, &file, NULL));
		buffer_printf(&line, "/proc/self/fd/%d:", file);
	} else if (probe->symbol) {
		buffer_printf(&line, "%s+", probe->symbol);
	}
	buffer_printf(&line, "0x%" PRIx64 " %s", probe->offset, probe->arguments);
	const char *text = buffer_string(&line);
	TRY(buffer_check(&line));
	int errnum = tell_kernel(tracefs, probe, text);
	if (errnum)
		return explain(tracefs, event, text, errnum);

	int64_t id;
	if (!host_number(&id, "%s/events/%s/%s/id", tracefs, event->system, event->tracepoint))
		return error_system(errno, "cannot find the tracepoint that was made for %s",
				    event->name);
	event->attr.config = id;
	return NULL;
}

struct pdata_error *probes_define(struct probe_definitions *definitions, struct event_list *list)
{
	size_t count = 0;
	vector_for_each(event, &list->events) {
		if (event->probe.arguments) {
			count++;
			TRY(choose_names(list, event));
		}
	}
	if (!count)
		return NULL;
	struct host_text tracefs;
	TRY(error_prefix(tracefs_find(&tracefs), "a probe with arguments is a tracepoint"));
	TRY(start_remover(definitions, tracefs.text, list));
	vector_for_each(event, &list->events)
		if (event->probe.arguments)
			TRY(define(tracefs.text, event));
	return NULL;
}

void probe_definitions_deinit(struct probe_definitions *definitions)
{
	if (!definitions->remover)
		return;
	close(definitions->socket);
	TEMP_FAILURE_RETRY(waitpid(definitions->remover, NULL, 0));
	*definitions = (struct probe_definitions){0};
}
