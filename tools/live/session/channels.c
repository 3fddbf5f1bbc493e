#include "tools/live/session/channels.h"

static struct pdata_error *add_link(struct channels *channels, const struct event_list *list,
				    const char *path, const struct map_link *link)
{
	vector_for_each(event, &list->events)
		if (event->kind == EVENT_BPF_OUTPUT && strcmp(event->name, link->event) == 0)
			return vector_append(&channels->all,
					     (struct channel){event, {path, link->map}});
	return error_remedy(
		error_new(ERROR_USAGE, "%s: no bpf-output event is called %s", path, link->event),
		"Add `-e bpf-output/name=%s/`.", link->event);
}

static const struct channel *find_channel(const struct channels *channels,
					  const struct capture_event *event)
{
	vector_for_each(channel, &channels->all)
		if (channel->event == event)
			return channel;
	return NULL;
}

static struct pdata_error *pair_up(struct channels *channels, const struct event_list *list)
{
	vector_for_each(source, &list->bpf_sources)
		vector_for_each(link, &source->links)
			TRY(add_link(channels, list, source->path, link));
	vector_for_each(event, &list->events) {
		if (event->pinned_map)
			TRY(vector_append(&channels->all,
					  (struct channel){event, {event->pinned_map}}));
		if (event->kind == EVENT_BPF_OUTPUT && !find_channel(channels, event))
			return error_remedy(
				error_new(ERROR_USAGE, "no BPF map feeds %s", event->name),
				"Give it name=NAME and add -e ./prog.o/map:MAP.event=NAME/, "
				"or give it pinned=PATH.");
	}
	return NULL;
}

struct pdata_error *channels_load(struct channels *channels, const struct event_list *list)
{
	TRY(pair_up(channels, list));
	if (!channels->all.count && !list->bpf_sources.count)
		return NULL;
	TRY(bpf_outputs_create(&channels->outputs));
	vector_for_each(source, &list->bpf_sources)
		TRY(bpf_outputs_load(channels->outputs, source->path));
	return NULL;
}

void channels_deinit(struct channels *channels)
{
	bpf_outputs_guard(&channels->outputs);
	vector_deinit(&channels->all);
	channels->outputs = NULL;
}

struct pdata_error *channels_payload_type(const struct channels *channels,
					  const struct capture_event *event, struct buffer *btf,
					  uint32_t *id)
{
	*id = 1;
	return bpf_outputs_type(channels->outputs, &find_channel(channels, event)->map,
				event->payload_type, btf);
}

struct pdata_error *channels_connect(const struct channels *channels,
				     const struct counters *counters, size_t first)
{
	vector_for_each(channel, &channels->all)
		vector_for_each(counter, &counters->all)
			if (counter->event == channel->event &&
			    counter >= counters->all.items + first)
				TRY(bpf_outputs_connect(channels->outputs, &channel->map,
							counter->cpu, counter->fd));
	return NULL;
}

struct pdata_error *channels_start(const struct channels *channels, const struct counters *counters)
{
	TRY(channels_connect(channels, counters, 0));
	return channels->outputs ? bpf_outputs_attach(channels->outputs) : NULL;
}
