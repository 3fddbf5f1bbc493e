// The public tables, read back through Arrow's C interface as a consumer would.
#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "format/base/buffer.h"
#include "format/public/pdata.h"
#include "tests/unit/test.h"

#define FIXTURE "tests/fixtures/bpf.data"

enum {
	MANY = 300000, // More than two batches.
	PERIOD = 5,
};

struct written_sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time, depth, chain[2];
};

// Sample n is of thread n % 3. They are written latest first, in runs of ten.
static const char *write_samples(const char *name, uint64_t count)
{
	const char *path = test_path(name);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = PERIOD,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
	};
	struct pdata_writer *writer;
	CHECK_OK(pdata_writer_open(path, NULL, 0, &writer));
	CHECK_OK(pdata_writer_add_event(writer, &attr, sizeof(attr), NULL, 0, "caf\xe9"));
	struct pdata_error *error = NULL;
	for (uint64_t i = 0; i < count && !error; i++) {
		uint64_t n = i / 10 * 10 + 9 - i % 10;
		struct written_sample sample = {
			{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample)},
			0x10,
			7,
			n % 3,
			n + 1,
			2,
			{0x10, 0x20}};
		error = pdata_writer_put(writer, &sample, sizeof(sample), NULL, 0);
	}
	CHECK_OK(error);
	CHECK_OK(pdata_writer_finish(writer));
	pdata_writer_close(writer);
	return path;
}

static int64_t number_at(const struct ArrowArray *column, int64_t row)
{
	return ((const int64_t *)column->buffers[1])[row];
}

static int32_t index_at(const struct ArrowArray *column, int64_t row)
{
	return ((const int32_t *)column->buffers[1])[row];
}

static bool is_null(const struct ArrowArray *column, int64_t row)
{
	return column->null_count &&
	       !(((const uint8_t *)column->buffers[0])[row / 8] >> row % 8 & 1);
}

static struct span bytes_at(const struct ArrowArray *column, int64_t row)
{
	return span_of((const char *)column->buffers[2] + index_at(column, row),
		       index_at(column, row + 1) - index_at(column, row));
}

static bool name_is(const struct ArrowArray *column, int64_t row, const char *name)
{
	return !is_null(column, row) &&
	       span_is(bytes_at(column->dictionary, index_at(column, row)), name);
}

// The first batch, which outlasts its stream and its table.
static struct ArrowArray first_batch(const char *path, struct pdata_query query)
{
	struct pdata_table *table;
	struct ArrowArrayStream stream;
	struct ArrowArray batch;
	query.size = sizeof(query);
	CHECK_OK(pdata_table_open(path, &query, &table));
	CHECK_OK(pdata_table_stream(table, &stream));
	CHECK_EQUAL(stream.get_next(&stream, &batch), 0);
	stream.release(&stream);
	pdata_table_close(table);
	CHECK(batch.release);
	return batch;
}

static void check_schema(struct ArrowArrayStream *stream)
{
	struct ArrowSchema schema;
	CHECK_EQUAL(stream->get_schema(stream, &schema), 0);
	CHECK_EQUAL(schema.n_children, 5);
	CHECK_STRING(schema.children[0]->name, "when");
	CHECK_STRING(schema.children[0]->format, "l");
	CHECK_STRING(schema.children[2]->dictionary->format, "u");
	CHECK_STRING(schema.children[3]->format, "+l");
	CHECK_STRING(schema.children[3]->children[0]->dictionary->format, "u");
	CHECK_STRING(schema.children[4]->name, "cgroup");
	schema.release(&schema);
}

// Gives the number of rows, which start with sample `first`.
static int64_t check_next_batch(struct ArrowArrayStream *stream, int64_t first)
{
	struct ArrowArray batch;
	CHECK_EQUAL(stream->get_next(stream, &batch), 0);
	if (!batch.release)
		return 0;
	struct ArrowArray **columns = batch.children;
	int64_t right = 0;
	for (int64_t row = 0; row < batch.length; row++)
		right += number_at(columns[0], row) == first + row + 1 &&
			 number_at(columns[1], row) == (first + row) % 3 &&
			 name_is(columns[2], row, "caf\xef\xbf\xbd") &&
			 index_at(columns[3], row + 1) == 2 * (row + 1) &&
			 name_is(columns[3]->children[0], 2 * row + 1, "[unknown]") &&
			 is_null(columns[4], row);
	CHECK_EQUAL(right, batch.length);
	batch.release(&batch);
	return right;
}

TEST(two_streams_of_one_table_give_every_sample_in_time_order)
{
	struct pdata_query query = {sizeof(query), .threads = 3,
				    .columns = "when=time,tid,event,stack,cgroup?"};
	struct pdata_table *table;
	struct ArrowArrayStream streams[2];
	CHECK_OK(pdata_table_open(write_samples("many.data", MANY), &query, &table));
	CHECK_OK(pdata_table_stream(table, &streams[0]));
	CHECK_OK(pdata_table_stream(table, &streams[1]));
	check_schema(streams);
	int64_t rows = 0, batches = 0;
	for (int64_t more; (more = check_next_batch(&streams[0], rows)); rows += more)
		if (!batches++)
			CHECK_EQUAL(check_next_batch(&streams[1], 0), more);
	CHECK_EQUAL(rows, MANY);
	CHECK(batches > 2);
	CHECK_EQUAL(check_next_batch(&streams[0], rows), 0);
	streams[0].release(&streams[0]);
	streams[1].release(&streams[1]); // In the middle of its replay.
	pdata_table_close(table);
}

TEST(a_column_can_be_moved_out_of_its_batch)
{
	struct ArrowArray batch = first_batch(
		write_samples("moved.data", 30),
		(struct pdata_query){.columns = "time,event", .where = "tid == 1 && time > 10"});
	struct ArrowArray column = *batch.children[1];
	batch.children[1]->release = NULL;
	CHECK_EQUAL(number_at(batch.children[0], 0), 11);
	batch.release(&batch);
	CHECK_EQUAL(column.length, 7);
	CHECK(name_is(&column, 6, "caf\xef\xbf\xbd"));
	column.release(&column);
}

TEST(groups_have_their_keys_and_then_their_measures)
{
	struct ArrowArray batch = first_batch(write_samples("groups.data", 10),
					      (struct pdata_query){.kind = PDATA_TABLE_GROUPS,
								   .keys = "tid,symbol,stack",
								   .columns = "period,max(time)"});
	CHECK_EQUAL(batch.length, 3);
	CHECK_EQUAL(batch.n_children, 5);
	CHECK_EQUAL(number_at(batch.children[0], 0), 0);
	CHECK(is_null(batch.children[1], 0));
	CHECK_EQUAL(batch.children[2]->children[0]->length, 3 * 2);
	CHECK_EQUAL(number_at(batch.children[3], 0), 4 * PERIOD);
	CHECK_EQUAL(number_at(batch.children[4], 0), 10);
	batch.release(&batch);
}

static int64_t find_name(const struct ArrowArray *column, const char *name)
{
	int64_t row = 0;
	while (row < column->length && !name_is(column, row, name))
		row++;
	CHECK(row < column->length);
	return row;
}

TEST(the_instructions_of_a_function_spell_its_image)
{
	struct ArrowArray images =
		first_batch(FIXTURE, (struct pdata_query){.kind = PDATA_TABLE_IMAGES});
	struct ArrowArray listing = first_batch(
		FIXTURE, (struct pdata_query){.kind = PDATA_TABLE_INSTRUCTIONS, .symbol = "mix"});
	int64_t row = find_name(images.children[0], "bpf_prog_1f57a4e9bcb1a191_mix");
	const struct ArrowArray *bytes = listing.children[5];
	CHECK(listing.length > 10);
	CHECK(span_equal(bytes_at(images.children[6], row),
			 span_of(bytes->buffers[2], index_at(bytes, listing.length))));
	images.release(&images);
	listing.release(&listing);
}

TEST(a_recording_describes_itself)
{
	struct ArrowArray batch =
		first_batch(FIXTURE, (struct pdata_query){.kind = PDATA_TABLE_EVENTS});
	CHECK(batch.length == 1 && name_is(batch.children[0], 0, "cpu-clock"));
	CHECK_EQUAL(*(const uint8_t *)batch.children[3]->buffers[1], 1);
	batch.release(&batch);
	batch = first_batch(FIXTURE, (struct pdata_query){.kind = PDATA_TABLE_FEATURES});
	CHECK(name_is(batch.children[2], find_name(batch.children[1], "NRCPUS"),
		      "{\"available\":2,\"online\":2}"));
	batch.release(&batch);
	batch = first_batch(FIXTURE, (struct pdata_query){.kind = PDATA_TABLE_FIELDS});
	CHECK(!is_null(batch.children[1], find_name(batch.children[0], "kernel")));
	batch.release(&batch);
}

TEST(inlined_calls_lengthen_stacks)
{
	struct pdata_replay_options lookup = {sizeof(lookup), PDATA_REPLAY_FILE_ONLY};
	struct pdata_query query = {.columns = "stack,stack(srcline),raw,host", .lookup = &lookup};
	struct ArrowArray plain = first_batch(FIXTURE, query);
	lookup.flags |= PDATA_REPLAY_INLINES;
	struct ArrowArray inlined = first_batch(FIXTURE, query);
	int64_t frames = inlined.children[0]->children[0]->length;
	CHECK(frames > plain.children[0]->children[0]->length);
	CHECK_EQUAL(inlined.children[1]->children[0]->length, frames);
	CHECK(is_null(plain.children[2], 0) && name_is(plain.children[3], 0, "guest"));
	plain.release(&plain);
	inlined.release(&inlined);
}

struct caller {
	bool stops;
	unsigned warnings[2];
};

static bool should_stop(void *context)
{
	return ((struct caller *)context)->stops;
}

static void warn(void *context, enum pdata_warning kind, const char *message)
{
	((struct caller *)context)->warnings[kind]++;
}

TEST(a_caller_can_stop_a_query_and_a_stream)
{
	struct caller caller = {.stops = true};
	struct pdata_query query = {sizeof(query), PDATA_TABLE_GROUPS, .should_stop = should_stop,
				    .context = &caller};
	struct pdata_table *table;
	struct ArrowArrayStream stream;
	struct ArrowArray batch;
	CHECK_ERROR(pdata_table_open(FIXTURE, &query, &table), "Operation canceled");
	query.kind = PDATA_TABLE_SAMPLES;
	caller.stops = false;
	CHECK_OK(pdata_table_open(FIXTURE, &query, &table));
	CHECK_OK(pdata_table_stream(table, &stream));
	caller.stops = true;
	usleep(60000); // Until it is asked again.
	CHECK_EQUAL(stream.get_next(&stream, &batch), ECANCELED);
	CHECK_EQUAL(stream.get_next(&stream, &batch), ECANCELED);
	CHECK(strstr(stream.get_last_error(&stream), FIXTURE));
	stream.release(&stream);
	pdata_table_close(table);
}

TEST(damage_is_told_and_a_changed_file_is_refused)
{
	const char *path = write_samples("cut.data", 1000);
	CHECK_EQUAL(truncate(path, 500 * sizeof(struct written_sample)), 0);
	struct caller caller = {0};
	struct pdata_query query = {sizeof(query), .warn = warn, .context = &caller};
	struct pdata_table *table;
	struct ArrowArrayStream stream;
	struct ArrowArray batch;
	CHECK_OK(pdata_table_open(path, &query, &table));
	CHECK_OK(pdata_table_stream(table, &stream));
	CHECK_EQUAL(stream.get_next(&stream, &batch), 0);
	CHECK(batch.length > 400 && batch.length < 500);
	batch.release(&batch);
	CHECK(!stream.get_next(&stream, &batch) && !batch.release);
	CHECK(caller.warnings[PDATA_WARNING_DAMAGE] && caller.warnings[PDATA_WARNING_CAVEAT]);
	stream.release(&stream);

	CHECK_EQUAL(truncate(path, 1000), 0);
	CHECK_OK(pdata_table_stream(table, &stream));
	CHECK_EQUAL(stream.get_next(&stream, &batch), EIO);
	CHECK(strstr(stream.get_last_error(&stream), "has changed since it was opened"));
	stream.release(&stream);
	pdata_table_close(table);
}

static struct pdata_error *try_query(struct pdata_query query)
{
	struct pdata_table *table = NULL;
	query.size = sizeof(query);
	struct pdata_error *error = pdata_table_open(FIXTURE, &query, &table);
	pdata_table_close(table);
	return error;
}

TEST(senseless_queries_are_refused)
{
	CHECK_OK(try_query((struct pdata_query){0}));
	CHECK_ERROR(try_query((struct pdata_query){.kind = 7}), "has no table 7");
	CHECK_ERROR(try_query((struct pdata_query){.keys = "comm"}), "does not take");
	CHECK_ERROR(try_query((struct pdata_query){.columns = ""}), "no column");
	CHECK_ERROR(try_query((struct pdata_query){.columns = "pid,pid"}), "two columns");
	CHECK_ERROR(try_query((struct pdata_query){.columns = "pid,=tid"}), "empty item");
	CHECK_ERROR(try_query((struct pdata_query){.columns = "stack(pid)"}),
		    "no field of a frame");
	CHECK_ERROR(try_query((struct pdata_query){.stage = "naps"}), "no stage 'naps'");
	CHECK_ERROR(try_query((struct pdata_query){.stage = "locks,wall"}), "cannot be combined");
	CHECK_ERROR(
		try_query((struct pdata_query){.kind = PDATA_TABLE_INSTRUCTIONS, .symbol = "mxi"}),
		"no known function");
	AUTO(error_guard)
	struct pdata_error *error = try_query((struct pdata_query){.columns = "cgroup"});
	CHECK_STRING(pdata_error_remedy(error), "Record with --all-cgroups.");
}
