#include "tools/top/ranking.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/listing/listing.h"

enum {
	WIDEST_OBJECT = 28
};

static const char unknown[] = "[unknown]";

void ranking_deinit(struct ranking *ranking)
{
	vector_deinit(&ranking->rows);
}

static int compare_overheads(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return COMPARE(b->weight.period, a->weight.period) ?: strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return strcmp(a->name, b->name) ?: compare_overheads(a, b);
}

static int compare_objects(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return strcmp(a->object_name, b->object_name) ?: compare_overheads(a, b);
}

static struct ranked row_of(const struct spot *spot)
{
	// A BPF object has its function's name, which would only say the same twice.
	bool is_bpf = spot->object && spot->object->identity.kind == OBJECT_BPF;
	return (struct ranked){
		.object = spot->object,
		.symbol = spot->symbol,
		.name = spot->symbol ? symbol_display_name(spot->object, spot->symbol) : unknown,
		.object_name = is_bpf	      ? "[bpf]"
			       : spot->object ? spot->object->name
					      : unknown,
		.in_kernel = spot->in_kernel,
	};
}

static struct pdata_error *add_spot(struct ranking *ranking, struct table *indexes,
				    const struct spot *spot)
{
	uint64_t key = spot->symbol ? (uintptr_t)spot->symbol : (uintptr_t)spot->object;
	struct table_slot *slot = table_insert(indexes, key | spot->in_kernel);
	if (!slot)
		return error_no_memory();
	if (!slot->value) {
		TRY(vector_append(&ranking->rows, row_of(spot)));
		slot->value = ranking->rows.count;
	}
	weight_add(&ranking->rows.items[slot->value - 1].weight, spot->weight);
	weight_add(&ranking->total, spot->weight);
	ranking->kernel_period += spot->in_kernel * spot->weight.period;
	return NULL;
}

static bool is_shown(const struct ranked *row, const struct ranking_options *options)
{
	const char *filter = options->filter ?: "";
	return !(row->in_kernel ? options->hide_kernel : options->hide_user) &&
	       (strcasestr(row->name, filter) || strcasestr(row->object_name, filter));
}

struct pdata_error *ranking_build(struct ranking *ranking, const struct heat *heat,
				  const struct ranking_options *options)
{
	static int (*const comparisons[])(const void *, const void *) = {
		[BY_OVERHEAD] = compare_overheads,
		[BY_SYMBOL] = compare_symbols,
		[BY_OBJECT] = compare_objects,
	};
	AUTO(table_deinit) struct table indexes = {0};
	ranking->rows.count = 0;
	ranking->total = (struct weight){0};
	ranking->kernel_period = 0;
	vector_for_each(spot, &heat->spots)
		if (spot->event == options->event)
			TRY(add_spot(ranking, &indexes, spot));

	size_t shown = 0, width = strlen("Object");
	vector_for_each(row, &ranking->rows) {
		if (is_shown(row, options)) {
			width = MAX(width, strlen(row->object_name));
			ranking->rows.items[shown++] = *row;
		}
	}
	ranking->rows.count = shown;
	// The column never narrows, so that the names after it hold still.
	ranking->object_width = MAX(ranking->object_width, MIN(width, WIDEST_OBJECT));
	vector_sort(&ranking->rows, comparisons[options->order]);
	return NULL;
}

void ranking_put_summary(struct buffer *out, const struct ranking *ranking,
			 const struct sampler *sampler, uint32_t event, double seconds)
{
	const struct capture_totals *totals = session_totals(sampler->session);
	console_style(out, STYLE_BOLD);
	text_safe_string(out, sampler->recording.events.items[event]->name);
	console_style(out, STYLE_PLAIN);
	buffer_printf(out, ": %.0f samples/s, %.1f%% kernel",
		      seconds ? ranking->total.recent / seconds : 0,
		      ranking->total.period ? 100 * ranking->kernel_period / ranking->total.period
					    : 0);
	console_style(out, STYLE_YELLOW);
	if (totals->lost)
		buffer_printf(out, ", %" PRIu64 " lost", totals->lost);
	if (totals->throttles)
		buffer_printf(out, ", throttled %" PRIu64 " times", totals->throttles);
	console_style(out, STYLE_PLAIN);
}

void ranking_put_titles(struct buffer *out, const struct ranking *ranking)
{
	console_style(out, STYLE_DIM);
	buffer_printf(out, "Overhead  Samples  %-*s  Symbol", (int)ranking->object_width, "Object");
	console_style(out, STYLE_PLAIN);
}

void ranking_put_row(struct buffer *out, const struct ranking *ranking, size_t row, bool styled)
{
	const struct ranked *ranked = &ranking->rows.items[row];
	double share = ranked->weight.period / ranking->total.period;
	if (styled)
		console_style(out, share_style(share));
	buffer_printf(out, "%7.2f%% %8.0f  ", 100 * share, MAX(ranked->weight.samples, 1));
	if (styled)
		console_style(out, STYLE_PLAIN);
	text_fitted(out, span_of_string(ranked->object_name), ranking->object_width, true);
	buffer_put_string(out, ranked->in_kernel ? "  [k] " : "  [.] ");
	text_safe_string(out, ranked->name);
}
