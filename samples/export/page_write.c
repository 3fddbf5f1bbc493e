// Packs the page's data and puts it into the built-in HTML.

#include "readers/symbols/sort.h"
#include "samples/diff/comparison.h"
#include "samples/export/names.h"
#include "samples/export/page.h"
#include "samples/waits/labels.h"

// Compressed data, which base64 makes a third larger. Listings get what the profile leaves.
#define DATA_SIZE 7000000
#define LEAST_LISTINGS_SIZE 300000

#define DATA_MARK "@DATA@"
#define RARE_CALLS "[rare calls]"

static const uint8_t html[] = {
#include "samples/export/page/page.html.inc"
};

static void put_overview(struct json *json, const struct page *page,
			 const struct export_source *source)
{
	json_string(json, "title", source->title);
	json_open_array(json, "recordings");
	buffer_put_span(json->out, buffer_span(&page->facts));
	json_close_array(json);
	json_unsigned(json, "recordingCount", page->recordings);
	json_unsigned(json, "duration", page->duration);
	json_unsigned(json, "slices", page->duration ? page->slices : 0);

	json_open_array(json, "warnings");
	for_each_warning(warning, source->warnings)
		json_string(json, NULL, warning);
	if (page->is_pruned)
		json_string(json, NULL,
			    "the middles of the rarest stacks are shown as " RARE_CALLS
			    ", to keep the page small\nSelf counts are exact; totals may be low. "
			    "Export fewer samples, with --time or --comm, to keep every frame.");
	json_close_array(json);
}

static void put_events_and_threads(struct json *json, const struct page *page)
{
	json_open_array(json, "events");
	vector_for_each(event, &page->events) {
		json_open_object(json, NULL);
		json_string(json, "name", event->name);
		json_bool(json, "isClock", event->is_clock);
		json_unsigned(json, "samples", event->samples);
		json_unsigned(json, "period", event->period);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "threads");
	for (size_t i = 0; i < page->threads.keys.count; i++) {
		const struct page_thread *thread = interner_key(&page->threads, i);
		json_open_object(json, NULL);
		json_string(json, "comm", interner_key(&page->thread_names, thread->name));
		json_signed(json, "pid", thread->pid);
		json_signed(json, "tid", thread->tid);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_function(struct json *json, const char *name, const char *dso, const char *kind)
{
	json_open_object(json, NULL);
	json_string(json, "name", name);
	json_string(json, "dso", dso);
	json_string(json, "kind", label_is_wait(dso, name) ? "waiting" : kind);
	json_close_object(json);
}

static size_t real_function_count(const struct page *page)
{
	return page->comparison ? page->comparison->matching.matches.count
				: page->named->functions.count;
}

static size_t written_function(const struct page *page, uint32_t function)
{
	return page->comparison ? page_match_of(page, function) : function;
}

// After the real functions come the names of threads, then what stands for the rare calls.
static struct pdata_error *put_functions(struct json *json, const struct page *page)
{
	AUTO(buffer_deinit) struct buffer scratch = {0};
	json_open_array(json, "functions");
	if (page->comparison)
		vector_for_each(match, &page->comparison->matching.matches)
			put_function(json, match->label, match->dso, code_kind_word(match->kind));
	else
		vector_for_each(function, &page->named->functions)
			put_function(json, function_label(function, &scratch), function->dso,
				     code_kind_word(function->kind));
	for (size_t i = 0; i < page->thread_names.keys.count; i++)
		put_function(json, interner_key(&page->thread_names, i), "", "thread");
	put_function(json, RARE_CALLS, "", "other");
	json_close_array(json);

	json_open_array(json, "shortfalls");
	vector_for_each(each, &page->shortfalls) {
		json_open_object(json, NULL);
		json_unsigned(json, "func", written_function(page, each->function));
		json_string(json, "cause", each->shortfall.cause);
		json_string(json, "remedy", each->shortfall.remedy);
		json_close_object(json);
	}
	json_close_array(json);
	return buffer_check(&scratch);
}

static size_t function_of(const struct page *page, const struct page_place *place)
{
	if (place->body == BODY_THREAD)
		return real_function_count(page) + place->function;
	if (place->body == BODY_RARE)
		return real_function_count(page) + page->thread_names.keys.count;
	return written_function(page, place->function);
}

// An array of `value` for each i below `count`. Columns compress far better than rows.
#define PUT_COLUMN(json, key, count, value) \
	do { \
		json_open_array(json, key); \
		for (size_t i = 0; i < (count); i++) \
			json_signed(json, NULL, value); \
		json_close_array(json); \
	} while (0)

static const struct page_place *place_at(const struct page *page, size_t index)
{
	return interner_key(&page->places, index);
}

static void put_places(struct json *json, const struct page *page)
{
	size_t count = page->places.keys.count;
	json_open_object(json, "places");
	PUT_COLUMN(json, "func", count, function_of(page, place_at(page, i)));
	PUT_COLUMN(json, "body", count, MAX(place_at(page, i)->body, BODY_UNKNOWN));
	PUT_COLUMN(json, "offset", count, place_at(page, i)->offset);
	json_close_object(json);
}

// Also renumbers the rows' nodes, to the order in which they are written.
static struct pdata_error *put_nodes(struct json *json, struct page *page)
{
	AUTO_FREE uint32_t *order = NULL;
	TRY(stack_tree_preorder(&page->tree, NULL, &order));
	const struct stack_node *nodes = page->tree.nodes.items;
	size_t count = MAX(page->tree.nodes.count, 1);
	json_open_object(json, "nodes");
	PUT_COLUMN(json, "up", count,
		   i ? nodes[order[i - 1]].depth + 1 - nodes[order[i]].depth : 0);
	PUT_COLUMN(json, "place", count, i ? nodes[order[i]].item : 0);
	json_close_object(json);

	AUTO(vector_deinit) index_vector positions = {0};
	TRY(vector_resize(&positions, count));
	for (size_t i = 0; i < count; i++)
		positions.items[order[i]] = i;
	vector_for_each(row, &page->rows)
		row->node = positions.items[row->node];
	return NULL;
}

static void put_rows(struct json *json, const struct page *page)
{
	const struct page_row *rows = page->rows.items;
	size_t count = page->rows.count;
	json_open_object(json, "rows");
	PUT_COLUMN(json, "step", count, rows[i].node - (i ? rows[i - 1].node : 0));
	PUT_COLUMN(json, "event", count, rows[i].event);
	PUT_COLUMN(json, "thread", count, rows[i].thread);
	PUT_COLUMN(json, "slice", count,
		   (int64_t)rows[i].slice -
			   (i && rows[i].node == rows[i - 1].node ? rows[i - 1].slice : 0));
	PUT_COLUMN(json, "samples", count, rows[i].tally.samples);
	PUT_COLUMN(json, "period", count, MIN(rows[i].tally.period, INT64_MAX));
	json_close_object(json);
}

static struct pdata_error *pack_profile(struct page *page, const struct export_source *source,
					struct gzip *gzip)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	struct json json = {.out = &text};
	json_open_object(&json, NULL);
	put_overview(&json, page, source);
	put_events_and_threads(&json, page);
	TRY(put_functions(&json, page));
	put_places(&json, page);
	TRY(put_nodes(&json, page));
	TRY(vector_sort_by_address(&page->rows));
	put_rows(&json, page);
	if (page->comparison)
		page_put_comparison(&json, page);
	json_close_object(&json);
	return gzip_take(gzip, &text, true);
}

// Whole lines, until they take up about `room` bytes.
static struct pdata_error *pack_listings(struct span listings, size_t room, struct gzip *gzip)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	for (size_t at = 0; at < listings.size && gzip->packed.size < room;) {
		const uint8_t *start = listings.data + at;
		size_t length =
			(const uint8_t *)memchr(start, '\n', listings.size - at) + 1 - start;
		buffer_put(&line, start, length);
		TRY(gzip_take(gzip, &line, false));
		at += length;
	}
	return gzip_take(gzip, &line, true);
}

static void put_base64(struct buffer *out, struct span bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < bytes.size; at += 3) {
		size_t length = MIN(bytes.size - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < length; i++)
			group |= bytes.data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buffer_put_byte(out,
					i <= length ? digits[group >> (18 - 6 * i) & 63] : '=');
	}
}

// Copy the HTML up to its next mark, and put the data there.
static void fill_mark(struct buffer *out, struct span *rest, const struct gzip *data)
{
	const uint8_t *mark = memmem(rest->data, rest->size, DATA_MARK, strlen(DATA_MARK));
	size_t before = mark - rest->data, used = before + strlen(DATA_MARK);
	buffer_put(out, rest->data, before);
	put_base64(out, buffer_span(&data->packed));
	*rest = span_of(rest->data + used, rest->size - used);
}

struct pdata_error *page_write(struct page *page, const struct export_source *source,
			       struct outlet *outlet)
{
	AUTO(gzip_deinit) struct gzip profile = {0};
	AUTO(gzip_deinit) struct gzip listings = {0};
	TRY(page_prune(page));
	TRY(pack_profile(page, source, &profile));
	size_t room = DATA_SIZE - MIN(profile.packed.size, DATA_SIZE - LEAST_LISTINGS_SIZE);
	TRY(pack_listings(buffer_span(&page->listings), room, &listings));

	struct span rest = span_of(html, sizeof(html));
	fill_mark(&outlet->out, &rest, &profile);
	fill_mark(&outlet->out, &rest, &listings);
	buffer_put_span(&outlet->out, rest);
	return NULL;
}
