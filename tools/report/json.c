// A report as JSON; see docs/reporting.md.
#include "tools/output/console.h"
#include "tools/report/render.h"

static void write_source(struct json *json, const struct named_frame *frame, bool with_line)
{
	json_string(json, "file", frame->file);
	if (with_line && frame->file)
		json_unsigned(json, "line", frame->line);
}

// Besides its member, a key may have others that scripts count on.
static void write_key(struct json *json, struct groups *groups, const struct group *group,
		      const struct group_column *column)
{
	const char *field = column->field.bound.field->name ?: "";
	struct cell cell = groups_cell(groups, group, column);
	table_write_member(json, groups, group, column);
	if (strcmp(field, "symbol") == 0 && strcmp(column->spec.name, "sym") == 0)
		cell_json(json, field, cell);
	if (cell.marks & CELL_INLINED && strcmp(column->spec.name, "inlined") != 0)
		json_bool(json, "inlined", true);
	bool is_line = strcmp(field, "srcline") == 0;
	if (is_line || (strcmp(field, "srcfile") == 0 && !groups_key(groups, "srcline")))
		write_source(json, &groups->result->frames.items[group->frame], is_line);
}

static void write_weight(struct json *json, struct tally weight)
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
		const struct named_frame *frame = &report->result->frames.items[node->frame];
		const struct named_function *function =
			named_frame_function(report->result, node->frame);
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

// Leaves the object open.
static struct pdata_error *open_row(struct json *json, struct report *report, struct groups *groups,
				    uint32_t index)
{
	const struct group *group = &groups->list.items[index];
	json_open_object(json, NULL);
	vector_for_each(column, &groups->columns)
		if (column->spec.kind == COLUMN_KEY)
			write_key(json, groups, group, column);
	write_weight(json, group->self);
	vector_for_each(column, &groups->columns)
		if (column->spec.kind != COLUMN_KEY && strcmp(column->spec.name, "samples") != 0 &&
		    strcmp(column->spec.name, "period") != 0)
			table_write_member(json, groups, group, column);
	if (groups->has_children) {
		json_open_object(json, "children");
		write_weight(json, group->total);
		json_close_object(json);
	}
	if (report->with_graphs && groups == report->groups) {
		TRY(call_trees_grow(&report->trees, index));
		write_graph(json, report);
	}
	return console_spill();
}

// Each row has those within it as "rows" of its own.
static struct pdata_error *write_nested(struct json *json, struct report *report)
{
	struct groups *levels = report->hierarchy.levels.items;
	size_t open = 0;
	for (size_t i = 0; i <= report->hierarchy.lines.count; i++) {
		const struct hierarchy_line *line = i < report->hierarchy.lines.count
							    ? &report->hierarchy.lines.items[i]
							    : NULL;
		struct groups *level = line ? &levels[line->level] : NULL;
		if (line && !report_shows(report, level, &level->list.items[line->group]))
			continue;
		for (; open > (line ? line->level : 0); open--) {
			json_close_array(json);
			json_close_object(json);
		}
		if (!line)
			break;
		TRY(open_row(json, report, level, line->group));
		if (level == report->groups)
			json_close_object(json);
		else
			json_open_array(json, "rows");
		open += level != report->groups;
	}
	return NULL;
}

struct pdata_error *report_write_json(struct report *report, struct json *json)
{
	struct groups *groups = report->groups;
	json_open_object(json, NULL);
	json_string(json, "name", groups->event->name);
	write_weight(json, groups->total);
	if (groups->joined.count > 1) {
		json_open_array(json, "members");
		vector_for_each(joined, &groups->joined) {
			json_open_object(json, NULL);
			json_string(json, "name", joined->event->name);
			write_weight(json, joined->total);
			json_close_object(json);
		}
		json_close_array(json);
	}
	json_open_array(json, "rows");
	TRY(write_nested(json, report));
	for (size_t rank = 0; groups == &report->flat && rank < report->shown; rank++) {
		TRY(open_row(json, report, groups, groups->ranking.items[rank]));
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
	return NULL;
}
