#include "tools/script/columns.h"

#include "format/text/text.h"
#include "format/text/words.h"

#define USUAL_CSV "comm,pid,tid,cpu,time,event,period,ip,symbol,dso"

enum {
	ALL_CLASSES = (1 << CLASS_COUNT) - 1,
};

static struct pdata_error *add_column(struct script_columns *columns, struct span name,
				      unsigned classes)
{
	struct script_column column = {.classes = classes};
	struct pdata_error *error = field_set_add(columns->fields, name, &column.field);
	if (error && error->remedy && columns->format != SCRIPT_CSV && !field_find(name, NULL)) {
		AUTO_FREE char *remedy = HAND_OVER(error->remedy);
		return error_remedy(error, "%s perf's fields are" SCRIPT_FIELD_NAMES ".", remedy);
	}
	TRY(error);
	vector_for_each(known, &columns->list)
		if (known->field == column.field)
			return NULL;
	return vector_append(&columns->list, column);
}

static bool is_removed(const struct field_choice *choice, struct span name)
{
	vector_for_each(word, &choice->words)
		if (span_equal(word->name, name) ||
		    (span_is(name, "symbol") && word->bit == PRINT_SYM))
			return !word->classes;
	return false;
}

// Whether the JSON has it anyway, under a name that is none of perf's.
static bool is_usual_member(const struct field_choice *choice, struct span name)
{
	__auto_type chosen = &choice->by_class[CLASS_OTHER];
	if (span_is(name, "symbol"))
		return chosen->added & PRINT_SYM ||
		       (!chosen->replaces_defaults && !(chosen->removed & PRINT_SYM));
	return span_is(name, "path") && !chosen->replaces_defaults &&
	       !(chosen->removed & PRINT_DSO);
}

struct pdata_error *script_columns_init(struct script_columns *columns,
					const struct field_choice *choice,
					enum script_format format, struct replay *replay)
{
	columns->format = format;
	TRY(field_set_create(replay, &columns->fields));
	if (format == SCRIPT_CSV && !choice->by_class[CLASS_OTHER].replaces_defaults) {
		uint64_t sampled = 0;
		vector_for_each(event, &replay_recording(replay)->events)
			sampled |= (*event)->attr.sample_type;
		for_each_word(name, USUAL_CSV)
			if (!is_removed(choice, name) &&
			    (sampled & SAMPLE_TIME || !span_is(name, "time")))
				TRY(add_column(columns, name, ALL_CLASSES));
	}
	// JSON has these under other names too, and a member is always named as it was typed.
	uint64_t taken = format == SCRIPT_CSV ? UINT64_MAX
			 : format == SCRIPT_JSON
				 ? PRINT_OTHERS | PRINT_SYM | PRINT_SYMOFF | PRINT_SRCLINE
				 : PRINT_OTHERS;
	vector_for_each(word, &choice->words) {
		if (!word->classes && word->bit == PRINT_OTHERS) // It must at least be a field.
			TRY(field_set_add(columns->fields, word->name, &(uint32_t){0}));
		if (word->classes && word->bit & taken &&
		    !(format == SCRIPT_JSON && is_usual_member(choice, word->name)))
			TRY(add_column(columns, word->name, word->classes));
	}
	return NULL;
}

void script_columns_deinit(struct script_columns *columns)
{
	field_set_guard(&columns->fields);
	vector_deinit(&columns->list);
}

void script_columns_put_titles(const struct script_columns *columns, struct buffer *out)
{
	vector_for_each(column, &columns->list) {
		buffer_put_string(out, column > columns->list.items ? "," : "");
		cell_csv(out, cell_string(field_set_get(columns->fields, column->field)->name));
	}
	buffer_put_string(out, "\r\n");
}

static void put_pair(struct buffer *out, const char *name, struct cell cell)
{
	text_safe_string(out, name);
	buffer_put_byte(out, '=');
	if (cell.type == CELL_TEXT)
		text_safe(out, cell_span(cell));
	else
		cell_print(out,
			   cell.type == CELL_DURATION ? cell_number(CELL_WIDE, cell.number) : cell);
	buffer_put_byte(out, ' ');
}

void script_columns_put(const struct script_columns *columns, unsigned worker,
			const struct replayed_sample *sample, struct buffer *out, struct json *json)
{
	vector_for_each(column, &columns->list) {
		const char *name = field_set_get(columns->fields, column->field)->name;
		struct cell cell = {CELL_ABSENT};
		if (column->classes & BIT(class_of(sample->event)))
			cell = field_set_read(columns->fields, worker, column->field, sample);
		if (columns->format == SCRIPT_CSV) {
			buffer_put_string(out, column > columns->list.items ? "," : "");
			cell_csv(out, cell);
		} else if (cell.type && json) {
			json_key(json, span_of_string(name));
			cell_json(json, NULL, cell);
		} else if (cell.type) {
			put_pair(out, name, cell);
		}
	}
	buffer_put_string(out, columns->format == SCRIPT_CSV ? "\r\n" : "");
}
