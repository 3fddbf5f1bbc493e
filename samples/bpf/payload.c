#include "samples/bpf/payload.h"

#include "format/sections/event.h"

enum {
	PAYLOAD_PADDING = 7, // The most that the kernel adds to align a sample.
};

struct pdata_error *payload_types_load(struct payload_types *types,
				       const struct recording *recording)
{
	TRY(vector_resize(&types->by_event, recording->events.count));
	struct event_section section;
	while (recording_next_section(recording, SECTION_EVENT, &types->sections_read, &section)) {
		if (!section.payload_type || section.event >= types->by_event.count)
			continue;
		struct payload_type *type = &types->by_event.items[section.event];
		if (btf_types_count(&type->btf))
			continue;
		TRY(error_forgive(btf_types_init(&type->btf, section.btf)));
		if (btf_types_size(&type->btf, section.payload_type, &type->size))
			type->id = section.payload_type;
	}
	return NULL;
}

void payload_types_deinit(struct payload_types *types)
{
	vector_for_each(type, &types->by_event)
		btf_types_deinit(&type->btf);
	vector_deinit(&types->by_event);
}

bool event_is_bpf_output(const struct event *event)
{
	return event->attr.type == ATTR_TYPE_SOFTWARE &&
	       event->attr.config == SOFTWARE_BPF_OUTPUT && !event->plan.is_off_cpu;
}

const struct payload_type *payload_type_of(const struct payload_types *types,
					   const struct event *event, struct span payload)
{
	if (event->index >= types->by_event.count)
		return NULL;
	const struct payload_type *type = &types->by_event.items[event->index];
	return type->id && type->size <= payload.size ? type : NULL;
}

struct span payload_as_text(struct span payload)
{
	struct span text = span_until_nul(payload), none = {0};
	for (size_t i = 0; i < text.size; i++)
		if ((text.data[i] < ' ' || text.data[i] > '~') && !strchr("\t\n\r", text.data[i]))
			return none;
	// The kernel does not clear its padding, which may thus hold older bytes of the ring.
	for (size_t i = text.size; i + PAYLOAD_PADDING < payload.size; i++)
		if (payload.data[i])
			return none;
	// A small integer can pass for a letter or two.
	return text.size >= 3 ? text : none;
}
