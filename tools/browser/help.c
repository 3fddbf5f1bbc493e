#include "tools/browser/help.h"

static const char in_table[] =
	"Enter, m     a menu of what can be done with the line\n"
	"+, Right     unfold the callers (from) and callees (calls); Left folds\n"
	"e, C         unfold or fold all that is under the line; fold everything\n"
	"F            the flame graph\n";

static const char in_flame[] = "Enter        zoom to the frame\n"
			       "i            invert the graph\n"
			       "F, q         the table\n";

static const char in_both[] =
	"a            the function's code\n"
	"t, p, d      zoom to a thread, a process or the line's object, or out again\n"
	"/            filter by part of a function's or an object's name\n"
	"Esc          undo the filter, and then each zoom\n"
	"s            choose the keys that make a line\n"
	"Tab          the next event\n"
	"c            count samples for callers too, or stop that\n"
	"r            fold recursion, as at the start, or stop that\n";

static const char of_recordings[] =
	"T            zoom to a range of time\n"
	"v            choose an event, off-CPU time, wall time or branches\n";

static const char of_live[] = "K, U         hide kernel or user functions\n";

static const char in_code[] = "H            the hottest instruction\n"
			      "Tab          the next hottest; Shift-Tab goes back\n"
			      "Enter, Right follow a jump or a call\n"
			      "Left, Esc    come back\n"
			      "q            leave the code\n"
			      "v            the next version of a BPF image, or the next namesake\n"
			      "/, n         search, and search again\n"
			      "s, l         source lines; a summary by line\n"
			      "c            fold the cold stretches\n"
			      "x            BPF bytecode\n"
			      "b, o, t      bytes; addresses; counts of samples\n";

static const char while_live[] =
	"f            freeze the screen, or let it go on\n"
	"z            start each refresh from zero, or let old samples decay\n";

static const char in_lists[] = "<, >         scroll sideways, to read long lines\n";

static const char anywhere[] = "P            the whole command that prints this view\n"
			       "w            the warnings\n";

void help_put(struct buffer *out, const struct browser *browser)
{
	bool is_live = source_is_live(browser->source);
	if (browser->screen == &code_screen)
		buffer_put_string(out, in_code);
	else
		buffer_printf(out, "%s%s%s", browser->screen == &flame_screen ? in_flame : in_table,
			      in_both, is_live ? of_live : of_recordings);
	buffer_printf(out, "%s%s%s", browser->screen == &flame_screen ? "" : in_lists,
		      is_live ? while_live : "", anywhere);
	if (browser->screen == &outline_screen)
		buffer_put_string(out, "q            quit\n");
}
