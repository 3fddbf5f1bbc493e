// Reading rings, against a writer that follows perf_event_open(2).
#include "tools/live/session/ring.h"

#include <linux/perf_event.h>

#include "format/records/record.h"
#include "tests/unit/test.h"

enum {
	RING_SIZE = 256,
};

struct fixture {
	struct perf_event_mmap_page page;
	uint8_t data[RING_SIZE];
	struct ring ring;
};

static void fixture_init(struct fixture *fixture, uint64_t start)
{
	*fixture = (struct fixture){
		.page = {.data_head = start,
			 .data_tail = start,
			 .aux_head = start,
			 .aux_tail = start},
	};
	fixture->ring = (struct ring){
		.page = &fixture->page,
		.data = fixture->data,
		.aux = fixture->data,
		.size = RING_SIZE,
		.aux_size = RING_SIZE,
		.tail = start,
		.aux_tail = start,
	};
}

// Write a record of random bytes to the ring if it fits, and then to `log` too.
static bool write_record(struct fixture *fixture, uint64_t *seed, struct buffer *log)
{
	uint8_t record[RING_SIZE];
	size_t size = 8 + test_random(seed) % 24 * 8;
	if (fixture->page.data_head - fixture->page.data_tail + size >= RING_SIZE)
		return false;
	for (size_t i = 0; i < size; i++)
		record[i] = test_random(seed);
	store_u16(record + 6, size, ORDER_HOST);
	for (size_t i = 0; i < size; i++)
		fixture->data[fixture->page.data_head++ % RING_SIZE] = record[i];
	buffer_put(log, record, size);
	return true;
}

static void check_whole_records(struct span run)
{
	size_t at = 0;
	while (at < run.size)
		at += record_at(run.data + at, ORDER_HOST).bytes.size;
	CHECK_EQUAL(at, run.size);
}

TEST(records_come_out_whole_however_they_wrap)
{
	const uint64_t starts[] = {0, BIT(32) - 4096, (uint64_t)-4096};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct fixture fixture;
		fixture_init(&fixture, starts[i]);
		AUTO(buffer_deinit) struct buffer written = {0};
		AUTO(buffer_deinit) struct buffer taken = {0};
		uint8_t spare[RING_SIZE];
		for (uint64_t seed = 1, round = 0; round < 2000; round++) {
			while (write_record(&fixture, &seed, &written))
				continue;
			ring_look(&fixture.ring);
			for (struct span run; (run = ring_take(&fixture.ring, spare)).size;) {
				check_whole_records(run);
				buffer_put_span(&taken, run);
			}
			ring_release(&fixture.ring);
		}
		CHECK(written.size > 100 * RING_SIZE);
		CHECK(span_equal(buffer_span(&taken), buffer_span(&written)));
	}
}

TEST(room_is_given_back_only_on_release)
{
	struct fixture fixture;
	fixture_init(&fixture, 0);
	AUTO(buffer_deinit) struct buffer written = {0};
	uint64_t seed = 1;
	uint8_t spare[RING_SIZE];
	CHECK(write_record(&fixture, &seed, &written));
	CHECK_EQUAL(ring_take(&fixture.ring, spare).size, 0);
	ring_look(&fixture.ring);
	CHECK_EQUAL(ring_take(&fixture.ring, spare).size, written.size);
	CHECK_EQUAL(fixture.page.data_tail, 0);
	ring_release(&fixture.ring);
	CHECK_EQUAL(fixture.page.data_tail, written.size);
}

TEST(a_trace_that_ran_over_gives_its_newest_lap)
{
	struct fixture fixture;
	fixture_init(&fixture, 0);
	while (fixture.page.aux_head < 700) {
		fixture.data[fixture.page.aux_head % RING_SIZE] = fixture.page.aux_head / 3;
		fixture.page.aux_head++;
	}
	AUTO(buffer_deinit) struct buffer trace = {0};
	CHECK_EQUAL(ring_take_aux(&fixture.ring, &trace), 700 - RING_SIZE);
	CHECK_EQUAL(trace.size, RING_SIZE);
	for (size_t i = 0; i < RING_SIZE; i++)
		CHECK_EQUAL(trace.data[i], (700 - RING_SIZE + i) / 3);
	CHECK_EQUAL(fixture.page.aux_tail, 700);
}
