#include "tools/live/capture/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "readers/file.h"
#include "tools/cli/options.h"

// Open for writing too, so that the FIFO outlasts each `echo` into it.
static struct pdata_error *open_fifo(const char *path, int *ret)
{
	struct stat status;
	if (stat(path, &status) || !S_ISFIFO(status.st_mode))
		return error_remedy(error_new(ERROR_USAGE, "--control: %s is not a FIFO", path),
				    "Make one with `mkfifo %s`.", path);
	*ret = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *ret < 0 ? error_system(errno, "cannot open %s", path) : NULL;
}

static struct pdata_error *copy_descriptor(const char *text, int wrong_mode, int *ret)
{
	uint64_t number;
	if (!parse_number(text, &number) || number > INT32_MAX)
		return error_new(ERROR_USAGE, "--control: '%s' is not a descriptor's number", text);
	int flags = fcntl((int)number, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == wrong_mode)
		return error_new(ERROR_USAGE, "--control: descriptor %s is not open for %s", text,
				 wrong_mode == O_WRONLY ? "reading" : "writing");
	*ret = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return *ret < 0 ? error_system(errno, "cannot use descriptor %s", text) : NULL;
}

struct pdata_error *control_open(struct control *control, const char *channels)
{
	AUTO_FREE char *kind = strdup(channels);
	if (!kind)
		return error_no_memory();
	char *ack = kind;
	strsep(&ack, ":");
	const char *commands = strsep(&ack, ",");
	if (commands && strcmp(kind, "fifo") == 0) {
		TRY(open_fifo(commands, &control->fd));
		return ack ? open_fifo(ack, &control->ack_fd) : NULL;
	}
	if (commands && strcmp(kind, "fd") == 0) {
		// The second first, or the copy of the first might pass for it.
		if (ack)
			TRY(copy_descriptor(ack, O_RDONLY, &control->ack_fd));
		return copy_descriptor(commands, O_WRONLY, &control->fd);
	}
	return error_new(ERROR_USAGE, "--control takes fifo:PATH[,ACK] or fd:N[,ACK], not '%s'",
			 channels);
}

void control_deinit(struct control *control)
{
	fd_guard(&control->fd);
	fd_guard(&control->ack_fd);
}

// A descriptor that was handed to us may block, and is not ours to change.
static bool is_ready(int fd, short event)
{
	return fd >= 0 && poll(&(struct pollfd){fd, event}, 1, 0) > 0;
}

static bool parse_command(char *line, struct control_command *ret)
{
	static const char *const verbs[] = {
		[CONTROL_ENABLE] = "enable",	 [CONTROL_DISABLE] = "disable",
		[CONTROL_SNAPSHOT] = "snapshot", [CONTROL_STOP] = "stop",
		[CONTROL_EVLIST] = "evlist",	 [CONTROL_PING] = "ping",
	};
	struct span word = span_of(line, strcspn(line, " "));
	const char *rest = line + word.size + strspn(line + word.size, " ");
	for (enum control_verb verb = 0; verb < ARRAY_SIZE(verbs); verb++) {
		if (span_is(word, verbs[verb]) && (!*rest || verb <= CONTROL_DISABLE)) {
			*ret = (struct control_command){verb, *rest ? rest : NULL};
			return true;
		}
	}
	console_warn("--control: unknown command '%s'; the commands are enable [EVENT], "
		     "disable [EVENT], snapshot, stop, evlist and ping",
		     line);
	return false;
}

bool control_take(struct control *control, struct control_command *ret)
{
	// A flood of bytes must not keep the caller from its buffers.
	for (size_t i = 0; i < sizeof(control->line) && is_ready(control->fd, POLLIN); i++) {
		char byte = '\0';
		ssize_t got = read(control->fd, &byte, 1);
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (got <= 0) {
			close(control->fd);
			control->fd = -1;
		}
		if (byte && byte != '\n') {
			if (byte != '\r' && control->length < sizeof(control->line) - 1)
				control->line[control->length++] = byte;
		} else if (control->length) {
			control->line[control->length] = '\0';
			control->length = 0;
			return parse_command(control->line, ret);
		}
	}
	return false;
}

// perf sends the NUL too, and programs that were written for it read all five bytes.
void control_acknowledge(const struct control *control)
{
	static const char ack[] = "ack\n";
	if (control->ack_fd >= 0 &&
	    (!is_ready(control->ack_fd, POLLOUT) || write(control->ack_fd, ack, sizeof(ack)) < 0))
		console_warn("--control: nothing reads the answers");
}
