// A recording's events: their attrs, ids, names and groups.
#include <inttypes.h>
#include <stdio.h>

#include "format/container.h"
#include "format/event_names.h"
#include "format/limits.h"
#include "format/recording.h"

static struct pdata_error *keep_ids(struct recording *recording, struct event *event,
				    struct list ids)
{
	if (ids.count > LIMIT_EVENT_IDS - recording->event_id_count)
		return error_new(ERROR_LIMIT, "more than the limit of %" PRIu64 " event ids",
				 LIMIT_EVENT_IDS);
	recording->event_id_count += ids.count;
	uint8_t *words = arena_array(&recording->arena, ids.count, sizeof(uint64_t));
	if (!words)
		return error_no_memory();
	for (size_t i = 0; i < ids.count; i++) {
		uint64_t id = list_u64(&ids, i);
		store_u64(words + i * sizeof(id), id, recording->order);
		struct table_slot *slot = table_insert(&recording->events_by_id, id);
		if (!slot)
			return error_no_memory();
		slot->pointer = event;
	}
	event->ids = (struct list){span_of(words, ids.count * 8), ids.count, recording->order};
	return NULL;
}

struct pdata_error *recording_add_stored_event(struct recording *recording, struct span attr_bytes,
					       struct list ids)
{
	if (recording->events.count >= LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "more than the limit of %d events", LIMIT_EVENTS);
	if (attr_bytes.size > LIMIT_ATTR_SIZE)
		return error_new(ERROR_LIMIT, "an attr of %zu bytes is past the limit of %d",
				 attr_bytes.size, LIMIT_ATTR_SIZE);
	struct attr attr;
	struct cursor c = cursor_over(attr_bytes, recording->order);
	if (!layout_decode(attr_layout, NULL, &c, &attr))
		return error_new(ERROR_FORMAT, "an attr has %zu bytes, and needs at least %d",
				 attr_bytes.size, ATTR_SIZE_SMALLEST);

	AUTO(buffer_deinit) struct buffer name = {0};
	attr_name(&attr, &name);
	struct event *event = arena_new(&recording->arena, struct event);
	const void *stored = arena_copy(&recording->arena, attr_bytes);
	const char *made_up = arena_copy(&recording->arena, buffer_span(&name));
	if (!event || !stored || !made_up || name.failed)
		return error_no_memory();
	*event = (struct event){
		.attr = attr,
		.attr_bytes = span_of(stored, attr_bytes.size),
		.name = made_up,
		.index = recording->events.count,
		.leader = recording->events.count,
		.scope = {&event->attr, attr.branch_sample_type & BRANCH_COUNTERS},
	};
	sample_plan_init(&event->plan, &attr);
	TRY(keep_ids(recording, event, ids));
	return vector_append(&recording->events, event);
}

struct pdata_error *recording_add_event(struct recording *recording, const struct attr *attr,
					struct list ids, const char *name)
{
	AUTO(buffer_deinit) struct buffer bytes = {.order = recording->order};
	attr_encode(attr, attr_size_needed(attr), &bytes);
	TRY(buffer_check(&bytes));
	TRY(recording_add_stored_event(recording, buffer_span(&bytes), ids));
	return recording_name_event(recording, *vector_last(&recording->events),
				    span_of_string(name));
}

struct pdata_error *recording_name_event(struct recording *recording, struct event *event,
					 struct span name)
{
	if (!name.size)
		return NULL;
	const char *copy =
		span_is(name, event->name) ? event->name : arena_copy(&recording->arena, name);
	if (!copy)
		return error_no_memory();
	event->name = copy;
	event->named = true;
	event->plan.is_off_cpu = event->attr.type == ATTR_TYPE_SOFTWARE &&
				 event->attr.config == SOFTWARE_BPF_OUTPUT &&
				 event->attr.sample_type & SAMPLE_RAW &&
				 span_is(name, "offcpu-time");
	return NULL;
}

struct pdata_error *recording_change_attr(struct recording *recording, struct event *event,
					  const struct attr *attr)
{
	size_t size = MAX(event->attr_bytes.size, attr_size_needed(attr));
	AUTO(buffer_deinit) struct buffer bytes = {.order = recording->order};
	attr_encode(attr, size, &bytes);
	TRY(buffer_check(&bytes));
	const void *stored = arena_copy(&recording->arena, buffer_span(&bytes));
	if (!stored)
		return error_no_memory();
	event->attr = *attr;
	event->attr.size = size;
	event->attr_bytes = span_of(stored, size);
	sample_plan_init(&event->plan, attr);
	return NULL;
}

// perf refuses a file whose attrs are larger than its own, even if the rest is zero.
static size_t attr_size_in_use(const struct event *event)
{
	size_t size = MIN(attr_size_needed(&event->attr), event->attr_bytes.size);
	for (size_t i = size; i < event->attr_bytes.size; i++)
		if (event->attr_bytes.data[i])
			return event->attr_bytes.size;
	return size;
}

uint32_t recording_attr_size(const struct recording *recording)
{
	size_t size = recording->events.count ? 0 : ATTR_SIZE_PORTABLE;
	vector_for_each(event, &recording->events)
		size = MAX(size, attr_size_in_use(*event));
	return size;
}

void event_put_attr(const struct event *event, uint32_t size, struct buffer *out)
{
	size_t start = out->size;
	struct span stored = span_slice(event->attr_bytes, 0, size);
	buffer_put_span(out, stored);
	buffer_fill(out, 0, size - stored.size);
	// perf finds what follows an attr by the size in it.
	if (!out->failed)
		store_u32(out->data + start + sizeof(event->attr.type), size, out->order);
}

static struct pdata_error *name_from_descriptions(struct recording *recording)
{
	struct event_names_feature names = {0};
	feature_decode(recording, FEATURE_EVENT_DESC, &names);
	struct scope scope = {.version = names.attr_size};
	struct list_items it = list_items(&names.events, event_name_layout, &scope);
	struct event_name entry;
	for (size_t i = 0; list_next(&it, &entry); i++) {
		struct event *event = NULL;
		if (entry.ids.count)
			event = recording_event_by_id(recording, list_u64(&entry.ids, 0));
		if (!event && names.count == recording->events.count)
			event = recording->events.items[i];
		if (event)
			TRY(recording_name_event(recording, event, entry.name));
	}
	return NULL;
}

// Old files name events by config alone, so the first such event that is unnamed takes the name.
static struct pdata_error *name_from_event_types(struct recording *recording)
{
	struct cursor table = cursor_over(recording->event_types, recording->order);
	for (size_t i = 0; i < LIMIT_OLD_EVENT_TYPES && cursor_left(&table) >= OLD_EVENT_TYPE_SIZE;
	     i++) {
		uint64_t config = cursor_u64(&table);
		struct span name = span_until_nul(cursor_span(&table, OLD_EVENT_TYPE_SIZE - 8));
		vector_for_each(event, &recording->events) {
			if (!(*event)->named && (*event)->attr.config == config) {
				TRY(recording_name_event(recording, *event, name));
				break;
			}
		}
	}
	return NULL;
}

// simpleperf's META_INFO is keys and values, each ending in a NUL. One value has a line
// "name,type,config" for each event, in order.
static struct pdata_error *name_from_simpleperf(struct recording *recording)
{
	const struct buffer *info = &recording->features[FEATURE_SIMPLEPERF_META_INFO].bytes;
	struct cursor c = cursor_over(buffer_span(info), recording->order);
	const char *line = NULL;
	while (!line && cursor_left(&c) && !c.overrun) {
		bool wanted = span_is(cursor_string(&c), "event_type_info");
		struct span value = cursor_string(&c);
		line = wanted ? (const char *)value.data : NULL;
	}
	for (size_t i = 0; line && i < recording->events.count; i++) {
		struct event *event = recording->events.items[i];
		char ending[48];
		size_t size = snprintf(ending, sizeof(ending), ",%" PRIu32 ",%" PRIu64,
				       event->attr.type, event->attr.config);
		size_t length = strcspn(line, "\n");
		if (!event->named && length > size && !memcmp(line + length - size, ending, size))
			TRY(recording_name_event(recording, event, span_of(line, length - size)));
		line = line[length] ? line + length + 1 : NULL;
	}
	return NULL;
}

// A sample has branch counters if any event of its group asks for them.
static void form_groups(struct recording *recording)
{
	struct groups_feature groups = {0};
	struct event_group group;
	size_t next = 0;
	feature_decode(recording, FEATURE_GROUP_DESC, &groups);
	for (struct list_items it = list_items(&groups.groups, event_group_layout, NULL);
	     list_next(&it, &group);) {
		if (group.leader < next || !group.members ||
		    !range_fits(group.leader, group.members, recording->events.count))
			continue;
		struct event **members = recording->events.items + group.leader;
		bool counters = false;
		for (uint32_t i = 0; i < group.members; i++)
			counters |= (members[i]->attr.branch_sample_type & BRANCH_COUNTERS) != 0;
		for (uint32_t i = 0; i < group.members; i++) {
			members[i]->leader = group.leader;
			members[i]->scope.branch_counters = counters;
		}
		next = group.leader + group.members;
	}
}

struct pdata_error *recording_apply_features(struct recording *recording)
{
	form_groups(recording);
	TRY(name_from_descriptions(recording));
	TRY(name_from_event_types(recording));
	return name_from_simpleperf(recording);
}
