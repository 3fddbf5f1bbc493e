#include "tools/live/session/description.h"

#include <linux/perf_event.h>

#include "tools/live/events/tracefs.h"
#include "tools/live/host/features.h"
#include "tools/live/host/items.h"
#include "tools/live/tracers/tracer.h"

enum {
	IDS_IN_A_RECORD = 2000,
};

// The flags by which a dummy asks for its records.
#define SIDE_RECORD_FLAGS \
	(ATTR_MMAP | ATTR_MMAP2 | ATTR_MMAP_DATA | ATTR_BUILD_ID | ATTR_COMM | ATTR_COMM_EXEC | \
	 ATTR_TASK | ATTR_NAMESPACES | ATTR_CGROUP | ATTR_CONTEXT_SWITCH | ATTR_KSYMBOL | \
	 ATTR_BPF_EVENT)

// The first event stands for the dummies too, whose records have the same trailer.
static struct pdata_error *add_event(struct recording *recording, const struct capture_event *event,
				     const struct counters *counters)
{
	bool is_first = !recording->events.count;
	struct attr attr = event->attr;
	AUTO(vector_deinit) VECTOR(uint64_t) ids = {0};
	vector_for_each(counter, &counters->all) {
		if (counter->event == event || (is_first && event_is_dummy(counter->event))) {
			attr.flags |= counter->event->attr.flags & SIDE_RECORD_FLAGS;
			TRY(vector_append(&ids, counter->id));
		}
	}
	return recording_add_event(recording, &attr, list_of_words(ids.items, ids.count),
				   event->name);
}

static struct pdata_error *add_section(struct recording *recording, uint32_t index,
				       const struct capture_event *event,
				       const struct channels *channels)
{
	AUTO(buffer_deinit) struct buffer btf = {0};
	struct event_section section = {
		.event = index,
		.probe_kind = event->probe.kind,
		.probe_offset = event->probe.offset,
		.probe_symbol = span_of_string(event->probe.symbol),
		.probe_path = span_of_string(event->probe.path),
		.filter = span_of_string(event->filter),
		.kernel_filter = span_of_string(event->kernel_filter),
	};
	if (event->payload_type)
		TRY(channels_payload_type(channels, event, &btf, &section.payload_type));
	section.btf = buffer_span(&btf);
	if (!section.probe_kind && !section.filter.size && !section.btf.size)
		return NULL;
	return recording_encode_section(recording, SECTION_EVENT, &section);
}

static struct pdata_error *describe_groups(struct recording *recording,
					   const struct event_list *list)
{
	AUTO(items_deinit) struct items groups = ITEMS_EMPTY;
	vector_for_each(event, &list->events) {
		struct event_group group = {.name = span_of_string(event->group),
					    .leader = event->leader};
		if (!event->group)
			continue;
		vector_for_each(member, &list->events)
			group.members += member->leader == event->leader;
		if (group.members > 1)
			TRY(items_add(&groups, event_group_layout, &group));
	}
	if (!groups.count)
		return NULL;
	return feature_encode(recording, FEATURE_GROUP_DESC,
			      &(struct groups_feature){.groups = items_list(&groups)});
}

struct pdata_error *describe_events(struct recording *recording, const struct event_list *list,
				    const struct counters *counters,
				    const struct channels *channels)
{
	vector_for_each(event, &list->events) {
		if (event_is_dummy(event))
			continue;
		TRY(add_section(recording, recording->events.count, event, channels));
		TRY(add_event(recording, event, counters));
		uint64_t branches = event->attr.branch_sample_type;
		if (branches && !(branches & BRANCH_CALL_STACK))
			TRY(recording_set_feature(recording, FEATURE_BRANCH_STACK,
						  span_of(NULL, 0)));
	}
	if (event_list_find(list, EVENT_TRACEPOINT)) {
		AUTO(buffer_deinit) struct buffer formats = {0};
		TRY(tracefs_describe(list, &formats));
		TRY(recording_set_feature(recording, FEATURE_TRACING_DATA, buffer_span(&formats)));
	}
	TRY(describe_groups(recording, list));
	TRY(feature_describe_events(recording));
	return recording_apply_features(recording);
}

static struct pdata_error *index_ids(const struct capture_sink *sink,
				     const struct counter *counters, size_t count)
{
	AUTO(items_deinit) struct items entries = ITEMS_EMPTY;
	for (const struct counter *counter = counters; counter < counters + count; counter++) {
		struct id_index_entry entry = {
			.id = counter->id,
			.idx = counter->place,
			.cpu = counter->cpu,
			.tid = counter->tid,
		};
		TRY(items_add(&entries, id_index_entry_layout, &entry));
	}
	return sink_encode(sink, RECORD_ID_INDEX,
			   &(struct id_index_record){.entries = items_list(&entries)},
			   span_of(NULL, 0));
}

// The kernel changes the page under a sequence lock.
static void copy_page(const struct perf_event_mmap_page *page, struct perf_event_mmap_page *ret)
{
	uint32_t sequence;
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		*ret = *page;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence & 1 || sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
}

// How the processor's own counter, which traces and some JITs use, relates to the samples' times.
static struct pdata_error *describe_time(const struct capture_sink *sink,
					 const struct perf_event_mmap_page *page)
{
	if (!page->cap_user_time_zero)
		return NULL;
	struct time_conv_record conversion = {
		.time_shift = page->time_shift,
		.time_mult = page->time_mult,
		.time_zero = page->time_zero,
		.time_cycles = page->time_cycles,
		.time_mask = page->time_mask,
		.cap_user_time_zero = 1,
		.cap_user_time_short = page->cap_user_time_short,
	};
	return sink_encode(sink, RECORD_TIME_CONV, &conversion, span_of(NULL, 0));
}

static struct pdata_error *describe_trace(const struct capture_sink *sink,
					  const struct capture_event *event,
					  const struct trace_context *context)
{
	AUTO(buffer_deinit) struct buffer words = {.order = ORDER_HOST};
	TRY(event->tracer->describe(event, context, &words));
	struct auxtrace_info_record info = {
		.subtype = event->tracer->info_type,
		.priv = list_of_buffer(&words, words.size / 8),
	};
	return sink_encode(sink, RECORD_AUXTRACE_INFO, &info, span_of(NULL, 0));
}

struct pdata_error *describe_buffers(const struct capture_sink *sink,
				     const struct counters *counters, const struct buffers *buffers,
				     const struct target *target)
{
	const struct cpu_buffer *first = buffers->all.items;
	struct perf_event_mmap_page page;
	copy_page(first->ring.page, &page);
	TRY(describe_time(sink, &page));
	for (size_t i = 0; i < counters->first_count; i += IDS_IN_A_RECORD)
		TRY(index_ids(sink, &counters->all.items[i],
			      MIN(counters->first_count - i, IDS_IN_A_RECORD)));
	if (!first->ring.aux)
		return NULL;

	struct cpus traced = target->per_thread ? cpus_online() : (struct cpus){0};
	vector_for_each(buffer, &buffers->all)
		if (buffer->ring.aux && buffer->cpu >= 0)
			cpus_add(&traced, buffer->cpu);
	return describe_trace(sink, first->writers.items[0]->event,
			      &(struct trace_context){&traced, target->cpu_wide, first->cpu < 0,
						      &page, first->ring.overwrites_aux});
}
