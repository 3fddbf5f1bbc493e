#include "tools/top/tables.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/graph.h"
#include "tools/output/table.h"

static struct pdata_error *find_kernel_share(const struct groups *groups, double *ret)
{
	AUTO(groups_deinit) struct groups kernel = {0};
	struct grouping grouping = {"code_kind", .where = groups->grouping.where,
				    .hides_user = true};
	TRY(groups_init(&kernel, groups->result, &grouping));
	TRY(groups_build(&kernel, groups->event));
	vector_for_each(group, &kernel.list)
		*ret += tally_share(group->self, kernel.total);
	return NULL;
}

void tables_put_summary(struct buffer *out, const struct sampler *sampler,
			const struct groups *groups, double seconds)
{
	const struct capture_totals *totals = session_totals(sampler->session);
	double arrived = 0, kernel = 0;
	vector_for_each(event, &sampler->recording.events)
		if (strcmp((*event)->name, groups->event->name) == 0)
			arrived += (double)sampler->arrived.items[(*event)->index];
	AUTO(error_guard) struct pdata_error *no_memory = find_kernel_share(groups, &kernel);
	out->failed |= no_memory != NULL;
	buffer_printf(out, "%.0f samples/s, %.1f%% kernel", seconds > 0 ? arrived / seconds : 0,
		      100 * kernel);
	console_style(out, STYLE_YELLOW);
	if (totals->lost)
		buffer_printf(out, ", %" PRIu64 " lost", totals->lost);
	if (totals->throttles)
		buffer_printf(out, ", throttled %" PRIu64 " times", totals->throttles);
	console_style(out, STYLE_PLAIN);
}

static struct pdata_error *print_table(struct groups *groups, const struct view *view, size_t count)
{
	struct buffer *out = console_output();
	AUTO(table_layout_deinit) struct table_layout layout = {0};
	AUTO(call_trees_deinit) struct call_trees trees = {0};
	TRY(table_layout_init(&layout, groups, count,
			      &(struct table_style){.width = console_width()}));
	if (groups->event->has_stacks) {
		TRY(call_trees_init(&trees, groups, &view->graph));
		TRY(call_trees_gather(&trees, count));
	}
	table_put_title_line(out, &layout, "  ");
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
	for (size_t rank = 0; rank < count; rank++) {
		table_put_line(out, &layout, groups_ranked(groups, rank));
		if (groups->event->has_stacks)
			TRY(graph_print(&trees, groups->ranking.items[rank], console_width()));
	}
	buffer_put_byte(out, '\n');
	return NULL;
}

struct pdata_error *tables_print(struct sampler *sampler, const struct view *view, uint64_t entries,
				 double seconds)
{
	struct buffer *out = console_output();
	AUTO(result_deinit) struct result result = {view->query};
	AUTO(groups_deinit) struct groups groups = {0};
	AUTO(buffer_deinit) struct buffer where = {0};
	struct grouping grouping = view_grouping(view, &where);
	result.query.by_thread = view->zoom_count;
	TRY(sampler_count(sampler, &result));
	TRY(groups_init(&groups, &result, &grouping));
	vector_for_each(event, &result.events) {
		if (event > result.events.items && !event->samples)
			continue;
		TRY(groups_build(&groups, event));
		console_style(out, STYLE_BOLD);
		text_safe_string(out, event->name);
		console_style(out, STYLE_PLAIN);
		buffer_put_string(out, ": ");
		tables_put_summary(out, sampler, &groups, seconds);
		buffer_put_byte(out, '\n');
		TRY(print_table(&groups, view, MIN(groups.ranking.count, entries ?: SIZE_MAX)));
	}
	return console_flush();
}
