#include "samples/rewrite/mend.h"

#include <inttypes.h>

#include "format/sections/redaction.h"
#include "readers/tracing_data.h"
#include "writers/tracing_data.h"

struct formats {
	struct tracing_data data;
	struct table ids;
	struct arena arena; // The text of the stand-ins.
	bool changed;
};

static void formats_deinit(struct formats *formats)
{
	tracing_data_deinit(&formats->data);
	table_deinit(&formats->ids);
	arena_deinit(&formats->arena);
}

// Keep only the formats that are whole, since perf gives up on the file at any other.
static struct pdata_error *salvage(struct formats *formats, const struct recording *recording)
{
	const struct feature *feature = &recording->features[FEATURE_TRACING_DATA];
	struct tracing_data *data = &formats->data;
	struct pdata_error *damage = tracing_data_decode(buffer_span(&feature->bytes), data);
	formats->changed = damage && feature->present;
	TRY(error_forgive(damage));
	if (!data->files.count) {
		uint8_t word_size = arch_word_size(recording_arch(recording)) ?: 8;
		*data = (struct tracing_data){
			.order = recording->order, .long_size = word_size, .page_size = 4096};
	}

	size_t kept = 0;
	vector_for_each(file, &data->files) {
		AUTO(trace_format_deinit) struct trace_format format;
		damage = trace_format_parse(file, data->order, &format);
		formats->changed |= damage != NULL;
		if (!damage) {
			data->files.items[kept++] = *file;
			TRY(table_set(&formats->ids, format.id, 1));
		}
		TRY(error_forgive(damage));
	}
	data->files.count = kept;
	return NULL;
}

static struct pdata_error *add_stand_in(struct formats *formats, const struct event *event,
					struct warnings *warnings)
{
	uint64_t id = event->attr.config;
	const char *full = event->named && strchr(event->name, ':')
				   ? event->name
				   : arena_printf(&formats->arena, "lost:tracepoint_%" PRIu64, id);
	if (!full)
		return error_no_memory();
	struct span system = span_of(full, strcspn(full, ":"));
	const char *name = full + system.size + 1;

	AUTO(buffer_deinit) struct buffer text = {0};
	tracing_format_stand_in(&text, span_of(name, strcspn(name, ":/")), id);
	struct span kept = span_of(arena_copy(&formats->arena, buffer_span(&text)), text.size);
	if (text.failed || !kept.data)
		return error_no_memory();
	formats->changed = true;
	TRY(vector_append(&formats->data.files, (struct format_file){system, kept}));
	TRY(warnings_add(
		warnings,
		"the format of %s is missing, so a stand-in without fields takes its place",
		event->name));
	return table_set(&formats->ids, id, 1);
}

struct pdata_error *mend_tracing_data(struct recording *recording, struct warnings *warnings)
{
	AUTO(formats_deinit) struct formats formats = {0};
	TRY(salvage(&formats, recording));
	vector_for_each(event, &recording->events) {
		const struct attr *attr = &(*event)->attr;
		if (attr->type == ATTR_TYPE_TRACEPOINT && !table_find(&formats.ids, attr->config))
			TRY(add_stand_in(&formats, *event, warnings));
	}
	if (!formats.changed)
		return NULL;
	AUTO(buffer_deinit) struct buffer bytes = {0};
	TRY(tracing_data_encode(&formats.data, &bytes));
	TRY(recording_set_feature(recording, FEATURE_TRACING_DATA, buffer_span(&bytes)));
	return tracing_data_name_events(recording);
}

struct pdata_error *mend_host_name(struct recording *recording)
{
	if (recording->features[FEATURE_HOSTNAME].present)
		return NULL;
	return feature_set_text(recording, FEATURE_HOSTNAME, span_of_string(""));
}

struct pdata_error *mend_bare_tracepoints(struct recording *recording, struct warnings *warnings)
{
	bool changed = false;
	vector_for_each(each, &recording->events) {
		struct attr attr = (*each)->attr;
		if (attr.type != ATTR_TYPE_TRACEPOINT || attr.sample_type & SAMPLE_RAW)
			continue;
		attr.type = ATTR_TYPE_RAW;
		TRY(recording_change_attr(recording, *each, &attr));
		TRY(warnings_add(
			warnings,
			"%s has no payloads, which would crash perf, so it is now a plain event of that name",
			(*each)->name));
		changed = true;
	}
	return changed ? feature_describe_events(recording) : NULL;
}

struct pdata_error *mend_features(struct recording *recording, struct warnings *warnings)
{
	if (redaction_removed(recording))
		TRY(mend_bare_tracepoints(recording, warnings));
	TRY(mend_tracing_data(recording, warnings));
	TRY(mend_host_name(recording));
	vector_for_each(event, &recording->events) {
		const struct attr *attr = &(*event)->attr;
		if (attr->sample_type & SAMPLE_BRANCH_STACK &&
		    !(attr->branch_sample_type & BRANCH_CALL_STACK))
			TRY(recording_set_feature(recording, FEATURE_BRANCH_STACK,
						  span_of(NULL, 0)));
	}
	if (recording->features[FEATURE_EVENT_DESC].present)
		return NULL;
	return feature_describe_events(recording);
}
