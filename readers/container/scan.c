#include "readers/container/scan.h"

#include <stdatomic.h>

#include "format/base/team.h"
#include "readers/container/internal.h"

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define STRIPE_SIZE KIB(1)
#else
#define STRIPE_SIZE MIB(1)
#endif

enum {
	STRIPES_PER_ROUND = 256,
	RECORD_ALIGNMENT = 8,
	LARGEST_RECORD = UINT16_MAX,
	CONVINCING_RECORDS = 4,
	RECORDS_PER_PROGRESS = 1 << 14,
};

// The records from `start` to `end` are in the tally.
struct stripe {
	uint64_t start, end;
	void *tally;
};

// The stripes that are tallied at one time.
struct round {
	struct reader *reader;
	const struct scanner *scanner;
	uint64_t start, end;
	size_t event_count; // A record that adds an event changes what those after it mean.
	uint64_t plain_types;

	uint8_t *tallies;
	struct stripe stripes[STRIPES_PER_ROUND];
	size_t count;
	atomic_size_t claimed;
};

static void round_deinit(struct round *round)
{
	for (size_t i = 0; i < round->count; i++)
		round->scanner->deinit(round->stripes[i].tally);
	free(round->tallies);
}

static void show_progress(const struct reader *reader, const struct scanner *scanner, uint64_t done)
{
	if (scanner->progress)
		scanner->progress("Reading", done, reader->container.size);
}

// The size of the record with this header if it is plain, or else 0. A plain record has no payload,
// and leaves the reader as it was; the reader takes it on trust when another follows it.
static inline size_t plain_size(const struct round *round, const uint8_t *header,
				enum byte_order order)
{
	uint32_t type = load_u32(header, order);
	size_t size = load_u16(header + 6, order);
	bool is_plain = type < RECORD_FIRST_USER_TYPE ? round->plain_types >> type & 1
						      : type == RECORD_FINISHED_ROUND;
	return is_plain && size >= RECORD_HEADER_SIZE ? size : 0;
}

static bool looks_like_records(const struct round *round, struct span bytes)
{
	for (int i = 0; i < CONVINCING_RECORDS && bytes.size >= RECORD_HEADER_SIZE; i++) {
		size_t size = plain_size(round, bytes.data, round->reader->recording.order);
		if (!size || size % RECORD_ALIGNMENT)
			return false;
		bytes = span_slice(bytes, size, SIZE_MAX);
	}
	return true;
}

static struct pdata_error *guess_start(const struct round *round, struct window *window)
{
	TRY(window_fill(window, LARGEST_RECORD));
	while (window_ahead(window).size >= RECORD_HEADER_SIZE &&
	       !looks_like_records(round, window_ahead(window)))
		window->used += RECORD_ALIGNMENT;
	return NULL;
}

// Tally the plain records that start before `end`, and leave the window after the last.
static struct pdata_error *tally_records(const struct round *round, struct window *window,
					 uint64_t end, void *tally)
{
	enum byte_order order = round->reader->recording.order;
	struct record record = {0};
	for (size_t needed = RECORD_HEADER_SIZE;;) {
		TRY(window_fill(window, needed));
		const uint8_t *at = window_ahead(window).data;
		size_t left = window_ahead(window).size;
		size_t size = left < needed ? 0 : plain_size(round, at, order);
		if (!size)
			return NULL;
		record.offset = window_offset(window);
		while (size + RECORD_HEADER_SIZE <= left) {
			size_t next_size = plain_size(round, at + size, order);
			if (!next_size || record.offset >= end)
				return NULL;
			record.type = load_u32(at, order);
			record.misc = load_u16(at + 4, order);
			record.bytes = span_of(at, size);
			TRY(round->scanner->add(tally, &record));
			if (record.type == RECORD_SAMPLE && round->scanner->add_more) {
				struct span stripe = span_of(at, MIN(left, end - record.offset));
				size += round->scanner->add_more(tally, &record,
								 span_slice(stripe, size, left));
				next_size = plain_size(round, at + size, order);
			}
			record.offset += size;
			window->used += size;
			at += size;
			left -= size;
			size = next_size;
		}
		needed = size + RECORD_HEADER_SIZE;
	}
}

static struct pdata_error *tally_stripe(const struct round *round, struct window *window,
					struct stripe *stripe)
{
	uint64_t end = MIN(stripe->start + STRIPE_SIZE, round->end);
	window_seek(window, &round->reader->main, stripe->start, round->reader->data_end);
	TRY(guess_start(round, window));
	stripe->start = window_offset(window);
	TRY(tally_records(round, window, end, stripe->tally));
	stripe->end = window_offset(window);
	return NULL;
}

static void tally_stripes(void *context, unsigned worker)
{
	struct round *round = context;
	struct window window = {0};
	for (size_t index; (index = round->claimed++) < round->count;) {
		// A stripe that fails stays empty, and the reader meets the error in its turn.
		struct pdata_error *error = tally_stripe(round, &window, &round->stripes[index]);
		if (error) {
			error_destroy(error);
			break;
		}
		if (!worker)
			show_progress(round->reader, round->scanner, window_offset(&window));
	}
	buffer_deinit(&window.bytes);
}

static struct pdata_error *round_start(struct round *round)
{
	const struct scanner *scanner = round->scanner;
	const struct reader *reader = round->reader;
	round->start = window_offset(&reader->window);
	round->end = MIN(MIN(reader->data_end, reader->main.size),
			 round->start + STRIPES_PER_ROUND * STRIPE_SIZE);
	round->event_count = reader->recording.events.count;
	for (uint32_t type = 0; type < RECORD_FIRST_USER_TYPE; type++)
		round->plain_types |= record_type_name(type) ? BIT(type) : 0;

	size_t stride = ALIGN_UP(scanner->tally_size, CACHE_LINES);
	round->tallies = aligned_alloc(CACHE_LINES, STRIPES_PER_ROUND * stride);
	if (!round->tallies)
		return error_no_memory();
	for (uint64_t start = round->start; start < round->end; start += STRIPE_SIZE) {
		void *tally = round->tallies + round->count * stride;
		memcpy(tally, scanner->blank, scanner->tally_size);
		round->stripes[round->count++] = (struct stripe){start, 0, tally};
	}
	team_run(MIN(team_size(scanner->threads), round->count), tally_stripes, round);
	return NULL;
}

// One record at a time, until the reader is between two of the file's and not before `offset`.
static struct pdata_error *read_up_to(struct reader *reader, const struct scanner *scanner,
				      void *tally, uint64_t offset, bool *ended)
{
	for (uint64_t count = 1;
	     !*ended && (window_offset(&reader->window) < offset || reader->inflater.active);
	     count++) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		*ended = !record;
		struct pdata_error *error = record ? scanner->add(tally, record) : NULL;
		if (unlikely(error))
			TRY(reader_tolerate(reader, record->offset, error));
		if (count % RECORDS_PER_PROGRESS == 0)
			show_progress(reader, scanner, reader_position(reader));
	}
	return NULL;
}

// *has_paid is whether the stripes were worth the trouble.
static struct pdata_error *scan_round(struct reader *reader, const struct scanner *scanner,
				      void *tally, bool *has_paid, bool *ended)
{
	AUTO(round_deinit) struct round round = {reader, scanner};
	TRY(round_start(&round));
	uint64_t taken = 0;
	for (const struct stripe *each = round.stripes; each < round.stripes + round.count;
	     each++) {
		if (each->end <= each->start)
			continue;
		TRY(read_up_to(reader, scanner, tally, each->start, ended));
		if (*ended || window_offset(&reader->window) != each->start ||
		    reader->recording.events.count != round.event_count)
			continue;
		TRY(scanner->append(tally, each->tally));
		window_seek(&reader->window, &reader->main, each->end, reader->data_end);
		taken += each->end - each->start;
	}
	*has_paid = taken > STRIPES_PER_ROUND * STRIPE_SIZE / 4;
	return read_up_to(reader, scanner, tally, round.end, ended);
}

struct pdata_error *reader_scan(struct reader *reader, const struct scanner *scanner, void *tally)
{
	bool ended = false;
	bool has_stripes = !reader->main.is_stream && !reader->container.directory;
	while (has_stripes && !ended)
		TRY(scan_round(reader, scanner, tally, &has_stripes, &ended));
	return read_up_to(reader, scanner, tally, UINT64_MAX, &ended);
}
