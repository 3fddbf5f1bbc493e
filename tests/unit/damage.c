// Every single flipped bit and every cut of a small file with sections and checksums.
#include <fcntl.h>

#include "readers/file.h"
#include "samples/verify/checks.h"
#include "tests/unit/test.h"
#include "writers/writer.h"

enum {
	SAMPLES = 4,
};

static void describe(struct recording *recording)
{
	struct attr attr = {.type = ATTR_TYPE_SOFTWARE, .sample_type = SAMPLE_IP | SAMPLE_TID};
	char note[200] = "compresses well";
	CHECK_OK(recording_add_event(recording, &attr, list_of_words(&(uint64_t){1}, 1), NULL));
	CHECK_OK(feature_set_text(recording, FEATURE_HOSTNAME, span_of_string("host")));
	CHECK_OK(recording_set_feature(recording, 200, span_of_string("unknown")));
	CHECK_OK(recording_add_section(recording, SECTION_NOTE, span_of(note, sizeof(note))));
	CHECK_OK(recording_add_section(recording, 99, span_of_string("unknown")));
}

static void make_file(enum byte_order order, const struct writer_options *options,
		      struct buffer *out)
{
	AUTO(recording_deinit) struct recording recording = {.order = order};
	describe(&recording);
	AUTO(buffer_deinit) struct buffer records = {.order = order};
	for (uint64_t ip = 1; ip <= SAMPLES; ip++)
		CHECK_OK(record_encode(&records, RECORD_SAMPLE, MODE_USER,
				       &(struct sample){.ip = ip}, recording.events.items[0],
				       NULL));

	AUTO_CLOSE int fd = open(test_path("damage.data"), O_RDWR | O_CREAT | O_TRUNC, 0600);
	AUTO(writer_guard) struct writer *writer = NULL;
	CHECK_OK(writer_create(fd, "file", &recording, options, &writer));
	CHECK_OK(writer_put(writer, buffer_span(&records)));
	CHECK_OK(writer_finish(writer));
	CHECK_EQUAL(lseek(fd, 0, SEEK_SET), 0);
	CHECK_OK(file_read_all(fd, "file", MIB(1), out));
}

static bool passes_for_whole(struct span bytes)
{
	AUTO(reader_guard) struct reader *reader = NULL;
	struct findings findings;
	AUTO(error_guard) struct pdata_error *error = reader_open_memory(bytes, "file", &reader);
	error = error ? error : checks_run(reader, NULL, &findings);
	return !error && !reader_faults(reader)->total;
}

TEST(every_flipped_bit_is_caught)
{
	for (int form = 0; form < 4; form++) {
		AUTO(buffer_deinit) struct buffer file = {0};
		make_file(form & 1,
			  &(struct writer_options){.level = form >> 1, .section_level = 1}, &file);
		CHECK(passes_for_whole(buffer_span(&file)));
		for (size_t bit = 0; bit < 8 * file.size; bit++) {
			file.data[bit / 8] ^= 1 << bit % 8;
			if (passes_for_whole(buffer_span(&file)))
				test_fail(__FILE__, __LINE__, "bit %zu of byte %zu in form %d",
					  bit % 8, bit / 8, form);
			file.data[bit / 8] ^= 1 << bit % 8;
		}
	}
}

TEST(every_cut_is_caught)
{
	for (int form = 0; form < 4; form++) {
		AUTO(buffer_deinit) struct buffer file = {0};
		make_file(ORDER_LITTLE,
			  &(struct writer_options){.pipe = form & 1, .level = form >> 1}, &file);
		CHECK(passes_for_whole(buffer_span(&file)));
		for (size_t size = 0; size < file.size; size++)
			if (passes_for_whole(span_of(file.data, size)))
				test_fail(__FILE__, __LINE__, "%zu bytes of form %d", size, form);
	}
}
