#include "format/recording.h"

#define AS_FEATURE_ENTRY(bit, name, layout) [bit] = {#name, layout##_layout},
static const struct {
	const char *name;
	layout_fn *layout;
} features[] = {FEATURE_TYPES(AS_FEATURE_ENTRY)};

const char *feature_name(unsigned bit)
{
	return bit < ARRAY_SIZE(features) ? features[bit].name : NULL;
}

static bool written_by_hiperf(const struct recording *recording)
{
	for (unsigned bit = FEATURE_FIRST_HIPERF; bit < FEATURE_FIRST_HIPERF + 8; bit++)
		if (recording->features[bit].present)
			return true;
	return false;
}

layout_fn *feature_layout(const struct recording *recording, unsigned bit)
{
	if (bit == FEATURE_CMDLINE && written_by_hiperf(recording))
		return hiperf_command_line_feature_layout;
	if (bit == FEATURE_AUXTRACE && recording->features[FEATURE_SIMPLEPERF_META_INFO].present)
		return simpleperf_auxtrace_feature_layout;
	return bit < ARRAY_SIZE(features) ? features[bit].layout : NULL;
}

static bool decode(const struct recording *recording, unsigned bit, const struct scope *scope,
		   void *value)
{
	layout_fn *layout = feature_layout(recording, bit);
	if (!layout || !recording->features[bit].present)
		return false;
	struct cursor c =
		cursor_over(buffer_span(&recording->features[bit].bytes), recording->order);
	if (layout_decode(layout, scope, &c, value))
		return true;
	memset(value, 0, layout()->size);
	return false;
}

struct scope feature_scope(const struct recording *recording)
{
	struct cpu_count_feature cpus = {0};
	decode(recording, FEATURE_NRCPUS, NULL, &cpus);
	return (struct scope){.cpus_available = cpus.available, .cpus_online = cpus.online};
}

bool feature_decode(const struct recording *recording, unsigned bit, void *value)
{
	struct scope scope = feature_scope(recording);
	return decode(recording, bit, &scope, value);
}

struct span feature_text(const struct recording *recording, unsigned bit)
{
	struct item_text text = {0};
	decode(recording, bit, NULL, &text);
	return text.value;
}

void feature_put_command_line(const struct recording *recording, struct buffer *out)
{
	struct command_line_feature line = {0};
	decode(recording, FEATURE_CMDLINE, NULL, &line);
	struct list_items words = list_items(&line.arguments, item_text_layout, NULL);
	const char *gap = "";
	for (struct item_text word; list_next(&words, &word); gap = " ")
		buffer_printf(out, "%s%.*s", gap, SPAN_ARGS(word.value));
}

struct pdata_error *feature_encode(struct recording *recording, unsigned bit, const void *value)
{
	AUTO(buffer_deinit) struct buffer bytes = {.order = recording->order};
	struct scope scope = feature_scope(recording);
	layout_encode(feature_layout(recording, bit), &scope, value, &bytes);
	TRY(buffer_check(&bytes));
	return recording_set_feature(recording, bit, buffer_span(&bytes));
}

struct pdata_error *feature_set_text(struct recording *recording, unsigned bit, struct span text)
{
	return feature_encode(recording, bit, &(struct item_text){.value = text});
}

struct pdata_error *feature_describe_events(struct recording *recording)
{
	AUTO(buffer_deinit) struct buffer entries = {.order = recording->order};
	AUTO(buffer_deinit) struct buffer attr = {.order = recording->order};
	struct scope scope = {.version = recording_attr_size(recording)};
	vector_for_each(each, &recording->events) {
		const struct event *event = *each;
		attr.size = 0;
		event_put_attr(event, scope.version, &attr);
		struct event_name entry = {
			.attr = list_of_buffer(&attr, 1),
			.id_count = event->ids.count,
			.name = span_of_string(event->name),
			.ids = event->ids,
		};
		layout_encode(event_name_layout, &scope, &entry, &entries);
	}
	TRY(buffer_check(&attr));
	TRY(buffer_check(&entries));
	struct event_names_feature names = {
		.count = recording->events.count,
		.attr_size = scope.version,
		.events = list_of_buffer(&entries, recording->events.count),
	};
	return feature_encode(recording, FEATURE_EVENT_DESC, &names);
}
