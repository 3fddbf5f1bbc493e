// A report as JSON; see docs/reporting.md.
#include "tools/output/console.h"
#include "tools/report/render.h"

static void write_source(struct json *json, const struct named_frame *frame, bool with_line)
{
	json_string(json, "file", frame->file);
	if (with_line && frame->file)
		json_unsigned(json, "line", frame->line);
}

static void write_keys(struct json *json, const struct report *report, const struct entry *entry)
{
	const struct sort_keys *keys = &report->entries.grouping->keys;
	const struct named_thread *thread = &report->profile->threads.items[entry->thread];
	const struct named_frame *frame = &report->profile->frames.items[entry->frame];
	const struct named_function *function = named_frame_function(report->profile, entry->frame);
	if (sort_keys_have(keys, KEY_COMM))
		json_string(json, "comm", thread->comm);
	if (sort_keys_have(keys, KEY_PID))
		json_signed(json, "pid", thread->pid);
	if (sort_keys_have(keys, KEY_TID))
		json_signed(json, "tid", thread->tid);
	if (sort_keys_have(keys, KEY_CPU) && entry->cpu >= 0)
		json_signed(json, "cpu", entry->cpu);
	if (sort_keys_have(keys, KEY_DSO))
		json_string(json, "dso", function->dso);
	if (sort_keys_have(keys, KEY_SYMBOL)) {
		json_string(json, "symbol", function->name);
		if (is_only_inlined(function))
			json_bool(json, "inlined", true);
	}
	if (sort_keys_have(keys, KEY_SRCLINE) || sort_keys_have(keys, KEY_SRCFILE))
		write_source(json, frame, sort_keys_have(keys, KEY_SRCLINE));
}

static void write_weight(struct json *json, struct weight weight)
{
	json_unsigned(json, "samples", weight.samples);
	json_unsigned(json, "period", weight.period);
}

// A flat list, since a deep stack would nest further than many parsers go.
static void write_graph(struct json *json, const struct report *report)
{
	const struct call_trees *trees = &report->trees;
	json_open_array(json, "graph");
	for (size_t i = 1; i < trees->nodes.count; i++) {
		const struct call_node *node = &trees->nodes.items[i];
		const struct named_frame *frame = &report->profile->frames.items[node->frame];
		const struct named_function *function =
			named_frame_function(report->profile, node->frame);
		json_open_object(json, NULL);
		if (node->parent)
			json_unsigned(json, "parent", node->parent - 1);
		json_string(json, "dso", function->dso);
		json_string(json, "symbol", function->name);
		if (frame->inlined)
			json_bool(json, "inlined", true);
		if (trees->settings->label == LABEL_ADDRESS)
			json_address(json, "address", frame->address);
		if (trees->settings->label == LABEL_SRCLINE)
			write_source(json, frame, true);
		write_weight(json, node->total);
		json_close_object(json);
	}
	json_close_array(json);
}

static struct pdata_error *write_row(struct json *json, struct report *report, uint32_t index)
{
	const struct entry *entry = &report->entries.list.items[index];
	json_open_object(json, NULL);
	write_keys(json, report, entry);
	write_weight(json, entry->self);
	if (report->with_children) {
		json_open_object(json, "children");
		write_weight(json, entry->total);
		json_close_object(json);
	}
	if (report->with_graphs) {
		TRY(call_trees_grow(&report->trees, index));
		write_graph(json, report);
	}
	json_close_object(json);
	return console_spill();
}

struct pdata_error *report_write_json(struct report *report, struct json *json)
{
	json_open_object(json, NULL);
	json_string(json, "name", report->event->name);
	write_weight(json, (struct weight){report->event->samples, report->event->period});
	json_open_array(json, "rows");
	for (size_t rank = 0; rank < report->shown; rank++)
		TRY(write_row(json, report, report->entries.ranking.items[rank]));
	json_close_array(json);
	json_close_object(json);
	return NULL;
}
