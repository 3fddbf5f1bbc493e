#include "samples/embed/mentions.h"

#include "format/base/interner.h"
#include "samples/tracepoints.h"

struct finder {
	struct replay *replay;
	const struct replayed_sample *sample;
	struct tracepoints *tracepoints;
	struct buffer text;
	struct interner seen;
	location_vector *found;
	struct pdata_error *error;
};

static void finder_deinit(struct finder *finder)
{
	tracepoints_guard(&finder->tracepoints);
	buffer_deinit(&finder->text);
	interner_deinit(&finder->seen);
}

static struct pdata_error *note(struct finder *finder, struct frame frame)
{
	uint64_t key[] = {(uintptr_t)frame.object, frame.offset};
	uint32_t id;
	if (!frame.object || interner_find(&finder->seen, span_of(key, sizeof(key)), &id))
		return NULL;
	TRY(interner_add(&finder->seen, span_of(key, sizeof(key)), &id));
	return vector_append(finder->found,
			     (struct location){frame.object, frame.offset, frame.mode});
}

static const char *note_kernel_address(void *context, uint64_t address, uint64_t *start)
{
	struct finder *finder = context;
	if (!finder->error)
		finder->error = note(finder, replay_locate(finder->replay, -1, MODE_KERNEL, address,
							   finder->sample->moment));
	return NULL;
}

static bool prints_symbols(const struct finder *finder, const struct event *event)
{
	static const char *const conversions[] = {"%ps", "%pS", "%pf", "%pF"};
	const struct trace_format *format = tracepoints_format(finder->tracepoints, event);
	for (size_t i = 0; format && format->print_format.size && i < ARRAY_SIZE(conversions);
	     i++) {
		if (memmem(format->print_format.data, format->print_format.size, conversions[i],
			   strlen(conversions[i])))
			return true;
	}
	return false;
}

static bool some_event_mentions(const struct finder *finder)
{
	vector_for_each(event, &replay_recording(finder->replay)->events) {
		if (prints_symbols(finder, *event))
			return true;
	}
	return false;
}

static struct pdata_error *search_sample(struct finder *finder)
{
	const struct sample *fields = finder->sample->fields;
	finder->text.size = 0;
	if (prints_symbols(finder, finder->sample->event))
		tracepoints_print(finder->tracepoints, finder->sample->event, fields->raw,
				  &finder->text);
	TRY(HAND_OVER(finder->error));
	return buffer_check(&finder->text);
}

struct pdata_error *mentions_find(struct replay *replay, location_vector *ret)
{
	AUTO(finder_deinit) struct finder finder = {.replay = replay, .found = ret};
	TRY(tracepoints_create(replay_recording(replay), note_kernel_address, &finder,
			       &finder.tracepoints));
	if (!some_event_mentions(&finder))
		return NULL;
	for (;;) {
		TRY(replay_next(replay, &finder.sample));
		if (!finder.sample)
			return NULL;
		TRY(search_sample(&finder));
	}
}
