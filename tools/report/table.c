// A report's table, laid out as `perf report --stdio` has it.
#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/report/render.h"

enum {
	GAP = 2,
	PERCENT_WIDTH = 8,
	COUNT_WIDTH = 12,
	NARROWEST_COLUMN = 7,
	WIDEST_PADDING = 48, // Away from a terminal a longer cell is whole, and out of line.
};

static const char *const titles[KEY_COUNT] = {
	[KEY_COMM] = "Command",	       [KEY_PID] = "    Pid:Command",
	[KEY_TID] = "    Tid:Command", [KEY_CPU] = "CPU",
	[KEY_DSO] = "Shared Object",   [KEY_SYMBOL] = "Symbol",
	[KEY_SRCLINE] = "Source:Line", [KEY_SRCFILE] = "Source File",
};

struct columns {
	const struct sort_keys *keys;
	size_t widths[KEY_COUNT];
	struct buffer cell, measured;
};

static void columns_deinit(struct columns *columns)
{
	buffer_deinit(&columns->cell);
	buffer_deinit(&columns->measured);
}

static const char *file_name(const char *path)
{
	return path ? basename(path) : "??";
}

void report_source_line(struct buffer *out, const struct named_frame *frame)
{
	buffer_printf(out, "%s:%u", file_name(frame->file), frame->line);
}

static void write_symbol(struct buffer *out, const struct named_function *function)
{
	bool in_kernel = function->kind == CODE_KERNEL || function->kind == CODE_BPF;
	buffer_put_string(out, in_kernel ? "[k] " : "[.] ");
	buffer_put_string(out, function->name ?: "[unknown]");
	if (is_only_inlined(function))
		buffer_put_string(out, " (inlined)");
}

// The text is as the recording has it.
static struct span cell_text(struct buffer *out, const struct result *profile,
			     const struct entry *entry, enum sort_key key)
{
	const struct named_thread *thread = &profile->threads.items[entry->thread];
	const struct named_frame *frame = &profile->frames.items[entry->frame];
	const struct named_function *function = &profile->functions.items[frame->function];
	out->size = 0;
	switch (key) {
	case KEY_COMM:
		return span_of_string(thread->comm);
	case KEY_DSO:
		return span_of_string(function->dso);
	case KEY_SRCFILE:
		return span_of_string(file_name(frame->file));
	case KEY_PID:
	case KEY_TID:
		buffer_printf(out, "%7d:%s", key == KEY_PID ? thread->pid : thread->tid,
			      thread->comm);
		break;
	case KEY_CPU:
		buffer_printf(out, "%3.3d", entry->cpu);
		break;
	case KEY_SRCLINE:
		report_source_line(out, frame);
		break;
	default:
		write_symbol(out, function);
	}
	return buffer_span(out);
}

static const struct entry *ranked(const struct report *report, size_t rank)
{
	return &report->entries.list.items[report->entries.ranking.items[rank]];
}

static size_t numbers_width(const struct report *report)
{
	return (1 + report->with_children) * (GAP + PERCENT_WIDTH) +
	       (report->with_samples + report->with_periods) * (GAP + COUNT_WIDTH);
}

// Narrow the widest column until all fit. The symbol's counts half, since it matters most.
static void fit_columns(struct columns *columns, size_t room)
{
	for (;;) {
		size_t total = 0, widest = 0, most = 0;
		for (size_t i = 0; i < columns->keys->count; i++) {
			size_t width = columns->widths[i];
			size_t excess = columns->keys->items[i] == KEY_SYMBOL ? width : 2 * width;
			total += GAP + width;
			if (width > NARROWEST_COLUMN && excess > most) {
				most = excess;
				widest = i;
			}
		}
		if (total <= room || !most)
			return;
		columns->widths[widest]--;
	}
}

static void widen_for(const struct report *report, struct columns *columns,
		      const struct entry *entry, size_t most)
{
	for (size_t i = 0; i < columns->keys->count; i++) {
		if (columns->widths[i] >= most)
			continue;
		struct span text =
			cell_text(&columns->cell, report->profile, entry, columns->keys->items[i]);
		columns->measured.size = 0;
		size_t needed = text.size ? text_safe(&columns->measured, text) : 0;
		columns->widths[i] = MAX(columns->widths[i], needed);
	}
}

static void measure_columns(const struct report *report, struct columns *columns)
{
	size_t most = report->width ?: WIDEST_PADDING;
	for (size_t i = 0; i < columns->keys->count; i++)
		columns->widths[i] = strlen(titles[columns->keys->items[i]]);
	// The order of the list is that of memory, and so much the faster.
	bool shows_all = report->shown == report->entries.list.count;
	for (size_t i = 0; i < report->shown; i++)
		widen_for(report, columns,
			  shows_all ? &report->entries.list.items[i] : ranked(report, i), most);
	for (size_t i = 0; i < columns->keys->count; i++)
		columns->widths[i] = MIN(columns->widths[i], most);
	if (report->width)
		fit_columns(columns, report->width - MIN(report->width, numbers_width(report)));
}

// A separator within a cell becomes a full stop, as in perf.
static void print_separated(struct buffer *out, const char *separator, struct span text)
{
	size_t size = strlen(separator);
	buffer_put_string(out, separator);
	while (text.size && text.data[0] == ' ')
		text = span_slice(text, 1, text.size);
	for (const uint8_t *found;
	     text.size && (found = memmem(text.data, text.size, separator, size));) {
		text_safe(out, span_of(text.data, found - text.data));
		buffer_put_byte(out, '.');
		text = span_slice(text, found - text.data + size, text.size);
	}
	text_safe(out, text);
}

static void print_cell(struct buffer *out, const struct report *report,
		       const struct columns *columns, size_t i, struct span text)
{
	if (report->separator) {
		print_separated(out, report->separator, text);
		return;
	}
	bool pads = i + 1 < columns->keys->count;
	buffer_fill(out, ' ', GAP);
	if (report->width) {
		text_fitted(out, text, columns->widths[i], pads);
		return;
	}
	size_t width = text_safe(out, text);
	if (pads && width < columns->widths[i])
		buffer_fill(out, ' ', columns->widths[i] - width);
}

// A number or its title, in a column that is not the first.
static void print_figure(struct buffer *out, const struct report *report, int width,
			 const char *text)
{
	buffer_printf(out, "%s%*s", report->separator ?: "", report->separator ? 0 : GAP + width,
		      text);
}

static void print_rule(struct buffer *out, size_t count, size_t width)
{
	while (count--) {
		buffer_fill(out, ' ', GAP);
		buffer_fill(out, '.', width);
	}
}

static void print_titles(struct buffer *out, const struct report *report,
			 const struct columns *columns)
{
	const struct named_event *event = report->event;
	console_style(out, STYLE_DIM);
	buffer_printf(out, "# Samples: %" PRIu64 " of event '", event->samples);
	text_safe_string(out, event->name);
	buffer_printf(out, "'\n# Event count (approx.): %" PRIu64 "\n#\n", event->period);

	buffer_put_string(out, report->with_children ? "# Children" : "# Overhead");
	if (report->with_children)
		print_figure(out, report, PERCENT_WIDTH, "Self");
	if (report->with_samples)
		print_figure(out, report, COUNT_WIDTH, "Samples");
	if (report->with_periods)
		print_figure(out, report, COUNT_WIDTH, "Period");
	for (size_t i = 0; i < columns->keys->count; i++)
		print_cell(out, report, columns, i,
			   span_of_string(titles[columns->keys->items[i]]));

	if (!report->separator) {
		buffer_put_string(out, "\n# ........");
		print_rule(out, report->with_children, PERCENT_WIDTH);
		print_rule(out, report->with_samples + report->with_periods, COUNT_WIDTH);
		for (size_t i = 0; i < columns->keys->count; i++)
			print_rule(out, 1, columns->widths[i]);
		buffer_put_string(out, "\n#");
	}
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
}

static void print_percent(struct buffer *out, const struct report *report, uint64_t period,
			  bool is_first)
{
	double percent = percent_of(period, report->event->period);
	if (report->separator) {
		buffer_printf(out, "%s%.2f%%", is_first ? "" : report->separator, percent);
		return;
	}
	if (percent >= 0.5)
		console_style(out, percent >= 5 ? STYLE_RED : STYLE_GREEN);
	if (percent < 0.005) // Most lines of a long report, and printf() is slow.
		buffer_put_string(out, "     0.00%");
	else
		buffer_printf(out, "%*.2f%%", GAP + PERCENT_WIDTH - 1, percent);
	if (percent >= 0.5)
		console_style(out, STYLE_PLAIN);
}

static void print_count(struct buffer *out, const struct report *report, uint64_t count)
{
	buffer_put_string(out, report->separator ?: "");
	text_unsigned_padded(out, count, report->separator ? 0 : GAP + COUNT_WIDTH, ' ');
}

static void print_entry(struct buffer *out, const struct report *report, struct columns *columns,
			const struct entry *entry)
{
	if (report->with_children)
		print_percent(out, report, entry->total.period, true);
	print_percent(out, report, entry->self.period, !report->with_children);
	if (report->with_samples)
		print_count(out, report, entry->self.samples);
	if (report->with_periods)
		print_count(out, report, entry->self.period);
	for (size_t i = 0; i < columns->keys->count; i++)
		print_cell(
			out, report, columns, i,
			cell_text(&columns->cell, report->profile, entry, columns->keys->items[i]));
	buffer_put_byte(out, '\n');
}

struct pdata_error *report_print(struct report *report)
{
	struct buffer *out = console_output();
	AUTO(columns_deinit) struct columns columns = {&report->entries.grouping->keys};
	measure_columns(report, &columns);
	if (!report->quiet)
		print_titles(out, report, &columns);
	for (size_t rank = 0; rank < report->shown; rank++) {
		print_entry(out, report, &columns, ranked(report, rank));
		if (report->with_graphs)
			TRY(report_print_graph(report, report->entries.ranking.items[rank]));
		TRY(console_spill());
	}
	buffer_put_byte(out, '\n');
	return buffer_check(&columns.cell);
}
