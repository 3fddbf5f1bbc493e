#include "tools/script/places.h"

#include "format/text/json.h"
#include "format/text/text.h"

// Past this the texts are dropped and made again as they come, so that memory stays flat.
#define MOST_TEXT MIB(16)

// All that is known of a place.
struct shown_code {
	struct code_lookup lookup; // Its address is as it is to be shown.
	uint64_t offset;	   // Likewise.
	bool has_name, full_paths;
};

void place_texts_deinit(struct place_texts *texts)
{
	for (size_t form = 0; form < PLACE_FORMS; form++)
		table_deinit(&texts->known[form]);
	buffer_deinit(&texts->text);
}

static struct shown_code look_up(const struct frame *frame, unsigned form)
{
	struct location location = frame_location(frame);
	bool shows_call = frame->is_return && form & PLACE_UNWOUND && !(form & PLACE_JSON);
	struct shown_code place = {{location, frame->offset}, frame->offset - shows_call};
	struct code_lookup *lookup = &place.lookup;
	if (form & (PLACE_SYMBOL | PLACE_SOURCE | (form & PLACE_JSON ? PLACE_OFFSET : 0)))
		*lookup = code_look_up(&location,
				       NAMING_ADDRESSES | (form & PLACE_SOURCE ? NAMING_LINES : 0) |
					       (form & PLACE_INLINES ? NAMING_INLINES : 0));
	const struct symbol **symbol = &lookup->location.symbol;
	place.has_name = *symbol && !symbol_is_unnamed(*symbol);
	if (!place.has_name && !(form & PLACE_JSON)) { // Readers of perf's text expect [unknown].
		*symbol = NULL;
		lookup->inlined_count = 0;
	}
	lookup->address -= shows_call;
	if (*symbol)
		lookup->address = MAX(lookup->address, (*symbol)->address);
	return place;
}

static void write_source(struct buffer *out, const struct shown_code *place,
			 const struct frame_name *name)
{
	buffer_put_string(out, "\n  ");
	if (name->file) {
		text_safe_string(out, place->full_paths ? name->file : basename(name->file));
		buffer_put_byte(out, ':');
		text_unsigned(out, name->line);
	} else {
		text_safe_string(out, name->dso);
		buffer_put_byte(out, '[');
		text_hex(out, name->address);
		buffer_put_byte(out, ']');
	}
}

static void write_level(struct buffer *out, const struct shown_code *place, unsigned form,
			size_t level)
{
	struct frame_name name = code_name(&place->lookup, level);
	if (form & PLACE_FRAME) {
		buffer_put_byte(out, '\t');
		text_hex_padded(out, place->offset, 16, ' ');
	}
	if (form & PLACE_SYMBOL) {
		buffer_put_byte(out, ' ');
		text_safe_string(out, name.function ?: "[unknown]");
		if (form & PLACE_OFFSET && name.symbol) {
			buffer_put_byte(out, '+');
			text_address(out, name.address - name.symbol->address);
		}
	}
	if (form & PLACE_DSO && !name.inlined) {
		buffer_put_string(out, " (");
		text_safe_string(out, name.path);
		buffer_put_byte(out, ')');
	}
	if (form & PLACE_SOURCE && name.object)
		write_source(out, place, &name);
	if (name.inlined)
		buffer_put_string(out, " (inlined)");
	if (form & PLACE_FRAME)
		buffer_put_byte(out, '\n');
}

static void write_source_json(struct json *json, const struct frame_name *name)
{
	if (!name->file)
		return;
	json_string(json, "file", name->file);
	json_unsigned(json, "line", name->line);
}

static void write_json(struct buffer *out, const struct shown_code *place, unsigned form)
{
	struct json json = {out, .needs_comma = true};
	size_t inlined = place->lookup.inlined_count;
	struct frame_name name = code_name(&place->lookup, inlined);
	if (form & PLACE_SYMBOL)
		json_string(&json, "symbol", name.function);
	if (form & PLACE_OFFSET && name.symbol)
		json_unsigned(&json, "offset", name.address - name.symbol->address);
	if (form & PLACE_DSO)
		json_string(&json, "dso", name.object ? name.dso : NULL);
	if (form & PLACE_PATH)
		json_string(&json, "path", name.object ? name.path : NULL);
	write_source_json(&json, &name);
	if (!inlined)
		return;
	json_open_array(&json, "inlined");
	for (size_t level = 0; level < inlined; level++) {
		name = code_name(&place->lookup, level);
		json_open_object(&json, NULL);
		json_string(&json, "symbol", name.function);
		write_source_json(&json, &name);
		json_close_object(&json);
	}
	json_close_array(&json);
}

static void remember(struct place_texts *texts, unsigned form, uint64_t word, struct span text,
		     bool has_name)
{
	if (texts->text.size > MOST_TEXT)
		place_texts_deinit(texts);
	uint64_t start = texts->text.size;
	buffer_put_span(&texts->text, text);
	struct table_slot *slot = texts->text.failed || text.size > MOST_TEXT
					  ? NULL
					  : table_insert(&texts->known[form], word);
	if (slot)
		slot->value = start << 32 | text.size << 1 | has_name;
}

bool place_texts_print_new(struct place_texts *texts, struct buffer *out, const struct frame *frame,
			   unsigned form)
{
	size_t start = out->size;
	struct shown_code place = look_up(frame, form);
	place.full_paths = texts->full_paths;
	if (form & PLACE_JSON)
		write_json(out, &place, form);
	else
		for (size_t level = 0; level <= place.lookup.inlined_count; level++)
			write_level(out, &place, form, level);

	// Addresses in no object are mostly the debris of a broken stack, and seldom come again.
	bool has_name = place.has_name || !(form & PLACE_SYMBOL);
	uint64_t word = location_word(frame_location(frame));
	if (frame->object && word && out->size > start)
		remember(texts, form, word, span_of(out->data + start, out->size - start),
			 has_name);
	return has_name;
}
