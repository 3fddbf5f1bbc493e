#include "tools/browser/terminal.h"

#if HAVE_NCURSES

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "format/text/text.h"
#include "tools/cli/crash.h"
#include "tools/output/console.h"

// Last, since it makes macros of words such as `lines` and `columns`.
#include <term.h>

enum {
	ESCAPE_DELAY_MS = 25, // How long the rest of a key's sequence may take to arrive.
};

static struct {
	SCREEN *screen;
	bool has_colour;

	// What a signal handler needs, since it may not call ncurses.
	volatile sig_atomic_t is_entered;
	struct termios original;
	char farewell[256];
	size_t farewell_size;
} terminal;

static const char *capability(const char *name)
{
	const char *value = tigetstr(name);
	return (intptr_t)value == -1 ? NULL : value;
}

bool terminal_is_usable(void)
{
	int status;
	if (console_wants_text() || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	bool moves_cursor = capability("cup");
	del_curterm(cur_term);
	return moves_cursor;
}

static int add_to_farewell(int byte)
{
	if (terminal.farewell_size < sizeof(terminal.farewell))
		terminal.farewell[terminal.farewell_size++] = (char)byte;
	return byte;
}

// Plain text, a visible cursor, the usual keypad and the shell's screen.
static void prepare_farewell(void)
{
	static const char *const names[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
	terminal.farewell_size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (capability(names[i]))
			tputs(capability(names[i]), 1, add_to_farewell);
}

static void restore_and_end(int number)
{
	int errnum = errno;
	if (terminal.is_entered) {
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal.original);
		while (write(STDOUT_FILENO, terminal.farewell, terminal.farewell_size) < 0 &&
		       errno == EINTR)
			continue;
	}
	errno = errnum;
	crash_handler(number);
}

// Whether it would end the process, as things are. ncurses sees to Ctrl-Z and to a new size.
static bool would_strand_terminal(int number)
{
	static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG,  SIGTTIN,
				       SIGTTOU, SIGTSTP, SIGWINCH};
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (number == harmless[i])
			return false;
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 &&
	       (action.sa_handler == SIG_DFL || action.sa_handler == crash_handler);
}

// A style's pair has its number.
static void start_colours(void)
{
	static const short colours[] = {
		[STYLE_RED] = COLOR_RED,	 [STYLE_GREEN] = COLOR_GREEN,
		[STYLE_YELLOW] = COLOR_YELLOW,	 [STYLE_BLUE] = COLOR_BLUE,
		[STYLE_MAGENTA] = COLOR_MAGENTA, [STYLE_CYAN] = COLOR_CYAN,
	};
	terminal.has_colour = console_has_colour() && has_colors() && start_color() == OK &&
			      use_default_colors() == OK;
	for (short style = STYLE_RED; terminal.has_colour && style <= STYLE_CYAN; style++)
		init_pair(style, colours[style], -1);
}

struct pdata_error *terminal_enter(void)
{
	if (tcgetattr(STDIN_FILENO, &terminal.original) != 0)
		return error_system(errno, "cannot read the terminal's settings");
	for (int number = 1; number <= SIGRTMAX; number++)
		if (would_strand_terminal(number))
			sigaction(number, &(struct sigaction){.sa_handler = restore_and_end}, NULL);

	terminal.screen = newterm(NULL, stdout, stdin);
	if (!terminal.screen)
		return error_remedy(error_new(ERROR_SYSTEM, "cannot set up the terminal"),
				    "Use --stdio.");
	prepare_farewell();
	terminal.is_entered = true;
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	start_colours();
	return NULL;
}

void terminal_leave(void)
{
	if (!terminal.screen)
		return;
	endwin();
	terminal.is_entered = false;
	signal(SIGTSTP, SIG_DFL); // That of ncurses would bring the screen back.
	delscreen(HAND_OVER(terminal.screen));
}

struct area terminal_area(void)
{
	return (struct area){.height = getmaxy(stdscr), .width = getmaxx(stdscr)};
}

int terminal_key(bool waits)
{
	static const int presses[][2] = {
		{KEY_UP, PRESS_UP},
		{KEY_DOWN, PRESS_DOWN},
		{KEY_LEFT, PRESS_LEFT},
		{KEY_RIGHT, PRESS_RIGHT},
		{KEY_PPAGE, PRESS_PAGE_UP},
		{KEY_NPAGE, PRESS_PAGE_DOWN},
		{KEY_HOME, PRESS_HOME},
		{KEY_END, PRESS_END},
		{KEY_BTAB, PRESS_BACK_TAB},
		{KEY_ENTER, PRESS_ENTER},
		{'\b', PRESS_BACKSPACE},
		{KEY_BACKSPACE, PRESS_BACKSPACE},
		{KEY_F(1), '?'},
	};
	nodelay(stdscr, !waits);
	int key = wgetch(stdscr);
	if (key == ERR)
		return isatty(STDIN_FILENO) ? PRESS_NONE : PRESS_HANGUP;
	if (key == CTRL('l'))
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_SIZE(presses); i++)
		if (presses[i][0] == key)
			return presses[i][1];
	return key > 0 && key < KEY_MIN ? key : PRESS_OTHER;
}

void terminal_clear(void)
{
	werase(stdscr);
}

void terminal_show(void)
{
	wrefresh(stdscr);
}

static void set_look(enum look look, enum style style)
{
	if (look == LOOK_SELECTED) {
		wattrset(stdscr, A_REVERSE | A_BOLD);
		return;
	}
	int attributes = style == STYLE_BOLD ? A_BOLD : style == STYLE_DIM ? A_DIM : A_NORMAL;
	if (style >= STYLE_RED && terminal.has_colour)
		attributes = COLOR_PAIR(style) | (look == LOOK_FILLED ? A_REVERSE : 0);
	wattrset(stdscr, attributes);
}

static bool can_show(uint32_t code)
{
	return code && (code < 0x80 || console_takes_utf8()) && wcwidth((wchar_t)code) >= 0;
}

void terminal_put(struct area area, unsigned line, struct span text, enum look look)
{
	if (line >= area.height || wmove(stdscr, (int)(area.row + line), (int)area.column) == ERR)
		return;
	set_look(look, STYLE_PLAIN);
	unsigned used = 0, end = area.shift + area.width;
	for (size_t size; text.size; text = span_slice(text, size ?: 1, text.size)) {
		enum style style;
		size = console_read_style(text, &style);
		if (size) {
			set_look(look, style);
			continue;
		}
		uint32_t code;
		size = utf8_decode(text, &code);
		wchar_t wide = size && can_show(code) ? (wchar_t)code : L'?';
		unsigned next = used + wcwidth(wide);
		if (next > end)
			break;
		// Of a wide character that the shift cuts, a space is left.
		if (next > area.shift)
			waddnwstr(stdscr, used < area.shift ? L" " : &wide, 1);
		used = next;
	}
	for (used = MAX(used, area.shift); used < end; used++)
		waddch(stdscr, ' ');
}

#else

// Without ncursesw the commands print text, and call nothing here but this.
bool terminal_is_usable(void)
{
	return false;
}

struct pdata_error *terminal_enter(void)
{
	return error_new(ERROR_UNSUPPORTED, "this pdata was built without ncursesw");
}

void terminal_leave(void)
{
}

struct area terminal_area(void)
{
	return (struct area){0};
}

int terminal_key(bool waits)
{
	return PRESS_HANGUP;
}

void terminal_clear(void)
{
}

void terminal_show(void)
{
}

void terminal_put(struct area area, unsigned line, struct span text, enum look look)
{
}

#endif
