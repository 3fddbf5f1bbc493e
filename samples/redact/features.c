// The events and features that a redacted file keeps.
#include <ctype.h>

#include "readers/tracing_data.h"
#include "samples/redact/redactor.h"
#include "writers/tracing_data.h"

enum {
	SAFE_SAMPLE_FIELDS = SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID |
			     SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_PERIOD | SAMPLE_READ |
			     SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK | SAMPLE_WEIGHT |
			     SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC | SAMPLE_TRANSACTION |
			     SAMPLE_DATA_PAGE_SIZE | SAMPLE_CODE_PAGE_SIZE,
};

// These describe the hardware and the kernel, and say nothing of whose they are.
static const unsigned safe_features[] = {
	FEATURE_OSRELEASE,     FEATURE_VERSION,		FEATURE_ARCH,	      FEATURE_NRCPUS,
	FEATURE_CPUDESC,       FEATURE_CPUID,		FEATURE_TOTAL_MEM,    FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY, FEATURE_BRANCH_STACK,	FEATURE_PMU_MAPPINGS, FEATURE_GROUP_DESC,
	FEATURE_STAT,	       FEATURE_CACHE,		FEATURE_SAMPLE_TIME,  FEATURE_CLOCKID,
	FEATURE_CPU_PMU_CAPS,  FEATURE_HYBRID_TOPOLOGY, FEATURE_PMU_CAPS,     FEATURE_E_MACHINE,
	FEATURE_CLN_SIZE,
};

// Breakpoints and probes have addresses for settings, as may a PMU of which nothing is known.
static bool watches_address(const struct recording *recording, const struct attr *attr)
{
	if (attr->type <= ATTR_TYPE_BREAKPOINT)
		return attr->type == ATTR_TYPE_BREAKPOINT;
	struct span pmu = recording_pmu_name(recording, attr->type);
	return !pmu.size || span_is(pmu, "kprobe") || span_is(pmu, "uprobe");
}

// `perf probe` makes tracepoints that are named after a program, a function and its variables.
static bool hides_format(const struct redactor *redactor, const struct format_file *file)
{
	static const char probe_field[] = " __probe_";
	return redactor_removes(redactor, REDACTED_SYMBOL_NAMES | REDACTED_PROCESS_NAMES) &&
	       memmem(file->text.data, file->text.size, probe_field, strlen(probe_field));
}

static bool is_format_of(const struct format_file *file, const struct event *event)
{
	struct span name;
	uint64_t id;
	return event->attr.type == ATTR_TYPE_TRACEPOINT && format_file_identity(file, &name, &id) &&
	       id == event->attr.config;
}

static const struct format_file *format_of(const struct tracing_data *formats,
					   const struct event *event)
{
	vector_for_each(file, &formats->files)
		if (is_format_of(file, event))
			return file;
	return NULL;
}

static struct attr safe_attr(const struct recording *recording, struct attr attr)
{
	struct attr safe = {
		.type = attr.type,
		.config = attr.config,
		.sample_period = attr.sample_period,
		.sample_type = attr.sample_type & SAFE_SAMPLE_FIELDS,
		.read_format = attr.read_format,
		.flags = attr.flags & ~(ATTR_MMAP_DATA | ATTR_NAMESPACES | ATTR_CGROUP),
		.wakeup_events = attr.wakeup_events,
		.bp_type = attr.bp_type,
		.branch_sample_type = attr.branch_sample_type,
		.clockid = attr.clockid,
		.sample_max_stack = attr.sample_max_stack,
	};
	if (attr.type == ATTR_TYPE_TRACEPOINT)
		safe.sample_type |= attr.sample_type & SAMPLE_RAW;
	if (!watches_address(recording, &attr)) {
		safe.config1 = attr.config1;
		safe.config2 = attr.config2;
		safe.config3 = attr.config3;
	}
	return safe;
}

// A name is what the user typed, such as uprobe:PATH:SYMBOL, mem:0xADDRESS or PMU/pinned=PATH/.
static void put_event_name(struct redactor *redactor, const struct event *event, struct buffer *out)
{
	bool has_address = watches_address(redactor->original, &event->attr);
	if (has_address && redactor_removes(redactor, REDACTED_SYMBOL_NAMES)) {
		buffer_printf(out, "event_%u", event->index + 1);
		return;
	}
	for (const char *at = event->name; *at;) {
		size_t size = strcspn(at, ":=,");
		bool is_value = at > event->name;
		bool is_path = at[0] == '/' || at[0] == '.' || at[0] == '~' ||
			       (has_address && is_value && memchr(at, '/', size));
		if (has_address && is_value && isdigit((unsigned char)at[0]))
			buffer_printf(out, "address_%u", event->index + 1);
		else if (is_path)
			buffer_put_span(out, alias_of_path(&redactor->aliases, span_of(at, size)));
		else
			buffer_put(out, at, size);
		at += size;
		if (*at)
			buffer_put_byte(out, *at++);
	}
}

static struct pdata_error *add_events(struct redactor *redactor, const struct tracing_data *formats)
{
	AUTO(buffer_deinit) struct buffer name = {0};
	TRY(vector_resize(&redactor->payload_plans, redactor->original->events.count));
	vector_for_each(each, &redactor->original->events) {
		const struct event *event = *each;
		const struct format_file *file = format_of(formats, event);
		bool is_hidden = file && hides_format(redactor, file);
		if (file && !is_hidden)
			TRY(error_forgive(
				payload_plan_create(file, formats->order,
						    &redactor->payload_plans.items[event->index])));
		name.size = 0;
		if (is_hidden)
			buffer_printf(&name, "probe:event_%u", event->index + 1);
		else
			put_event_name(redactor, event, &name);
		struct attr attr = safe_attr(redactor->original, chain_attr(event));
		TRY(recording_add_event(redactor->output, &attr, event->ids, buffer_string(&name)));
	}
	return buffer_check(&name);
}

static struct pdata_error *copy_feature(struct redactor *redactor, unsigned bit)
{
	union any_value value;
	if (!feature_decode(redactor->original, bit, &value))
		return NULL;
	AUTO(arena_deinit) struct arena arena = {0};
	struct scope scope = feature_scope(redactor->original);
	TRY(scrub_padding(feature_layout(redactor->original, bit), &scope, &value, &arena));
	return feature_encode(redactor->output, bit, &value);
}

static bool some_event_has_format(const struct recording *recording, const struct format_file *file)
{
	vector_for_each(event, &recording->events) {
		if (is_format_of(file, *event))
			return true;
	}
	return false;
}

// Not the symbols, the printk strings or the names of processes that perf adds to them.
static struct pdata_error *copy_tracepoint_formats(struct redactor *redactor,
						   const struct tracing_data *all)
{
	if (!redactor->original->features[FEATURE_TRACING_DATA].present)
		return NULL;
	AUTO(tracing_data_deinit)
	struct tracing_data kept = {
		.order = all->order,
		.long_size = all->long_size,
		.page_size = all->page_size,
	};
	vector_for_each(file, &all->files) {
		if (some_event_has_format(redactor->original, file) &&
		    !hides_format(redactor, file))
			TRY(vector_append(&kept.files, *file));
	}

	AUTO(buffer_deinit) struct buffer bytes = {0};
	TRY(tracing_data_encode(&kept, &bytes));
	return recording_set_feature(redactor->output, FEATURE_TRACING_DATA, buffer_span(&bytes));
}

struct pdata_error *redact_build_ids(struct redactor *redactor, const struct recording *embedded)
{
	struct build_ids_feature feature;
	if (redactor_removes(redactor, REDACTED_SYMBOL_NAMES) ||
	    !feature_decode(embedded, FEATURE_BUILD_ID, &feature))
		return NULL;
	AUTO(buffer_deinit) struct buffer entries = {.order = redactor->output->order};
	struct list_items items = list_items(&feature.objects, build_id_entry_layout, NULL);
	for (struct build_id_entry entry; list_next(&items, &entry);) {
		build_id_entry_put(&entries, entry.misc & MISC_MODE_MASK, build_id_entry_id(&entry),
				   alias_of_path(&redactor->aliases, entry.filename));
	}
	TRY(buffer_check(&entries));
	return recording_set_feature(redactor->output, FEATURE_BUILD_ID, buffer_span(&entries));
}

struct pdata_error *redact_events_and_features(struct redactor *redactor)
{
	const struct feature *tracing = &redactor->original->features[FEATURE_TRACING_DATA];
	AUTO(tracing_data_deinit) struct tracing_data formats = {0};
	TRY(error_forgive(tracing_data_decode(buffer_span(&tracing->bytes), &formats)));
	TRY(add_events(redactor, &formats));
	for (size_t i = 0; i < ARRAY_SIZE(safe_features); i++)
		TRY(copy_feature(redactor, safe_features[i]));
	// perf on a host of the other byte order reads no feature unless this one is there.
	TRY(feature_set_text(redactor->output, FEATURE_HOSTNAME,
			     span_of_string(REDACTED_HOST_NAME)));
	TRY(copy_tracepoint_formats(redactor, &formats));
	TRY(feature_describe_events(redactor->output));
	return recording_apply_features(redactor->output);
}
