#include "samples/memory/data_place.h"

enum {
	USUAL_LINE_SIZE = 64,
	LONGEST_LINE = 4096,
	MOST_NAMES = 1 << 18, // Past this they are forgotten, so that memory stays flat.
};

uint64_t recording_line_size(const struct recording *recording)
{
	struct cache_line_feature line = {0};
	struct caches_feature caches;
	if (!feature_decode(recording, FEATURE_CLN_SIZE, &line) &&
	    feature_decode(recording, FEATURE_CACHE, &caches)) {
		struct list_items items = list_items(&caches.caches, cpu_cache_layout, NULL);
		for (struct cpu_cache cache; !line.size && list_next(&items, &cache);)
			line.size = span_is(cache.kind, "Instruction") ? 0 : cache.line_size;
	}
	bool is_sound = __builtin_popcount(line.size) == 1 && line.size <= LONGEST_LINE;
	return is_sound ? line.size : USUAL_LINE_SIZE;
}

void data_finder_init(struct data_finder *finder, const struct replay *replay)
{
	locator_init(&finder->locator, replay);
	finder->line_size = recording_line_size(replay_recording(replay));
}

void data_finder_deinit(struct data_finder *finder)
{
	interner_deinit(&finder->asked);
	vector_deinit(&finder->names);
}

struct frame data_finder_locate(struct data_finder *finder, const struct replayed_sample *sample)
{
	struct frame frame;
	locator_follow(&finder->locator, sample);
	locator_find(&finder->locator, sample, sample->fields->addr, &frame);
	return frame;
}

// Zeroed variables follow the last bytes that a file has for its data.
static void place_in_file(struct object *file, uint64_t offset, struct data_place *place)
{
	const struct segment *segments;
	size_t count = object_segments(file, &segments);
	if (object_address(file, offset, &place->address)) {
		place->holder = file;
	} else if (count && offset >= segments[count - 1].offset) {
		place->holder = file;
		place->address = offset - segments[count - 1].offset + segments[count - 1].address;
	}
}

struct data_place data_finder_place(struct data_finder *finder,
				    const struct replayed_sample *sample)
{
	struct data_place place = {data_finder_locate(finder, sample)};
	const struct view *view = &finder->locator.view;
	struct object *object = place.frame.object;
	uint64_t address = place.frame.ip;
	if (place.frame.mode == MODE_KERNEL) {
		// The kernel's map may cover only its code.
		place.holder = object ?: view->machine->kernel.object;
		place.address = address;
	} else if (object && object->identity.kind == OBJECT_FILE) {
		place_in_file(object, place.frame.offset, &place);
	} else if (object && object->identity.kind == OBJECT_ANONYMOUS) {
		struct region own = snapshot_find(view->maps.current, address);
		struct region before = snapshot_find(view->maps.current, own.start - 1);
		if (before.object && before.object->identity.kind == OBJECT_FILE)
			place_in_file(before.object, address + before.bias, &place);
	}
	return place;
}

static struct pdata_error *look_up(struct data_finder *finder, const struct data_place *place,
				   uint32_t *id)
{
	if (finder->names.count == MOST_NAMES) {
		interner_deinit(&finder->asked);
		finder->asked = (struct interner){0};
		finder->names.count = 0;
	}
	uint64_t key[] = {place->holder->index, place->address};
	TRY(vector_reserve(&finder->names, finder->names.count + 1));
	TRY(interner_add(&finder->asked, span_of(key, sizeof(key)), id));
	if (*id == finder->names.count)
		finder->names.items[finder->names.count++] =
			object_data_name(place->holder, place->address);
	return NULL;
}

const char *data_finder_name(struct data_finder *finder, const struct data_place *place)
{
	if (!place->holder)
		return NULL;
	uint32_t id = 0;
	AUTO(error_guard) struct pdata_error *error = look_up(finder, place, &id);
	finder->failed |= error != NULL;
	return error ? NULL : finder->names.items[id];
}
