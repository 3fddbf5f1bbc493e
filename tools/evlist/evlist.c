// pdata evlist: a recording's events, as perf lists them.
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/tracepoints.h"
#include "tools/cli/input.h"
#include "tools/output/console.h"

struct evlist_settings {
	struct input_settings input;
	bool frequency, groups, trace_fields;
};

// Flags go by their own names, and other bits by theirs under the field's.
static void put_bits(const struct field *field, uint64_t value, struct buffer *out)
{
	bool are_flags = field->offset == offsetof(struct attr, flags);
	const char *gap = "";
	if (!are_flags)
		buffer_printf(out, ", %s: ", field->name);
	for (const struct bit_range *bits = field->bits; bits->width; value >>= bits++->width) {
		uint64_t part = value & (BIT(bits->width) - 1);
		if (part && are_flags)
			buffer_printf(out, ", %s: %" PRIu64, bits->name, part);
		else if (part)
			buffer_printf(out, "%s%s", gap, bits->name);
		gap = part ? "|" : gap;
	}
}

static void put_attr(const struct attr *attr, struct buffer *out)
{
	buffer_printf(out, ": type: %" PRIu32, attr->type);
	const struct layout *layout = attr_layout();
	for (const struct field *field = layout->fields + 1;
	     field < layout->fields + layout->field_count; field++) {
		uint64_t value = field_integer(field, attr);
		bool is_period = field->offset == offsetof(struct attr, sample_period);
		if (value && field->bits)
			put_bits(field, value, out);
		else if (value)
			buffer_printf(
				out, field->show == SHOW_HEX ? ", %s: %#" PRIx64 : ", %s: %" PRIu64,
				is_period ? "{ sample_period, sample_freq }" : field->name, value);
	}
}

static void put_trace_fields(const struct tracepoints *tracepoints, const struct event *event,
			     struct buffer *out)
{
	const struct trace_format *format = tracepoints_format(tracepoints, event);
	if (!format) {
		buffer_put_string(out, event->attr.type == ATTR_TYPE_TRACEPOINT
					       ? " (its format is missing)"
					       : " (not a tracepoint)");
		return;
	}
	const char *gap = " trace_fields: ";
	vector_for_each(field, &format->fields) {
		if (field->is_common)
			continue;
		buffer_put_string(out, gap);
		text_safe(out, field->name);
		gap = ",";
	}
	if (*gap != ',')
		buffer_put_string(out, " (no trace field)");
}

static void put_event(const struct evlist_settings *settings, const struct tracepoints *tracepoints,
		      const struct event *event, struct buffer *out)
{
	const struct attr *attr = &event->attr;
	text_safe_string(out, event->name);
	if (console_is_verbose())
		put_attr(attr, out);
	else if (settings->frequency)
		buffer_printf(out, ": sample_%s=%" PRIu64,
			      attr->flags & ATTR_FREQ ? "freq" : "period", attr->sample_period);
	if (settings->trace_fields) {
		buffer_put_byte(out, console_is_verbose() || settings->frequency ? ',' : ':');
		put_trace_fields(tracepoints, event, out);
	}
	buffer_put_byte(out, '\n');
}

// A group's members follow its leader.
static void put_groups(const struct recording *recording, struct buffer *out)
{
	vector_for_each(each, &recording->events) {
		const struct event *event = *each;
		bool leads = event->leader == event->index;
		bool goes_on =
			each != vector_last(&recording->events) && each[1]->leader == event->leader;
		buffer_put_string(out, leads && goes_on ? "{" : "");
		text_safe_string(out, event->name);
		buffer_put_string(out, goes_on ? "," : leads ? "\n" : "}\n");
	}
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct evlist_settings *settings = opaque;
	if (settings->groups &&
	    (settings->frequency || settings->trace_fields || console_is_verbose()))
		return error_new(ERROR_USAGE, "--group cannot be combined with the other options");
	TRY(input_from_operand(&settings->input, invocation));
	AUTO(input_deinit) struct input input = {0};
	TRY(input_open(&input, &settings->input, NULL));
	TRY(reader_complete(input.reader));
	AUTO(tracepoints_guard) struct tracepoints *tracepoints = NULL;
	TRY(tracepoints_create(input.recording, NULL, NULL, &tracepoints));

	if (settings->groups)
		put_groups(input.recording, console_output());
	else
		vector_for_each(event, &input.recording->events)
			put_event(settings, tracepoints, *event, console_output());
	return input_finish(&input, invocation);
}

#define AT(member) offsetof(struct evlist_settings, member)

static const struct option_spec options[] = {
	{"freq", 'F', OPTION_FLAG, AT(frequency), NULL, "Show each event's frequency or period"},
	{"group", 'g', OPTION_FLAG, AT(groups), NULL, "Show which events form groups"},
	{"trace-fields", 0, OPTION_FLAG, AT(trace_fields), NULL, "Show the fields of tracepoints"},
	{0},
};

const struct command evlist_command = {
	.name = "evlist",
	.summary = "List the events of a recording",
	.operands = "[FILE]",
	.description =
		"Prints a line for each event, as perf evlist does. With -v the line has every setting that is not zero. `pdata dump --header --json` has the same as JSON.",
	.groups = (const struct option_group[]){{"Output", options, 0},
						INPUT_GROUP(struct evlist_settings),
						{0}},
	.examples =
		(const struct example[]){{"What was recorded, and how", "pdata evlist -v"}, {0}},
	.settings_size = sizeof(struct evlist_settings),
	.run = run,
};
