#include "tools/script/places.h"

#include "format/text/json.h"
#include "format/text/text.h"

// Past this the texts are dropped and made again as they come, so that memory stays flat.
#define MOST_TEXT MIB(16)

// All that is known of a place.
struct place {
	struct object *object;
	const struct symbol *symbol;
	uint64_t offset, address; // As they are to be shown.
	const struct source_frame *sources;
	size_t depth;
	bool has_name, full_paths;
};

void place_texts_deinit(struct place_texts *texts)
{
	for (size_t form = 0; form < PLACE_FORMS; form++)
		table_deinit(&texts->known[form]);
	buffer_deinit(&texts->text);
}

static struct place look_up(const struct frame *frame, unsigned form)
{
	struct location location = frame_location(frame);
	bool shows_call = frame->is_return && form & PLACE_UNWOUND && !(form & PLACE_JSON);
	struct place place = {frame->object, .offset = frame->offset - shows_call};
	uint64_t address;
	if (!(form & (PLACE_SYMBOL | PLACE_SOURCE)) || !location_address(&location, &address)) {
		place.address = place.offset;
		return place;
	}
	place.symbol = location_symbol(&location);
	place.has_name = place.symbol && !symbol_is_unnamed(place.symbol);
	if (!place.has_name && !(form & PLACE_JSON)) // Readers of perf's text expect [unknown].
		place.symbol = NULL;
	place.address = address + (frame->is_return && !shows_call);
	if (place.symbol)
		place.address = MAX(place.address, place.symbol->address);
	if (form & PLACE_SOURCE || (form & PLACE_INLINES && place.symbol))
		place.depth = object_frames(place.object, address, &place.sources);
	return place;
}

// How many of the source frames are shown as inlined calls.
static size_t inlined_count(const struct place *place, unsigned form)
{
	return form & PLACE_INLINES && place->depth && place->symbol ? place->depth - 1 : 0;
}

static const char *function_name(const struct place *place, size_t level, bool is_inlined)
{
	if (!is_inlined)
		return place->symbol ? symbol_display_name(place->object, place->symbol) : NULL;
	const char *name = place->sources[level].function;
	return name ? object_display_name(place->object, name) : NULL;
}

static const struct source_frame *source_at(const struct place *place, size_t level)
{
	return level < place->depth && place->sources[level].file ? &place->sources[level] : NULL;
}

static void write_source(struct buffer *out, const struct place *place, size_t level)
{
	const struct source_frame *source = source_at(place, level);
	buffer_put_string(out, "\n  ");
	if (source) {
		text_safe_string(out, place->full_paths ? source->file : basename(source->file));
		buffer_put_byte(out, ':');
		text_unsigned(out, source->line);
	} else {
		text_safe_string(out, place->object->name);
		buffer_put_byte(out, '[');
		text_hex(out, place->address);
		buffer_put_byte(out, ']');
	}
}

static void write_level(struct buffer *out, const struct place *place, unsigned form, size_t level)
{
	bool is_inlined = level < inlined_count(place, form);
	if (form & PLACE_FRAME) {
		buffer_put_byte(out, '\t');
		text_hex_padded(out, place->offset, 16, ' ');
	}
	if (form & PLACE_SYMBOL) {
		buffer_put_byte(out, ' ');
		text_safe_string(out, function_name(place, level, is_inlined) ?: "[unknown]");
		if (form & PLACE_OFFSET && place->symbol) {
			buffer_put_byte(out, '+');
			text_address(out, place->address - place->symbol->address);
		}
	}
	if (form & PLACE_DSO && !is_inlined) {
		buffer_put_string(out, " (");
		text_safe_string(out, place->object ? place->object->path : "[unknown]");
		buffer_put_byte(out, ')');
	}
	if (form & PLACE_SOURCE && place->object)
		write_source(out, place, level);
	if (is_inlined)
		buffer_put_string(out, " (inlined)");
	if (form & PLACE_FRAME)
		buffer_put_byte(out, '\n');
}

static void write_source_json(struct json *json, const struct source_frame *source)
{
	if (!source)
		return;
	json_string(json, "file", source->file);
	json_unsigned(json, "line", source->line);
}

static void write_json(struct buffer *out, const struct place *place, unsigned form)
{
	struct json json = {out, .needs_comma = true};
	size_t inlined = inlined_count(place, form);
	json_string(&json, "symbol", function_name(place, inlined, false));
	if (place->symbol)
		json_unsigned(&json, "offset", place->address - place->symbol->address);
	json_string(&json, "dso", place->object ? place->object->name : NULL);
	json_string(&json, "path", place->object ? place->object->path : NULL);
	write_source_json(&json, source_at(place, inlined));
	if (!inlined)
		return;
	json_open_array(&json, "inlined");
	for (size_t level = 0; level < inlined; level++) {
		json_open_object(&json, NULL);
		json_string(&json, "symbol", function_name(place, level, true));
		write_source_json(&json, source_at(place, level));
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
	struct place place = look_up(frame, form);
	place.full_paths = texts->full_paths;
	if (form & PLACE_JSON)
		write_json(out, &place, form);
	else
		for (size_t level = 0; level <= inlined_count(&place, form); level++)
			write_level(out, &place, form, level);

	// Addresses in no object are mostly the debris of a broken stack, and seldom come again.
	bool has_name = place.has_name || !(form & PLACE_SYMBOL);
	uint64_t word = location_word(frame_location(frame));
	if (frame->object && word && out->size > start)
		remember(texts, form, word, span_of(out->data + start, out->size - start),
			 has_name);
	return has_name;
}
