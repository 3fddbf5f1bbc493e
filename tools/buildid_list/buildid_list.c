// pdata buildid-list: the build ids that a recording holds, as perf lists them.
#include "format/base/interner.h"
#include "format/text/text.h"
#include "samples/query/profile.h"
#include "tools/cli/input.h"
#include "tools/output/console.h"

struct buildid_list_settings {
	struct input_settings input;
	bool with_hits;
};

// Zeroed, it is empty.
struct id_list {
	bool with_hits;
	struct interner hit_ids, lines;
	struct buffer line;
};

static void id_list_deinit(struct id_list *list)
{
	interner_deinit(&list->hit_ids);
	interner_deinit(&list->lines);
	buffer_deinit(&list->line);
}

// The same id may be stored with zeros after it in one place, and without in another.
static struct span unpadded(struct span id)
{
	while (id.size && !id.data[id.size - 1])
		id.size--;
	return id;
}

static struct pdata_error *find_hits(struct id_list *list, struct replay *replay)
{
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(profile_build(&profile, replay, &(struct profile_options){.merge_threads = true}));
	vector_for_each(location, &profile.locations) {
		if (location->object)
			TRY(interner_add(&list->hit_ids,
					 unpadded(location->object->identity.build_id),
					 &(uint32_t){0}));
	}
	return NULL;
}

static struct pdata_error *put_id(struct id_list *list, struct span id, struct span path)
{
	uint32_t index;
	if (!unpadded(id).size ||
	    (list->with_hits && !interner_find(&list->hit_ids, unpadded(id), &index)))
		return NULL;
	struct buffer *line = &list->line;
	line->size = 0;
	text_hex_bytes(line, id);
	buffer_put_byte(line, ' ');
	text_safe(line, path);
	buffer_put_byte(line, '\n');
	TRY(buffer_check(line));
	if (!interner_find(&list->lines, buffer_span(line), &index))
		buffer_put_span(console_output(), buffer_span(line));
	return interner_add(&list->lines, buffer_span(line), &index);
}

// Older perfs list the ids in a feature, and newer ones put them in the maps.
static struct pdata_error *put_ids(struct id_list *list, const struct replay *replay)
{
	AUTO(interner_deinit) struct interner listed = {0};
	uint32_t index;
	struct build_ids_feature feature = {0};
	feature_decode(replay_recording(replay), FEATURE_BUILD_ID, &feature);
	struct list_items items = list_items(&feature.objects, build_id_entry_layout, NULL);
	for (struct build_id_entry entry; list_next(&items, &entry);) {
		TRY(put_id(list, build_id_entry_id(&entry), entry.filename));
		TRY(interner_add(&listed, unpadded(build_id_entry_id(&entry)), &index));
	}
	struct objects *objects = replay_objects(replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		const struct object *object = objects_get(objects, i);
		if (!interner_find(&listed, unpadded(object->identity.build_id), &index))
			TRY(put_id(list, object->identity.build_id, span_of_string(object->path)));
	}
	return NULL;
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct buildid_list_settings *settings = opaque;
	TRY(input_from_operand(&settings->input, invocation));
	settings->input.objects.file_only = true;
	AUTO(input_deinit) struct input input = {0};
	TRY(input_open_replay(&input, &settings->input));

	AUTO(id_list_deinit) struct id_list list = {.with_hits = settings->with_hits};
	if (settings->with_hits)
		TRY(find_hits(&list, input.replay));
	TRY(put_ids(&list, input.replay));
	if (!list.lines.keys.count)
		console_note(
			"%s has no build ids%s; `pdata archive` adds them on the host that recorded it",
			input.recording->name, settings->with_hits ? " for its samples" : "");
	return input_finish(&input, invocation);
}

static const struct option_spec options[] = {
	{"with-hits", 'H', OPTION_FLAG, offsetof(struct buildid_list_settings, with_hits), NULL,
	 "Only the files that samples fell in"},
	{0},
};

const struct command buildid_list_command = {
	.name = "buildid-list",
	.summary = "List the build ids in a recording",
	.operands = "[FILE]",
	.description =
		"Prints the build id and the path of each program, library and kernel that the recording has an id for, as perf buildid-list does. No other file is read.",
	.groups = (const struct option_group[]){{"Output", options, 0},
						INPUT_GROUP(struct buildid_list_settings),
						{0}},
	.examples =
		(const struct example[]){
			{"Which binaries the samples need", "pdata buildid-list --with-hits"}, {0}},
	.settings_size = sizeof(struct buildid_list_settings),
	.run = run,
};
