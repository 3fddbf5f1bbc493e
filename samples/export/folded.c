// Folded stacks: a line for each stack, outermost frame first, and its period.
// The rows are sorted by their labels, which takes far less memory than a tree of them would.

#include "format/text/text.h"
#include "samples/export/flame.h"
#include "samples/export/formats.h"
#include "samples/export/names.h"

// flamegraph.pl would take the number that ends "lambda 12" for the first of two counts.
static void join_final_number(struct buffer *out, size_t start)
{
	size_t at = out->size;
	while (at > start && strchr("0123456789.", out->data[at - 1]))
		at--;
	if (at > start && at < out->size && out->data[at - 1] == ' ')
		out->data[at - 1] = '_';
}

struct folding {
	const struct result *result;
	struct buffer texts;
	VECTOR(struct label) labels; // In order.
	index_vector ranks; // Of the label of each event, each thread and each function in turn.
	index_vector frame_ranks, rows;
};

struct label {
	size_t text;
	uint32_t owner; // In the ranks.
};

static void folding_deinit(struct folding *folding)
{
	buffer_deinit(&folding->texts);
	vector_deinit(&folding->labels);
	vector_deinit(&folding->ranks);
	vector_deinit(&folding->frame_ranks);
	vector_deinit(&folding->rows);
}

static struct pdata_error *add_label(struct folding *folding, const char *name)
{
	TRY(vector_append(&folding->labels,
			  (struct label){folding->texts.size, folding->labels.count}));
	flame_put_label(&folding->texts, name);
	buffer_put_byte(&folding->texts, '\0');
	return buffer_check(&folding->texts);
}

static int compare_labels(const void *left, const void *right, void *texts)
{
	const struct label *a = left, *b = right;
	return strcmp((const char *)texts + a->text, (const char *)texts + b->text);
}

// Equal labels have the rank of the first of them.
static struct pdata_error *rank_labels(struct folding *folding)
{
	const struct result *result = folding->result;
	AUTO(buffer_deinit) struct buffer scratch = {0};
	vector_for_each(event, &result->events)
		TRY(add_label(folding, event->name));
	vector_for_each(thread, &result->threads)
		TRY(add_label(folding, thread->comm));
	vector_for_each(function, &result->functions)
		TRY(add_label(folding, function_label(function, &scratch)));
	struct label *labels = folding->labels.items;
	qsort_r(labels, folding->labels.count, sizeof(*labels), compare_labels,
		folding->texts.data);
	TRY(vector_resize(&folding->ranks, folding->labels.count));
	for (uint32_t i = 0, first = 0; i < folding->labels.count; i++) {
		first = compare_labels(&labels[first], &labels[i], folding->texts.data) ? i : first;
		folding->ranks.items[labels[i].owner] = first;
	}
	vector_for_each(frame, &result->frames)
		TRY(vector_append(&folding->frame_ranks,
				  folding->ranks.items[result->events.count +
						       result->threads.count + frame->function]));
	return buffer_check(&scratch);
}

static uint32_t thread_rank(const struct folding *folding, const struct named_row *row)
{
	return folding->ranks.items[folding->result->events.count + row->thread];
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct folding *folding = context;
	const struct result *result = folding->result;
	const struct named_row *a = &result->rows.items[*(const uint32_t *)left];
	const struct named_row *b = &result->rows.items[*(const uint32_t *)right];
	int order = COMPARE(folding->ranks.items[a->event], folding->ranks.items[b->event])
			    ?: COMPARE(thread_rank(folding, a), thread_rank(folding, b));
	struct named_stack first = result->stacks.items[a->stack],
			   second = result->stacks.items[b->stack];
	while (!order && first.depth && second.depth) {
		uint32_t one = first.frames[--first.depth], other = second.frames[--second.depth];
		if (one != other)
			order = COMPARE(folding->frame_ranks.items[one],
					folding->frame_ranks.items[other]);
	}
	return order ?: COMPARE(first.depth, second.depth);
}

static void put_label(struct buffer *out, const struct folding *folding, uint32_t rank)
{
	buffer_put_string(out,
			  (const char *)folding->texts.data + folding->labels.items[rank].text);
}

static void put_line(struct buffer *out, const struct folding *folding, const struct named_row *row,
		     bool with_event, uint64_t weight)
{
	size_t start = out->size;
	if (with_event) {
		put_label(out, folding, folding->ranks.items[row->event]);
		buffer_put_byte(out, ';');
	}
	put_label(out, folding, thread_rank(folding, row));
	const struct named_stack *stack = &folding->result->stacks.items[row->stack];
	for (uint32_t i = stack->depth; i--;) {
		buffer_put_byte(out, ';');
		put_label(out, folding, folding->frame_ranks.items[stack->frames[i]]);
	}
	join_final_number(out, start);
	buffer_put_byte(out, ' ');
	text_unsigned(out, weight);
	buffer_put_byte(out, '\n');
}

struct pdata_error *folded_write(const struct export_source *source, struct outlet *outlet)
{
	const struct result *result = source->named;
	if (!result->rows.count)
		return NULL;
	AUTO(folding_deinit) struct folding folding = {result};
	TRY(rank_labels(&folding));
	for (uint32_t i = 0; i < result->rows.count; i++)
		TRY(vector_append(&folding.rows, i));
	qsort_r(folding.rows.items, folding.rows.count, sizeof(uint32_t), compare_rows, &folding);

	bool with_event = sampled_event_count(result) > 1; // A lone event goes unsaid.
	struct tally sum = {0};
	vector_for_each(index, &folding.rows) {
		const struct named_row *row = &result->rows.items[*index];
		tally_add(&sum, row_tally(row));
		if (index != vector_last(&folding.rows) &&
		    !compare_rows(index, index + 1, &folding))
			continue;
		put_line(&outlet->out, &folding, row, with_event,
			 tally_weight(sum, event_tally(&result->events.items[row->event])));
		sum = (struct tally){0};
		TRY(outlet_spill(outlet));
	}
	return NULL;
}
