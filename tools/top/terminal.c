#include "tools/top/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "tools/cli/crash.h"

#define CSI "\033["

// The alternate screen, with no cursor and no wrapping.
static const char enter_screen[] = CSI "?1049h" CSI "?25l" CSI "?7l";
static const char leave_screen[] = CSI "m" CSI "?7h" CSI "?25h" CSI "?1049l";

// How long the rest of an escape sequence may take to arrive.
enum {
	SEQUENCE_MILLISECONDS = 30
};

static struct termios original;
static volatile sig_atomic_t entered, disturbed;

// These two are safe in a signal handler. Nothing can be done if they fail.
static bool take_over(void)
{
	struct termios raw = original;
	raw.c_lflag &= ~(ICANON | ECHO);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	return tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0 &&
	       write(STDOUT_FILENO, enter_screen, sizeof(enter_screen) - 1) > 0;
}

static bool hand_back(void)
{
	bool restored = tcsetattr(STDIN_FILENO, TCSANOW, &original) == 0;
	return write(STDOUT_FILENO, leave_screen, sizeof(leave_screen) - 1) > 0 && restored;
}

static void handle(int number, void (*handler)(int))
{
	sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

// Returns only from a stop, once the process is continued.
static void pass_on(int number)
{
	int saved_errno = errno;
	if (entered)
		hand_back();
	crash_exit_if_out_of_memory(number, saved_errno);
	// Left blocked, it would come back to this handler for ever.
	sigset_t own;
	sigemptyset(&own);
	sigaddset(&own, number);
	handle(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &own, NULL);
	raise(number);
	handle(number, pass_on);
	if (entered)
		take_over();
	disturbed = true;
	errno = saved_errno;
}

static void note_resize(int number)
{
	disturbed = true;
}

// Whether it would end or suspend the process, as things are. Ctrl-Z is the only stop that can come
// while the terminal is ours.
static bool would_strand_terminal(int number)
{
	struct sigaction action;
	return number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGTTIN &&
	       number != SIGTTOU && sigaction(number, NULL, &action) == 0 &&
	       (action.sa_handler == SIG_DFL || action.sa_handler == crash_handler);
}

bool terminal_is_usable(void)
{
	const char *type = getenv("TERM");
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && strcmp(type, "dumb") != 0;
}

struct pdata_error *terminal_enter(void)
{
	if (tcgetattr(STDIN_FILENO, &original) != 0)
		return error_system(errno, "cannot read the terminal's settings");
	handle(SIGWINCH, note_resize);
	for (int number = 1; number <= SIGRTMAX; number++)
		if (would_strand_terminal(number))
			handle(number, pass_on);
	entered = true;
	return take_over() ? NULL : error_system(errno, "cannot set up the terminal");
}

void terminal_leave(void)
{
	if (entered)
		hand_back();
	entered = false;
}

struct screen_size terminal_size(void)
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
		return (struct screen_size){24, 80};
	return (struct screen_size){size.ws_row, size.ws_col};
}

bool terminal_was_disturbed(void)
{
	return __atomic_exchange_n(&disturbed, false, __ATOMIC_RELAXED);
}

static int read_byte(int milliseconds)
{
	if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, milliseconds) <= 0)
		return KEY_NONE;
	uint8_t byte;
	ssize_t size = read(STDIN_FILENO, &byte, 1);
	if (size < 0 && (errno == EINTR || errno == EAGAIN))
		return KEY_NONE;
	return size == 1 ? byte : KEY_HANGUP;
}

// What follows "ESC [" or "ESC O": a number, perhaps modifiers, and a final byte.
static int read_sequence(void)
{
	static const struct {
		char first, final;
		enum key key;
	} keys[] = {
		{0, 'A', KEY_UP},     {0, 'B', KEY_DOWN},      {0, 'C', KEY_RIGHT},
		{0, 'D', KEY_LEFT},   {0, 'H', KEY_HOME},      {0, 'F', KEY_END},
		{'1', '~', KEY_HOME}, {'7', '~', KEY_HOME},    {'4', '~', KEY_END},
		{'8', '~', KEY_END},  {'5', '~', KEY_PAGE_UP}, {'6', '~', KEY_PAGE_DOWN},
	};
	int first = read_byte(SEQUENCE_MILLISECONDS), final = first;
	unsigned length = 1;
	for (; final >= '0' && final <= ';'; length++)
		final = read_byte(SEQUENCE_MILLISECONDS);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].final == final &&
		    (!keys[i].first || (keys[i].first == first && length == 2)))
			return keys[i].key;
	return KEY_UNKNOWN;
}

int terminal_key(void)
{
	static int pending; // Typed so soon after Escape that it was read with it.
	int key = pending ?: read_byte(0);
	pending = KEY_NONE;
	if (key != KEY_ESCAPE)
		return key == '\r' ? KEY_ENTER : key == '\b' ? KEY_BACKSPACE : key;
	int next = read_byte(SEQUENCE_MILLISECONDS);
	if (next == '[' || next == 'O')
		return read_sequence();
	pending = next;
	return KEY_ESCAPE;
}

void frame_begin(struct buffer *out)
{
	buffer_put_string(out, CSI "H" CSI "K");
}

void frame_end_line(struct buffer *out)
{
	buffer_put_string(out, CSI "m\n" CSI "K");
}

void frame_highlight_line(struct buffer *out)
{
	buffer_put_string(out, CSI "7m");
	buffer_fill(out, ' ', terminal_size().columns);
	buffer_put_byte(out, '\r');
}

void frame_last_line(struct buffer *out, struct screen_size size)
{
	buffer_printf(out, CSI "J" CSI "%u;1H", size.rows);
}
