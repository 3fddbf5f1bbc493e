#include "samples/query/recording_fields.h"

#include "format/text/text.h"

static struct cell feature_cell(const struct replay *replay, unsigned bit)
{
	struct span text = feature_text(replay_recording(replay), bit);
	return text.size ? cell_fleeting(text) : cell_string(NULL);
}

static struct cell get_host(struct field_reader *reader, const struct replayed_sample *sample)
{
	return feature_cell(reader->replay, FEATURE_HOSTNAME);
}

static struct cell get_kernel(struct field_reader *reader, const struct replayed_sample *sample)
{
	return feature_cell(reader->replay, FEATURE_OSRELEASE);
}

static struct cell get_kernel_build_id(struct field_reader *reader,
				       const struct replayed_sample *sample)
{
	const struct objects *objects = replay_objects(reader->replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		const struct object_identity *identity = &objects_get(objects, i)->identity;
		if (identity->kind == OBJECT_KERNEL && identity->build_id.size) {
			text_hex_bytes(&reader->scratch, identity->build_id);
			return cell_fleeting(buffer_span(&reader->scratch));
		}
	}
	return cell_string(NULL);
}

static bool has_clock(const struct replay *replay, const struct event *event)
{
	return feature_decode(replay_recording(replay), FEATURE_CLOCK_DATA,
			      &(struct clock_data_feature){0});
}

static struct cell get_wall_time(struct field_reader *reader, const struct replayed_sample *sample)
{
	struct clock_data_feature clock;
	if (!feature_decode(replay_recording(reader->replay), FEATURE_CLOCK_DATA, &clock))
		return (struct cell){CELL_ABSENT};
	return cell_number(CELL_TIME, clock.wall_ns + (sample->fields->time - clock.clock_ns));
}

const struct query_field recording_fields[] = {
	{"host", "Host", "The name of the host that was recorded", CELL_TEXT, get_host,
	 .flags = FIELD_HEAD | FIELD_CONSTANT},
	{"kernel", "Kernel", "Its kernel's release", CELL_TEXT, get_kernel,
	 .flags = FIELD_HEAD | FIELD_CONSTANT},
	{"kernel_build_id", "Kernel Build Id", "Its kernel's build id", CELL_TEXT,
	 get_kernel_build_id, .flags = FIELD_HEAD | FIELD_CONSTANT},
	{"wall_time", "Wall Time", "The time since 1970; as a key, rounded like time", CELL_TIME,
	 get_wall_time, .flags = FIELD_HEAD | FIELD_DATE, .needs = SAMPLE_TIME, .exists = has_clock,
	 .remedy = "Record with -k monotonic."},
	{0},
};
