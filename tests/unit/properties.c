// Seeded property tests: generated values of every layout, in both byte orders.
#include <fcntl.h>

#include "format/sections/chunk.h"
#include "readers/container/reader.h"
#include "readers/file.h"
#include "tests/unit/generator.h"
#include "tests/unit/test.h"
#include "writers/writer.h"

enum {
	ROUNDS = 64,
	EVENT_ID = 7,
};

// Every value of read_format comes up in 32 rounds.
static struct attr random_attr(uint64_t round, uint64_t *seed)
{
	return (struct attr){
		.type = ATTR_TYPE_SOFTWARE,
		.sample_type = test_random(seed) & SAMPLE_KNOWN,
		.read_format = round % 32,
		.flags = test_random(seed) & ATTR_SAMPLE_ID_ALL,
		.branch_sample_type = test_random(seed) & (BRANCH_HW_INDEX | BRANCH_COUNTERS),
		.sample_regs_user = test_random(seed) & 0xfff,
		.sample_regs_intr = test_random(seed) & 0xf0f,
	};
}

static void check_same(struct span actual, struct span expected, const char *what, const char *name)
{
	if (!span_equal(actual, expected))
		test_fail(__FILE__, __LINE__, "%s %s: %zu bytes differ from the %zu expected", what,
			  name, actual.size, expected.size);
	test_pass();
}

static void check_layout(layout_fn *layout, const struct scope *scope, uint64_t *seed)
{
	AUTO(instance_deinit) struct instance instance = instance_generate(layout, scope, seed);
	for (int order = 0; order < 2; order++) {
		struct span bytes = buffer_span(&instance.bytes[order]);
		struct span other = buffer_span(&instance.bytes[order_opposite(order)]);
		struct cursor c = cursor_over(bytes, order);
		union any_value value;
		CHECK(layout_decode(layout, scope, &c, &value));
		CHECK_EQUAL(cursor_left(&c), 0);

		AUTO(buffer_deinit) struct buffer encoded = {.order = order};
		layout_encode(layout, scope, &value, &encoded);
		check_same(buffer_span(&encoded), bytes, "encoding", layout()->name);

		c = cursor_over(bytes, order);
		CHECK(layout_swap(layout, scope, &c, encoded.data, &(bool){0}));
		check_same(buffer_span(&encoded), other, "swapping", layout()->name);
	}
}

TEST(every_layout_decodes_encodes_and_swaps)
{
	const struct recording by_perf = {0};
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		struct attr attr = random_attr(round, &seed);
		struct scope scope = {.attr = &attr,
				      .branch_counters = attr.branch_sample_type & BRANCH_COUNTERS,
				      .misc = test_random(&seed),
				      .cpus_available = 3,
				      .cpus_online = 2};
		for (uint32_t number = 0; number < FEATURE_BITS; number++) {
			layout_fn *layouts[] = {record_type_layout(number),
						feature_layout(&by_perf, number),
						section_layout(number)};
			for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
				if (layouts[i])
					check_layout(layouts[i], &scope, &seed);
			}
		}
		layout_fn *others[] = {attr_layout,	   sample_id_layout, chunk_layout,
				       file_header_layout, extent_layout,    section_entry_layout,
				       tail_trailer_layout};
		for (size_t i = 0; i < ARRAY_SIZE(others); i++)
			check_layout(others[i], &scope, &seed);
	}
}

// These change what is read after them, so random ones would make a damaged file.
static bool steers_the_reader(uint32_t type)
{
	return (type >= RECORD_HEADER_ATTR && type <= RECORD_HEADER_BUILD_ID) ||
	       type == RECORD_HEADER_FEATURE || type == RECORD_AUXTRACE ||
	       type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

static void generate_value(layout_fn *layout, const struct scope *scope, enum byte_order order,
			   uint64_t *seed, struct instance *storage, void *value)
{
	*storage = instance_generate(layout, scope, seed);
	struct cursor c = cursor_over(buffer_span(&storage->bytes[order]), order);
	CHECK(layout_decode(layout, scope, &c, value));
}

// One record of each type.
static void generate_records(const struct event *event, uint64_t *seed, struct buffer *out)
{
	for (uint32_t type = 0; type < FEATURE_BITS; type++) {
		if (!record_type_layout(type) || steers_the_reader(type))
			continue;
		struct scope scope = event->scope;
		scope.misc = test_random(seed);
		AUTO(instance_deinit) struct instance body, trailer;
		union any_value value;
		struct sample_id id;
		generate_value(record_type_layout(type), &scope, out->order, seed, &body, &value);
		generate_value(sample_id_layout, &scope, out->order, seed, &trailer, &id);
		if (type == RECORD_SAMPLE) // Its plan steps over padding.
			memset(value.bytes + offsetof(struct sample, reserved), 0,
			       sizeof(uint32_t));
		CHECK_OK(record_encode(out, type, scope.misc, &value, event, &id));
	}
}

static void generate_description(struct recording *recording, uint64_t *seed)
{
	struct cpu_count_feature cpus = {.available = 3, .online = 2};
	CHECK_OK(feature_encode(recording, FEATURE_NRCPUS, &cpus));
	struct scope scope = feature_scope(recording);
	for (unsigned number = 0; number < FEATURE_BITS; number++) {
		bool steers = number == FEATURE_NRCPUS || number == FEATURE_COMPRESSED ||
			      number == FEATURE_DIR_FORMAT || number == FEATURE_AUXTRACE ||
			      number == FEATURE_TRACING_DATA;
		layout_fn *layout = feature_layout(recording, number);
		if (layout && !steers) {
			AUTO(instance_deinit)
			struct instance feature = instance_generate(layout, &scope, seed);
			CHECK_OK(recording_set_feature(
				recording, number, buffer_span(&feature.bytes[recording->order])));
		}
		layout = section_layout(number);
		if (layout && number != SECTION_CHECKSUMS) {
			AUTO(instance_deinit)
			struct instance section = instance_generate(layout, &scope, seed);
			CHECK_OK(recording_add_section(recording, number,
						       buffer_span(section.bytes)));
		}
	}
}

static void write_recording(int fd, struct recording *recording, struct span records,
			    const struct writer_options *options)
{
	AUTO(writer_guard) struct writer *writer = NULL;
	CHECK_OK(writer_create(fd, "generated", recording, options, &writer));
	while (records.size) {
		struct record record = record_at(records.data, recording->order);
		CHECK_OK(writer_put_record(writer, &record));
		records = span_slice(records, record.bytes.size, SIZE_MAX);
	}
	CHECK_OK(writer_finish(writer));
}

// Decode each record and encode it again.
static void read_records(struct reader *reader, struct buffer *out)
{
	const struct recording *recording = reader_recording(reader);
	for (;;) {
		const struct record *record;
		CHECK_OK(reader_next(reader, &record));
		if (!record)
			return;
		if (steers_the_reader(record->type) || record_is_chunk(record))
			continue;
		union any_value value;
		struct sample sample;
		struct sample_id id = {0};
		const struct event *event = recording->events.items[0];
		bool is_sample = record->type == RECORD_SAMPLE;
		CHECK_OK(is_sample ? sample_decode(recording, record, &sample, &event)
				   : record_decode(recording, record, &value, &id));
		CHECK_OK(record_encode(out, record->type, record->misc,
				       is_sample ? (void *)&sample : &value, event, &id));
	}
}

static void check_records(struct span read, struct span written, enum byte_order order)
{
	for (size_t at = 0; at < written.size;) {
		struct record record = record_at(written.data + at, order);
		check_same(span_slice(read, at, record.bytes.size), record.bytes, "reading",
			   record_type_name(record.type));
		at += record.bytes.size;
	}
	CHECK_EQUAL(read.size, written.size);
}

static void check_description(const struct recording *read, const struct recording *written,
			      bool is_pipe)
{
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		struct span expected = buffer_span(&written->features[bit].bytes);
		struct span actual = buffer_span(&read->features[bit].bytes);
		// A pipe pads features, and makes records of the build ids.
		if (expected.size && bit != FEATURE_COMPRESSED &&
		    !(is_pipe && bit == FEATURE_BUILD_ID))
			check_same(span_slice(actual, 0, is_pipe ? expected.size : SIZE_MAX),
				   expected, "the feature", feature_name(bit));
	}
	const struct section *expected = written->sections.items;
	vector_for_each(section, &read->sections) {
		if (section->kind != SECTION_CHECKSUMS)
			check_same(section->bytes, expected++->bytes, "the section",
				   section_name(section->kind));
	}
	CHECK_EQUAL(expected - written->sections.items, written->sections.count);
}

TEST(generated_recordings_come_back_from_the_reader)
{
	const char *path = test_path("generated.data");
	for (uint64_t round = 0, seed = 2; round < 4 * ROUNDS; round++) {
		AUTO(recording_deinit) struct recording recording = {.order = round >> 5 & 1};
		struct writer_options options = {
			.pipe = round >> 6 & 1, .level = round >> 7, .section_level = round >> 7};
		struct attr attr = random_attr(round, &seed);
		CHECK_OK(recording_add_event(&recording, &attr,
					     list_of_words(&(uint64_t){EVENT_ID}, 1), "event"));
		AUTO(buffer_deinit) struct buffer records = {.order = recording.order};
		AUTO(buffer_deinit) struct buffer read = records;
		generate_records(recording.events.items[0], &seed, &records);
		generate_description(&recording, &seed);

		AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
		write_recording(fd, &recording, buffer_span(&records), &options);
		AUTO(reader_guard) struct reader *reader = NULL;
		CHECK_OK(reader_open(path, NULL, &reader));
		read_records(reader, &read);
		if (reader_faults(reader)->total)
			CHECK_STRING(reader_faults(reader)->kept.items->message, "no fault");
		check_records(buffer_span(&read), buffer_span(&records), recording.order);
		check_description(reader_recording(reader), &recording, options.pipe);
	}
}
