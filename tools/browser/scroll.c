#include "tools/browser/scroll.h"

enum {
	SHIFT_STEP = 16,
	MOST_SHIFT = 4096,
};

bool scroll_press(struct scroll *scroll, int key, size_t count)
{
	size_t page = MAX(scroll->height, 1);
	switch (key) {
	case PRESS_UP:
	case 'k':
		scroll->cursor -= MIN(scroll->cursor, 1);
		break;
	case PRESS_DOWN:
	case 'j':
		scroll->cursor++;
		break;
	case PRESS_PAGE_UP:
		scroll->cursor -= MIN(scroll->cursor, page);
		scroll->top -= MIN(scroll->top, page);
		break;
	case PRESS_PAGE_DOWN:
	case ' ':
		scroll->cursor += page;
		scroll->top += page;
		break;
	case PRESS_HOME:
	case 'g':
		scroll->cursor = 0;
		break;
	case PRESS_END:
	case 'G':
		scroll->cursor = count;
		break;
	case '<':
		scroll->shift -= MIN(scroll->shift, SHIFT_STEP);
		break;
	case '>':
		scroll->shift = MIN(scroll->shift + SHIFT_STEP, MOST_SHIFT);
		break;
	default:
		return false;
	}
	scroll->cursor = MIN(scroll->cursor, count - MIN(count, 1));
	scroll->top = MIN(scroll->top, scroll->cursor);
	return true;
}

size_t scroll_fit(struct scroll *scroll, size_t count, unsigned height)
{
	scroll->height = height;
	scroll->cursor = MIN(scroll->cursor, count - MIN(count, 1));
	if (scroll->has_jumped &&
	    (scroll->cursor < scroll->top || scroll->cursor >= scroll->top + height))
		scroll->top = scroll->cursor - MIN(scroll->cursor, height / 2);
	scroll->has_jumped = false;
	scroll->top = MIN(scroll->top, MIN(scroll->cursor, count - MIN(count, height)));
	if (scroll->cursor >= scroll->top + height)
		scroll->top = scroll->cursor + 1 - MAX(height, 1);
	return MIN(scroll->top + height, count);
}

void scroll_jump(struct scroll *scroll, size_t line)
{
	scroll->cursor = line;
	scroll->has_jumped = true;
}

void scroll_put(const struct scroll *scroll, struct area area, size_t line, struct span text)
{
	area.shift = scroll->shift;
	terminal_put(area, line - scroll->top, text,
		     line == scroll->cursor ? LOOK_SELECTED : LOOK_PLAIN);
}

void area_take_line(struct area *area, struct span text)
{
	terminal_put(*area, 0, text, LOOK_PLAIN);
	area->row++;
	area->height -= MIN(area->height, 1);
}
