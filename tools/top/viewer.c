#include "tools/top/viewer.h"

void viewer_deinit(struct viewer *viewer)
{
	buffer_deinit(&viewer->text);
	vector_deinit(&viewer->starts);
}

static size_t line_count(const struct viewer *viewer)
{
	return viewer->starts.count - 1;
}

static struct pdata_error *find_lines(struct viewer *viewer, size_t hottest_at)
{
	viewer->starts.count = 0;
	for (size_t at = 0; at <= viewer->text.size; at++) {
		if (at == hottest_at)
			viewer->hottest = viewer->starts.count;
		if (at == 0 || viewer->text.data[at - 1] == '\n')
			TRY(vector_append(&viewer->starts, at));
	}
	return NULL;
}

struct pdata_error *viewer_update(struct viewer *viewer, struct sampler *sampler)
{
	AUTO(function_deinit) struct function function = {viewer->object, viewer->symbol};
	AUTO_FREE struct tally *totals = calloc(sampler->recording.events.count, sizeof(*totals));
	if (!totals)
		return error_no_memory();
	TRY(heat_gather(&sampler->heat, &function, totals));

	AUTO(annotation_deinit) struct annotation annotation = {0};
	struct annotation_options options = viewer->annotation;
	options.totals = totals;
	TRY(annotation_build(&annotation, sampler->replay, &function, &options));

	size_t hottest_at = 0;
	viewer->text.size = 0;
	TRY(annotation_listing(&viewer->text, &annotation, &viewer->listing, &hottest_at));
	return find_lines(viewer, hottest_at);
}

void viewer_go_to_hottest(struct viewer *viewer, unsigned height)
{
	viewer->top = viewer->hottest < height ? 0 : viewer->hottest - height / 2;
}

size_t position_after_key(int key, size_t position, size_t count, unsigned page)
{
	size_t last = count ? count - 1 : 0;
	switch (key) {
	case KEY_UP:
	case 'k':
		return position - MIN(position, 1);
	case KEY_DOWN:
	case 'j':
		return MIN(position + 1, last);
	case KEY_PAGE_UP:
		return position - MIN(position, page);
	case KEY_PAGE_DOWN:
	case ' ':
		return MIN(position + page, last);
	case KEY_HOME:
	case 'g':
		return 0;
	case KEY_END:
	case 'G':
		return last;
	default:
		return MIN(position, last);
	}
}

// Gives whether the key is an option's.
static bool toggle_option(struct viewer *viewer, int key)
{
	const struct {
		int key;
		bool *option;
	} toggles[] = {
		{'s', &viewer->annotation.no_source}, {'x', &viewer->annotation.bytecode},
		{'c', &viewer->listing.fold},	      {'l', &viewer->listing.lines},
		{'b', &viewer->listing.bytes},	      {'o', &viewer->listing.addresses},
		{'n', &viewer->listing.samples},
	};
	for (size_t i = 0; i < ARRAY_SIZE(toggles); i++) {
		if (toggles[i].key == key) {
			*toggles[i].option = !*toggles[i].option;
			return true;
		}
	}
	return false;
}

static size_t top_positions(const struct viewer *viewer, unsigned height)
{
	return 1 + line_count(viewer) - MIN(line_count(viewer), height);
}

struct pdata_error *viewer_press(struct viewer *viewer, struct sampler *sampler, int key,
				 unsigned height)
{
	if (toggle_option(viewer, key))
		TRY(viewer_update(viewer, sampler));
	if (key == 'l')
		viewer->top = 0;
	else if (key == 'H' || key == 's' || key == 'x' || key == 'c')
		viewer_go_to_hottest(viewer, height);
	viewer->top = position_after_key(key, viewer->top, top_positions(viewer, height), height);
	return NULL;
}

void viewer_draw(struct buffer *out, struct viewer *viewer, unsigned height)
{
	viewer->top = MIN(viewer->top, top_positions(viewer, height) - 1);
	for (size_t line = viewer->top; line < MIN(viewer->top + height, line_count(viewer));
	     line++) {
		const size_t *start = &viewer->starts.items[line];
		buffer_put(out, viewer->text.data + start[0], start[1] - start[0] - 1);
		frame_end_line(out);
	}
}
