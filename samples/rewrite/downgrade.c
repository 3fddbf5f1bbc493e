#include "samples/rewrite/downgrade.h"

#include "readers/container/walk.h"
#include "samples/rewrite/mend.h"

// The releases that first read each thing.
enum {
	OLDEST_RELEASE = PERF_RELEASE(6, 0),
	RELEASE_CONFIG3 = PERF_RELEASE(6, 3),
	RELEASE_BRANCH_COUNTERS = PERF_RELEASE(6, 8),
	RELEASE_AUX_ACTION = PERF_RELEASE(6, 13),
	RELEASE_BPF_METADATA = PERF_RELEASE(6, 17),
	RELEASE_DEFERRED_STACKS = PERF_RELEASE(6, 19),
	RELEASE_CONFIG4 = PERF_RELEASE(6, 19),
	RELEASE_SCHEDSTAT = PERF_RELEASE(7, 0),
};

#define OLDEST_ATTR_FLAGS (ATTR_DEFER_CALLCHAIN - 1)

struct pdata_error *perf_release_parse(const char *text, unsigned *ret)
{
	char *dot, *end = NULL;
	unsigned long major = strtoul(text, &dot, 10);
	unsigned long minor = *dot == '.' ? strtoul(dot + 1, &end, 10) : 0;
	if (!end || end == dot + 1 || (*end && *end != '.' && *end != '-') || major > 999 ||
	    minor > 999)
		return error_remedy(error_new(ERROR_USAGE, "'%s' is not a version of perf", text),
				    "Give what `perf --version` says, such as 6.1.");
	*ret = PERF_RELEASE(major, minor);
	if (*ret < OLDEST_RELEASE)
		return error_remedy(
			error_new(ERROR_USAGE, "--for-perf goes back only to perf 6.0"),
			"Try 6.0: older releases open much of what it writes for that.");
	return NULL;
}

uint32_t perf_release_attr_size(unsigned release)
{
	return ATTR_SIZE_PORTABLE + 8 * (release >= RELEASE_CONFIG3) +
	       8 * (release >= RELEASE_CONFIG4);
}

void downgrader_deinit(struct downgrader *downgrader)
{
	table_deinit(&downgrader->deferred);
	arena_deinit(&downgrader->arena);
	buffer_deinit(&downgrader->bytes);
}

// The attr as that release can hold it: cut to its size, and without the bits that it refuses.
static struct pdata_error *older_attr(unsigned release, const struct attr *attr, struct attr *ret)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	attr_encode(attr, perf_release_attr_size(release), &bytes);
	struct cursor c = cursor_over(buffer_span(&bytes), bytes.order);
	if (!layout_decode(attr_layout, NULL, &c, ret))
		return error_no_memory();
	if (release < RELEASE_DEFERRED_STACKS)
		ret->flags &= OLDEST_ATTR_FLAGS;
	if (release < RELEASE_AUX_ACTION)
		ret->aux_action = 0;
	if (release < RELEASE_BRANCH_COUNTERS)
		ret->branch_sample_type &= BRANCH_COUNTERS - 1;
	ret->reserved = 0;
	return NULL;
}

static struct pdata_error *downgrade_event(struct downgrader *downgrader, const struct event *event,
					   struct recording *to)
{
	struct attr attr;
	TRY(older_attr(downgrader->release, &event->attr, &attr));
	for (size_t i = 0; i < attr_layout()->field_count; i++) {
		const struct field *field = &attr_layout()->fields[i];
		if (field->offset != offsetof(struct attr, size) &&
		    field_integer(field, &attr) != field_integer(field, &event->attr))
			TRY(warnings_add(downgrader->warnings,
					 "dropped: what is new in %s of the event %s", field->name,
					 event->name));
	}
	return recording_add_event(to, &attr, event->ids, event->named ? event->name : NULL);
}

// perf refuses a bpf_prog_info that is longer than its own.
static struct pdata_error *shorten_programs(struct downgrader *downgrader, struct recording *to)
{
	struct bpf_programs_feature feature;
	if (!feature_decode(downgrader->from, FEATURE_BPF_PROG_INFO, &feature))
		return NULL;
	AUTO(buffer_deinit) struct buffer entries = {.order = to->order};
	struct bpf_entry entry;
	for (struct list_items it = list_items(&feature.programs, bpf_entry_layout, NULL);
	     list_next(&it, &entry);) {
		if (entry.info_len > BPF_INFO_SIZE)
			TRY(warnings_add(downgrader->warnings,
					 "dropped: the newest fields of a BPF program"));
		entry.info_len = entry.info.bytes.size = MIN(entry.info_len, BPF_INFO_SIZE);
		layout_encode(bpf_entry_layout, NULL, &entry, &entries);
	}
	TRY(buffer_check(&entries));
	feature.programs = list_of_buffer(&entries, feature.programs.count);
	return feature_encode(to, FEATURE_BPF_PROG_INFO, &feature);
}

static struct pdata_error *downgrade_features(struct downgrader *downgrader, struct recording *to)
{
	const struct recording *from = downgrader->from;
	unsigned limit = downgrader->release >= RELEASE_SCHEDSTAT ? FEATURE_E_MACHINE + 1
								  : FEATURE_FIRST_UNPORTABLE;
	for (unsigned bit = 1; bit < FEATURE_BITS; bit++) {
		if (!from->features[bit].present)
			continue;
		// Other recorders have layouts of their own for some of perf's features.
		if (bit < limit && feature_layout(from, bit) == feature_layout(to, bit))
			TRY(recording_set_feature(to, bit,
						  buffer_span(&from->features[bit].bytes)));
		else if (feature_name(bit))
			TRY(warnings_add(downgrader->warnings, "dropped: the feature %s",
					 feature_name(bit)));
		else
			TRY(warnings_add(downgrader->warnings, "dropped: feature %u", bit));
	}
	if (to->features[FEATURE_EVENT_DESC].present)
		TRY(feature_describe_events(to));
	return shorten_programs(downgrader, to);
}

// A deferred stack comes after its samples, so all are gathered first.
static struct pdata_error *keep_deferred(void *context, const struct record *record)
{
	struct downgrader *downgrader = context;
	if (record->type != RECORD_CALLCHAIN_DEFERRED)
		return NULL;
	struct deferred_record deferred;
	TRY(record_decode(downgrader->from, record, &deferred, NULL));
	struct list *frames = arena_new(&downgrader->arena, struct list);
	struct table_slot *slot = table_insert(&downgrader->deferred, deferred.cookie);
	deferred.callchain.bytes.data = arena_copy(&downgrader->arena, deferred.callchain.bytes);
	if (!frames || !slot || !deferred.callchain.bytes.data)
		return error_no_memory();
	*frames = deferred.callchain;
	slot->pointer = frames;
	return NULL;
}

static bool joins_stacks(const struct downgrader *downgrader, const struct event *event)
{
	return downgrader->release < RELEASE_DEFERRED_STACKS &&
	       event->attr.flags & ATTR_DEFER_CALLCHAIN;
}

struct pdata_error *downgrade_recording(struct downgrader *downgrader, struct reader *reader,
					struct recording *ret)
{
	const struct recording *from = downgrader->from;
	downgrader->to = ret;
	downgrader->bytes.order = ret->order = from->order;
	ret->name = from->name;
	bool has_deferred = false;
	vector_for_each(event, &from->events) {
		TRY(downgrade_event(downgrader, *event, ret));
		has_deferred |= joins_stacks(downgrader, *event);
	}
	TRY(downgrade_features(downgrader, ret));
	vector_for_each(section, &from->sections)
		TRY(recording_add_section(ret, section->kind, section->bytes));
	TRY(recording_apply_features(ret));
	TRY(mend_tracing_data(ret, downgrader->warnings));
	return has_deferred ? walk_records(reader, keep_deferred, downgrader) : NULL;
}

// Replace the marker and the cookie that end a call chain with the frames that they stand for.
static void join_stack(const struct downgrader *downgrader, struct list *chain,
		       struct buffer *words)
{
	if (chain->count < 2 || list_u64(chain, chain->count - 2) != CONTEXT_USER_DEFERRED)
		return;
	const struct table_slot *slot =
		table_find(&downgrader->deferred, list_u64(chain, chain->count - 1));
	const struct list *frames = slot ? slot->pointer : NULL;
	buffer_put(words, chain->bytes.data, chain->bytes.size - 16);
	if (frames && frames->count) {
		if (list_u64(frames, 0) != CONTEXT_USER)
			buffer_put_uint(words, 8, CONTEXT_USER);
		buffer_put_span(words, frames->bytes);
	}
	*chain = list_of_buffer(words, words->size / 8);
}

// Keep the abi word and the ordinary registers, which come first.
static void drop_simd(struct list *registers, uint64_t mask, struct buffer *words)
{
	if (registers->bytes.size < 8 || !(list_u64(registers, 0) & REGISTERS_SIMD))
		return;
	buffer_put_uint(words, 8, list_u64(registers, 0) & ~(uint64_t)REGISTERS_SIMD);
	buffer_put_span(words,
			span_slice(registers->bytes, 8, UINT64_C(8) * __builtin_popcountll(mask)));
	*registers = list_of_buffer(words, 1);
}

static struct pdata_error *downgrade_sample(struct downgrader *downgrader,
					    const struct record **record)
{
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(downgrader->from, *record, &sample, &event));
	const struct event *older = downgrader->to->events.items[event->index];
	if (!joins_stacks(downgrader, event) && !event->attr.simd_regs_enabled &&
	    event->scope.branch_counters == older->scope.branch_counters)
		return NULL;

	AUTO(buffer_deinit) struct buffer chain = {.order = downgrader->to->order};
	AUTO(buffer_deinit) struct buffer user = chain;
	AUTO(buffer_deinit) struct buffer intr = chain;
	join_stack(downgrader, &sample.callchain, &chain);
	drop_simd(&sample.regs_user, event->attr.sample_regs_user, &user);
	drop_simd(&sample.regs_intr, event->attr.sample_regs_intr, &intr);
	if (chain.failed || user.failed || intr.failed)
		return error_no_memory();
	downgrader->bytes.size = 0;
	TRY(record_encode(&downgrader->bytes, RECORD_SAMPLE, (*record)->misc, &sample, older,
			  NULL));
	downgrader->record = record_at(downgrader->bytes.data, downgrader->bytes.order);
	*record = &downgrader->record;
	return NULL;
}

bool perf_release_reads(unsigned release, uint32_t type)
{
	switch (type) {
	case RECORD_CALLCHAIN_DEFERRED:
		return release >= RELEASE_DEFERRED_STACKS;
	case RECORD_BPF_METADATA:
		return release >= RELEASE_BPF_METADATA;
	case RECORD_SCHEDSTAT_CPU:
	case RECORD_SCHEDSTAT_DOMAIN:
		return release >= RELEASE_SCHEDSTAT;
	default:
		return record_type_name(type);
	}
}

struct pdata_error *downgrade_record(struct downgrader *downgrader, const struct record **record)
{
	uint32_t type = (*record)->type;
	if (type == RECORD_SAMPLE)
		return downgrade_sample(downgrader, record);
	if (perf_release_reads(downgrader->release, type) && type != RECORD_HEADER_TRACING_DATA)
		return NULL;
	*record = NULL;
	if (type == RECORD_CALLCHAIN_DEFERRED || type == RECORD_HEADER_TRACING_DATA)
		return NULL; // What they hold has moved into the samples and the features.
	if (record_type_name(type))
		return warnings_add(downgrader->warnings, "dropped: a %s record",
				    record_type_name(type));
	return warnings_add(downgrader->warnings, "dropped: a record of type %u", type);
}
