// A function's instructions and source for the page, more tersely than annotate's JSON has them.

#include "format/text/text.h"
#include "samples/export/page.h"

// The distinct source lines of a function, each by the first instruction that has it.
struct lines {
	struct interner keys;
	struct buffer key;
	VECTOR(const struct instruction *) firsts;
};

static void lines_deinit(struct lines *lines)
{
	interner_deinit(&lines->keys);
	buffer_deinit(&lines->key);
	vector_deinit(&lines->firsts);
}

static struct pdata_error *line_of(struct lines *lines, const struct instruction *instruction,
				   int64_t *ret)
{
	*ret = -1;
	if (!instruction_line(instruction))
		return NULL;
	lines->key.size = 0;
	buffer_put_uint(&lines->key, sizeof(uint32_t), instruction->frames->line);
	buffer_put_string(&lines->key, instruction->frames->file);
	TRY(buffer_check(&lines->key));

	uint32_t index;
	TRY(interner_add(&lines->keys, buffer_span(&lines->key), &index));
	*ret = index;
	return index < lines->firsts.count ? NULL : vector_append(&lines->firsts, instruction);
}

static struct pdata_error *put_instructions(struct json *json, const struct annotation *annotation,
					    struct lines *lines)
{
	const struct instruction *first = annotation->instructions.items;
	json_open_array(json, "instructions");
	vector_for_each(instruction, &annotation->instructions) {
		int64_t line;
		TRY(line_of(lines, instruction, &line));
		json_open_array(json, NULL);
		json_unsigned(json, NULL, instruction->offset);
		json_string(json, NULL, instruction->text);
		json_string(json, NULL, instruction->target);
		json_signed(json, NULL, instruction->jumps_to ? instruction->jumps_to - first : -1);
		json_signed(json, NULL, line);
		json_close_array(json);
	}
	json_close_array(json);
	return NULL;
}

static void put_lines(struct json *json, struct object *object, const struct lines *lines)
{
	json_open_array(json, "lines");
	vector_for_each(first, &lines->firsts) {
		const struct source_frame *frame = (*first)->frames;
		json_open_array(json, NULL);
		json_string(json, NULL, frame->file);
		json_unsigned(json, NULL, frame->line);
		json_string(json, NULL, (*first)->source);
		bool is_inlined = (*first)->depth > 1 && frame->function;
		json_string(json, NULL,
			    is_inlined ? object_display_name(object, frame->function) : NULL);
		json_close_array(json);
	}
	json_close_array(json);
}

struct pdata_error *page_add_listing(struct page *page, uint32_t body,
				     const struct annotation *annotation)
{
	AUTO(lines_deinit) struct lines lines = {0};
	struct json json = {.out = &page->listings};
	text_unsigned(json.out, body);
	buffer_put_byte(json.out, ' ');
	json_open_object(&json, NULL);
	json_string(&json, "name", annotation->name);
	json_address(&json, "address", annotation->symbol->address);
	json_unsigned(&json, "size", annotation->symbol->size);
	json_string(&json, "cause", annotation->no_code.cause);
	json_string(&json, "remedy", annotation->no_code.remedy);
	TRY(put_instructions(&json, annotation, &lines));
	put_lines(&json, annotation->object, &lines);
	json_close_object(&json);
	json_end_line(&json);
	return buffer_check(&page->listings);
}
