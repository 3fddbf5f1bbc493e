// A report as text: an event's heading and its table, with a call graph under each line.
#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/graph.h"
#include "tools/report/render.h"

static void print_heading(struct buffer *out, const struct groups *groups)
{
	struct tally total = {0};
	vector_for_each(joined, &groups->joined)
		tally_add(&total, joined->total);
	console_style(out, STYLE_DIM);
	buffer_printf(out, "# Samples: %" PRIu64 " of event%s '", total.samples,
		      plural(groups->joined.count));
	vector_for_each(joined, &groups->joined) {
		buffer_put_string(out, joined > groups->joined.items ? ", " : "");
		text_safe_string(out, joined->event->name);
	}
	buffer_put_string(out, "'\n# Event count (approx.): ");
	vector_for_each(joined, &groups->joined)
		buffer_printf(out, "%s%" PRIu64, joined > groups->joined.items ? ", " : "",
			      joined->total.period);
	buffer_put_string(out, "\n#\n");
}

static struct pdata_error *print_flat(struct report *report, struct buffer *out)
{
	AUTO(table_layout_deinit) struct table_layout layout = {0};
	TRY(table_layout_init(&layout, report->groups, report->shown, &report->style));
	if (!report->style.without_titles)
		table_put_titles(out, &layout);
	for (size_t rank = 0; rank < report->shown; rank++) {
		table_put_line(out, &layout, groups_ranked(report->groups, rank));
		if (report->with_graphs)
			TRY(graph_print(&report->trees, report->groups->ranking.items[rank],
					report->style.width));
		TRY(console_spill());
	}
	return NULL;
}

static void print_nested_titles(struct buffer *out, const struct table_layout *layout)
{
	const char *before = "  ";
	buffer_put_byte(out, '#');
	vector_for_each(column, &layout->groups->columns) {
		size_t index = column - layout->groups->columns.items;
		if (column->spec.kind == COLUMN_KEY)
			continue;
		buffer_fill(out, ' ', index ? 2 : 1);
		buffer_fill(out, ' ',
			    layout->widths.items[index] -
				    MIN(layout->widths.items[index], strlen(column->title)));
		text_safe_string(out, column->title);
	}
	vector_for_each(column, &layout->groups->columns) {
		if (column->spec.kind != COLUMN_KEY)
			continue;
		buffer_put_string(out, before);
		text_safe_string(out, column->title);
		before = " / ";
	}
	buffer_put_string(out, "\n#");
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
}

struct layouts {
	VECTOR(struct table_layout) by_level;
};

static void layouts_deinit(struct layouts *layouts)
{
	vector_for_each(layout, &layouts->by_level)
		table_layout_deinit(layout);
	vector_deinit(&layouts->by_level);
}

static struct pdata_error *print_nested(struct report *report, struct buffer *out)
{
	struct groups *levels = report->hierarchy.levels.items;
	AUTO(layouts_deinit) struct layouts layouts = {0};
	TRY(vector_resize(&layouts.by_level, report->hierarchy.levels.count));
	for (size_t i = 0; i < layouts.by_level.count; i++)
		TRY(table_layout_init(&layouts.by_level.items[i], &levels[i], levels[i].list.count,
				      &report->style));
	if (!report->style.without_titles)
		print_nested_titles(out, vector_last(&layouts.by_level));
	vector_for_each(line, &report->hierarchy.lines) {
		const struct groups *level = &levels[line->level];
		if (!report_shows(report, level, &level->list.items[line->group]))
			continue;
		table_put_nested_line(out, &layouts.by_level.items[line->level],
				      &level->list.items[line->group], line->level);
		if (report->with_graphs && level == report->groups)
			TRY(graph_print(&report->trees, line->group, report->style.width));
		TRY(console_spill());
	}
	return NULL;
}

struct pdata_error *report_print(struct report *report)
{
	struct buffer *out = console_output();
	if (!report->style.without_titles)
		print_heading(out, report->groups);
	TRY(report->hierarchy.levels.count ? print_nested(report, out) : print_flat(report, out));
	buffer_put_byte(out, '\n');
	return buffer_check(&report->groups->scratch);
}
