// The public interface, from a recording made with it to the same one read back.
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "format/public/pdata.h"
#include "readers/file.h"
#include "tests/unit/test.h"
#include "writers/compressor.h"

struct written_sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time;
};

// Two samples, the later one first.
static const char *write_recording(const char *name, unsigned flags)
{
	const char *path = test_path(name);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 5,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	};
	struct written_sample sample = {
		{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample)}, 0x1234, 7, 8, 200};
	struct pdata_writer *writer;
	CHECK_OK(pdata_writer_open(path, NULL, flags, &writer));
	CHECK_OK(pdata_writer_add_event(writer, &attr, sizeof(attr), (uint64_t[]){1}, 1, "mine"));
	CHECK_OK(pdata_writer_set_feature(writer, 10, &(uint64_t){4096}, sizeof(uint64_t)));
	CHECK_ERROR(pdata_writer_put(writer, &sample, 16, NULL, 0), "header that says 32");
	CHECK_ERROR(pdata_writer_put(writer, &sample, sizeof(sample), "", MIB(1024) + 1),
		    "limit of 1024 MiB");
	CHECK_OK(pdata_writer_put(writer, &sample, sizeof(sample), NULL, 0));
	CHECK_ERROR(pdata_writer_add_event(writer, &attr, sizeof(attr), NULL, 0, NULL),
		    "before the first record");
	sample.time = 100;
	CHECK_OK(pdata_writer_put(writer, &sample, sizeof(sample), NULL, 0));
	CHECK(access(path, F_OK) < 0);
	CHECK_OK(pdata_writer_finish(writer));
	CHECK_ERROR(pdata_writer_finish(writer), "already finished");
	pdata_writer_close(writer);
	return path;
}

static void check_description(struct pdata_reader *reader)
{
	size_t size;
	CHECK_EQUAL(pdata_reader_is_big_endian(reader), ORDER_HOST == ORDER_BIG);
	CHECK_EQUAL(pdata_reader_event_count(reader), 1);
	CHECK_STRING(pdata_reader_event_name(reader, 0), "mine");
	CHECK(!pdata_reader_event_name(reader, 1) && !pdata_reader_event_attr(reader, 1, &size));
	const struct perf_event_attr *attr = pdata_reader_event_attr(reader, 0, &size);
	CHECK_EQUAL(attr->sample_period, 5);
	uint64_t id;
	CHECK(pdata_reader_event_id(reader, 0, 0, &id) && id == 1);
	CHECK(!pdata_reader_event_id(reader, 0, 1, &id) &&
	      !pdata_reader_event_id(reader, 1, 0, &id));
	CHECK_EQUAL(pdata_reader_feature(reader, 10, "kilobytes")->integer, 4096);
	CHECK_EQUAL(pdata_reader_feature(reader, 10, NULL)->size, 8);
	CHECK(!pdata_reader_feature(reader, 11, NULL) && !pdata_reader_feature(reader, 999, NULL));
}

static void check_first_sample(struct pdata_reader *reader)
{
	const struct pdata_record *record;
	const struct pdata_value *value;
	do {
		CHECK_OK(pdata_reader_next(reader, &record));
		CHECK(record);
		CHECK_EQUAL(record->event, record->type == PERF_RECORD_SAMPLE ? 0 : SIZE_MAX);
	} while (record->type != PERF_RECORD_SAMPLE);
	CHECK_OK(pdata_reader_field(reader, "time", &value));
	CHECK_EQUAL(value->integer, 200);
	CHECK_OK(pdata_reader_field(reader, "cpu", &value));
	CHECK(!value);
}

static void check_replay(struct pdata_reader *reader)
{
	struct pdata_replay_options options = {sizeof(options), PDATA_REPLAY_INLINES};
	struct pdata_replay *replay;
	const struct pdata_sample *sample;
	const struct pdata_value *value;
	CHECK_OK(pdata_replay_open(reader, &options, &replay));
	for (uint64_t time = 100; time <= 200; time += 100) {
		CHECK_OK(pdata_replay_next(replay, &sample));
		CHECK_EQUAL(sample->time, time);
		CHECK(sample->tid == 8 && sample->cpu == -1 && sample->period == 5);
		CHECK(sample->frame_count == 1 && sample->frames[0]->ip == 0x1234);
		CHECK(!sample->frames[0]->function && !sample->frames[0]->build_id);
		CHECK_OK(pdata_replay_field(replay, "time", &value));
		CHECK_EQUAL(value->integer, time);
	}
	CHECK_OK(pdata_replay_next(replay, &sample));
	CHECK(!sample && !pdata_reader_fault(reader, 0));
	CHECK_ERROR(pdata_replay_field(replay, "time", &value), "no current record");
	pdata_replay_close(replay);
}

TEST(every_form_reads_back_from_memory)
{
	static const char *const names[] = {"file", "pipe", "compressed", "compressed-pipe"};
	for (unsigned flags = 0; flags < ARRAY_SIZE(names); flags++) {
		AUTO_CLOSE int fd = open(write_recording(names[flags], flags), O_RDONLY);
		AUTO(buffer_deinit) struct buffer bytes = {0};
		struct pdata_reader *reader;
		CHECK_OK(file_read_all(fd, "it", MIB(1), &bytes));
		CHECK_OK(pdata_reader_open_memory(bytes.data, bytes.size, 0, &reader));
		check_description(reader);
		check_first_sample(reader);
		check_replay(reader);
		pdata_reader_close(reader);
	}
}

TEST(a_frame_has_what_another_symbolizer_needs)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .sample_type =
					       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME};
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, pgoff;
		uint8_t id_size, reserved[3], id[20];
		uint32_t prot, flags;
		char path[8];
	} map = {{PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID,
		  sizeof(map)},
		 7,
		 7,
		 0x1000,
		 0x1000,
		 0x5000,
		 8,
		 {0},
		 "12345678",
		 5,
		 2,
		 "/absent"};
	struct written_sample written = {
		{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(written)}, 0x1234, 7, 7, 1};
	const char *path = test_path("mapped");
	struct pdata_writer *writer;
	CHECK_OK(pdata_writer_open(path, NULL, 0, &writer));
	CHECK_OK(pdata_writer_add_event(writer, &attr, sizeof(attr), NULL, 0, NULL));
	CHECK_OK(pdata_writer_put(writer, &map, sizeof(map), NULL, 0));
	CHECK_OK(pdata_writer_put(writer, &written, sizeof(written), NULL, 0));
	CHECK_OK(pdata_writer_finish(writer));
	pdata_writer_close(writer);

	struct pdata_reader *reader;
	struct pdata_replay *replay;
	const struct pdata_sample *sample;
	CHECK_OK(pdata_reader_open(path, 0, &reader));
	CHECK_OK(pdata_replay_open(reader, NULL, &replay));
	CHECK_OK(pdata_replay_next(replay, &sample));
	const struct pdata_frame *frame = sample->frames[0];
	CHECK_STRING(frame->object, "/absent");
	CHECK_EQUAL(frame->object_offset, 0x5234);
	CHECK(span_is(span_of(frame->build_id, frame->build_id_size), "12345678"));
	pdata_replay_close(replay);
	pdata_reader_close(reader);
}

TEST(a_stream_is_read_once)
{
	AUTO_CLOSE int fd = open(write_recording("stream", PDATA_WRITER_PIPE), O_RDONLY);
	struct pdata_reader *reader;
	struct pdata_replay *replay;
	CHECK_OK(pdata_reader_open_fd(fd, PDATA_READER_STREAM, &reader));
	check_first_sample(reader);
	CHECK_ERROR(pdata_replay_open(reader, NULL, &replay), "only once");
	pdata_reader_close(reader);
}

TEST(a_wrapped_file_is_read_from_its_start_wherever_the_descriptor_stands)
{
	AUTO_CLOSE int plain_fd = open(write_recording("to-wrap", 0), O_RDONLY);
	AUTO_CLOSE int fd = -1;
	AUTO(buffer_deinit) struct buffer plain = {0};
	AUTO(buffer_deinit) struct buffer wrapped = {0};
	CHECK_OK(file_read_all(plain_fd, "it", MIB(1), &plain));
	CHECK_OK(compress_whole(buffer_span(&plain), 1, &wrapped));
	CHECK_OK(file_open_scratch(&fd));
	CHECK_OK(file_append_scratch(fd, buffer_span(&wrapped)));

	struct pdata_reader *reader;
	CHECK_OK(pdata_reader_open_fd(fd, 0, &reader));
	check_first_sample(reader);
	pdata_reader_close(reader);
}

TEST(what_is_newer_than_the_library_is_refused)
{
	struct pdata_reader *reader;
	struct pdata_replay *replay;
	const char *path = write_recording("newer", 0);
	CHECK_ERROR(pdata_reader_open(path, 0x80, &reader), "no flag 0x80");
	CHECK_OK(pdata_reader_open(path, 0, &reader));
	struct {
		struct pdata_replay_options known;
		uint64_t added;
	} options = {{sizeof(options)}, 1};
	CHECK_ERROR(pdata_replay_open(reader, &options.known, &replay), "newer");
	options.added = 0;
	CHECK_OK(pdata_replay_open(reader, &options.known, &replay));
	pdata_replay_close(replay);
	pdata_reader_close(reader);
}

TEST(errors_tell_their_kind)
{
	struct pdata_reader *reader;
	struct pdata_error *error = pdata_reader_open(test_path("absent"), 0, &reader);
	CHECK_EQUAL(pdata_error_kind(error), PDATA_ERROR_SYSTEM);
	CHECK_EQUAL(pdata_error_errno(error), ENOENT);
	CHECK(strstr(pdata_error_message(error), "absent"));
	pdata_error_destroy(error);
}
