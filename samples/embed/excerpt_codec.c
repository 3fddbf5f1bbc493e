// Between an excerpt and the bytes of its OBJECT section.
#include "samples/embed/excerpt.h"

#include "samples/embed/code_split.h"

// With less code than this, splitting has nothing to gain.
#define SPLIT_CODE_SIZE KIB(64)

static const struct {
	layout_fn *item;
	size_t member;
} lists[PLACE_LISTS] = {
	[PLACES_SYMBOLS] = {object_function_layout, offsetof(struct object_section, symbols)},
	[PLACES_DATA_NAMES] = {object_name_layout, offsetof(struct object_section, data_names)},
	[PLACES_CODE] = {object_bytes_layout, offsetof(struct object_section, code)},
	[PLACES_MASKS] = {object_name_layout, offsetof(struct object_section, masks)},
	[PLACES_UNWIND_ROWS] = {object_bytes_layout, offsetof(struct object_section, unwind_rows)},
	[PLACES_LINES] = {object_line_layout, offsetof(struct object_section, lines)},
};

static struct list *list_in(struct object_section *section, enum place_list list)
{
	return (struct list *)((char *)section + lists[list].member);
}

static bool has_names(enum place_list list)
{
	return list == PLACES_SYMBOLS || list == PLACES_DATA_NAMES || list == PLACES_MASKS;
}

// An item of any list of places. All start alike, and an object_name is the start of a function.
union item {
	struct object_function named;
	struct object_bytes bytes;
	struct object_line line;
};

struct decoder {
	struct excerpt *excerpt;
	VECTOR(const char *) strings; // The first is NULL, which stands for none.
};

static void decoder_deinit(struct decoder *decoder)
{
	vector_deinit(&decoder->strings);
}

static struct pdata_error *malformed(const char *what)
{
	return error_new(ERROR_FORMAT, "an OBJECT section %s", what);
}

static struct pdata_error *check_count(const struct list *list, unsigned limit, const char *what)
{
	if (list->count <= limit)
		return NULL;
	return error_new(ERROR_LIMIT, "an OBJECT section is past the limit of %u %s", limit, what);
}

static struct pdata_error *decode_text(struct decoder *decoder, struct span text, const char **ret)
{
	*ret = arena_copy(&decoder->excerpt->arena, text);
	return *ret ? NULL : error_no_memory();
}

static struct pdata_error *look_up(const struct decoder *decoder, uint64_t number, const char **ret)
{
	if (number >= decoder->strings.count)
		return malformed("refers to a string that it lacks");
	*ret = decoder->strings.items[number];
	return NULL;
}

static struct pdata_error *decode_strings(struct decoder *decoder, const struct list *list)
{
	TRY(vector_append(&decoder->strings, NULL));
	struct list_items items = list_items(list, object_string_layout, NULL);
	for (struct object_string item; list_next(&items, &item);) {
		const char *text;
		TRY(decode_text(decoder, item.value, &text));
		TRY(vector_append(&decoder->strings, text));
	}
	return NULL;
}

static struct pdata_error *decode_frames(struct decoder *decoder, const struct list *list,
					 struct place *place)
{
	if (!list->count)
		return malformed("has a line with no frames");
	TRY(check_count(list, LIMIT_INLINE_FRAMES, "inlined calls"));
	struct source_frame *frames =
		arena_array(&decoder->excerpt->arena, list->count, sizeof(*frames));
	if (!frames)
		return error_no_memory();
	place->frames = frames;
	place->depth = list->count;

	struct list_items items = list_items(list, object_frame_layout, NULL);
	for (struct object_frame item; list_next(&items, &item); frames++) {
		TRY(look_up(decoder, item.function, &frames->function));
		TRY(look_up(decoder, item.file, &frames->file));
		frames->line = item.line;
		frames->column = item.column;
	}
	return NULL;
}

static struct pdata_error *decode_places(struct decoder *decoder, enum place_list list,
					 const struct list *stored)
{
	uint64_t address = 0;
	struct list_items items = list_items(stored, lists[list].item, NULL);
	for (union item item; list_next(&items, &item);) {
		struct place place = {.size = item.named.size};
		if (__builtin_add_overflow(address, item.named.advance, &address) ||
		    !range_fits(address, place.size, UINT64_MAX))
			return malformed("runs past the last address");
		place.address = address;

		if (has_names(list))
			TRY(decode_text(decoder, item.named.name, &place.name));
		else if (list == PLACES_LINES)
			TRY(decode_frames(decoder, &item.line.frames, &place));
		else
			place.bytes = item.bytes.bytes;
		if (list == PLACES_SYMBOLS)
			place.thumb = item.named.flags & FUNCTION_THUMB;
		if (list == PLACES_CODE && place.bytes.size != place.size)
			return malformed("has code of another size than it claims");
		TRY(vector_append(&decoder->excerpt->places[list], place));
	}
	return NULL;
}

static struct pdata_error *decode_source_lines(struct decoder *decoder, const struct list *list)
{
	struct list_items items = list_items(list, object_source_line_layout, NULL);
	for (struct object_source_line item; list_next(&items, &item);) {
		struct source_line line = {.line = item.line};
		TRY(look_up(decoder, item.file, &line.file));
		if (!line.file)
			return malformed("has a source line of no file");
		TRY(decode_text(decoder, item.text, &line.text));
		TRY(vector_append(&decoder->excerpt->source_lines, line));
	}
	return NULL;
}

static struct pdata_error *decode_shortfalls(struct decoder *decoder, const struct list *list)
{
	struct list_items items = list_items(list, object_shortfall_layout, NULL);
	for (struct object_shortfall item; list_next(&items, &item);) {
		if (item.need >= NEEDS_EXPLAINED)
			continue;
		struct shortfall *shortfall = &decoder->excerpt->shortfalls[item.need];
		TRY(decode_text(decoder, item.cause, &shortfall->cause));
		if (item.remedy.size)
			TRY(decode_text(decoder, item.remedy, &shortfall->remedy));
	}
	return NULL;
}

static struct pdata_error *unfilter_code(struct excerpt *excerpt)
{
	excerpt->heading.flags &= ~OBJECT_CODE_FILTERED;
	vector_for_each(code, &excerpt->places[PLACES_CODE]) {
		uint8_t *plain = arena_copy(&excerpt->arena, code->bytes);
		if (!plain)
			return error_no_memory();
		code_unfilter(plain, code->size, code->address);
		code->bytes.data = plain;
	}
	return NULL;
}

static struct pdata_error *decode_split_code(struct excerpt *excerpt,
					     const struct object_section *section)
{
	struct cursor streams[SPLIT_STREAMS] = {
		[SPLIT_REST] = cursor_over(section->split_rest, ORDER_LITTLE),
		[SPLIT_CHOICES] = cursor_over(section->split_choices, ORDER_LITTLE),
		[SPLIT_NEAR] = cursor_over(section->split_near, ORDER_LITTLE),
		[SPLIT_FAR] = cursor_over(section->split_far, ORDER_LITTLE),
	};
	uint64_t address = 0;
	struct list_items items = list_items(&section->split_code, object_extent_layout, NULL);
	for (struct object_extent item; list_next(&items, &item);) {
		if (__builtin_add_overflow(address, item.advance, &address) ||
		    !range_fits(address, item.size, UINT64_MAX))
			return malformed("runs past the last address");
		// At least a fifth of the bytes are in that stream.
		if (item.size / 5 > cursor_left(&streams[SPLIT_REST]))
			return malformed("has code of another size than it claims");
		uint8_t *code = arena_array(&excerpt->arena, item.size, 1);
		if (!code)
			return error_no_memory();
		if (!code_join(streams, address, code, item.size))
			return malformed("has code of another size than it claims");
		TRY(vector_append(
			&excerpt->places[PLACES_CODE],
			(struct place){address, item.size, .bytes = span_of(code, item.size)}));
	}
	return NULL;
}

struct pdata_error *excerpt_decode(struct excerpt *excerpt, struct span bytes)
{
	struct object_section section;
	struct cursor c = cursor_over(bytes, ORDER_LITTLE);
	if (!object_heading_decode(bytes, &excerpt->heading) ||
	    !layout_decode(object_section_layout, NULL, &c, &section))
		return malformed("is cut short");

	TRY(check_count(&section.segments, LIMIT_SEGMENTS, "segments"));
	struct list_items items = list_items(&section.segments, object_segment_layout, NULL);
	for (struct object_segment item; list_next(&items, &item);) {
		TRY(vector_append(&excerpt->segments,
				  (struct segment){item.offset, item.address, item.size}));
	}

	AUTO(decoder_deinit) struct decoder decoder = {.excerpt = excerpt};
	TRY(decode_strings(&decoder, &section.strings));
	for (int list = 0; list < PLACE_LISTS; list++)
		TRY(decode_places(&decoder, list, list_in(&section, list)));
	TRY(decode_split_code(excerpt, &section));
	TRY(decode_source_lines(&decoder, &section.source_lines));
	TRY(decode_shortfalls(&decoder, &section.shortfalls));
	excerpt_tidy(excerpt);
	return excerpt->heading.flags & OBJECT_CODE_FILTERED ? unfilter_code(excerpt) : NULL;
}

struct encoder {
	struct interner strings;
	struct buffer frames; // Of the line at hand.
	struct buffer heading, segments, places[PLACE_LISTS], source_lines, string_list, shortfalls;
	struct buffer streams[SPLIT_STREAMS];
};

static void encoder_deinit(struct encoder *encoder)
{
	interner_deinit(&encoder->strings);
	buffer_deinit(&encoder->frames);
	buffer_deinit(&encoder->heading);
	buffer_deinit(&encoder->segments);
	for (int list = 0; list < PLACE_LISTS; list++)
		buffer_deinit(&encoder->places[list]);
	buffer_deinit(&encoder->source_lines);
	buffer_deinit(&encoder->string_list);
	buffer_deinit(&encoder->shortfalls);
	for (int stream = 0; stream < SPLIT_STREAMS; stream++)
		buffer_deinit(&encoder->streams[stream]);
}

static struct pdata_error *number_string(struct encoder *encoder, const char *text, uint64_t *ret)
{
	*ret = 0;
	if (!text)
		return NULL;
	uint32_t id;
	TRY(interner_add(&encoder->strings, span_of_string(text), &id));
	*ret = id + 1;
	return NULL;
}

static struct pdata_error *finish_list(const struct buffer *items, size_t count, struct list *ret)
{
	*ret = list_of_buffer(items, count);
	return buffer_check(items);
}

static struct pdata_error *encode_frames(struct encoder *encoder, const struct place *place,
					 struct list *ret)
{
	size_t depth = MIN(place->depth, LIMIT_INLINE_FRAMES);
	encoder->frames.size = 0;
	for (const struct source_frame *frame = place->frames; frame < place->frames + depth;
	     frame++) {
		struct object_frame item = {.line = frame->line, .column = frame->column};
		TRY(number_string(encoder, frame->function, &item.function));
		TRY(number_string(encoder, frame->file, &item.file));
		layout_encode(object_frame_layout, NULL, &item, &encoder->frames);
	}
	return finish_list(&encoder->frames, depth, ret);
}

static struct pdata_error *encode_places(struct encoder *encoder, enum place_list list,
					 const place_vector *places, struct list *ret)
{
	struct buffer *out = &encoder->places[list];
	uint64_t address = 0;
	vector_for_each(place, places) {
		uint64_t size = MIN(place->size, UINT64_MAX - place->address);
		union item item = {.named = {.advance = place->address - address, .size = size}};
		address = place->address;

		if (has_names(list))
			item.named.name = span_of_string(place->name);
		else if (list == PLACES_LINES)
			TRY(encode_frames(encoder, place, &item.line.frames));
		else
			item.bytes.bytes = place->bytes;
		if (list == PLACES_SYMBOLS && place->thumb)
			item.named.flags = FUNCTION_THUMB;
		layout_encode(lists[list].item, NULL, &item, out);
	}
	return finish_list(out, places->count, ret);
}

static struct pdata_error *encode_segments(struct encoder *encoder, const struct excerpt *excerpt,
					   struct list *ret)
{
	vector_for_each(segment, &excerpt->segments) {
		struct object_segment item = {0, segment->offset, segment->address, segment->size};
		layout_encode(object_segment_layout, NULL, &item, &encoder->segments);
	}
	return finish_list(&encoder->segments, excerpt->segments.count, ret);
}

static struct pdata_error *encode_source_lines(struct encoder *encoder,
					       const struct excerpt *excerpt, struct list *ret)
{
	vector_for_each(line, &excerpt->source_lines) {
		struct object_source_line item = {.line = line->line,
						  .text = span_of_string(line->text)};
		TRY(number_string(encoder, line->file, &item.file));
		layout_encode(object_source_line_layout, NULL, &item, &encoder->source_lines);
	}
	return finish_list(&encoder->source_lines, excerpt->source_lines.count, ret);
}

static struct pdata_error *encode_strings(struct encoder *encoder, struct list *ret)
{
	vector_for_each(text, &encoder->strings.keys) {
		struct object_string item = {.value = *text};
		layout_encode(object_string_layout, NULL, &item, &encoder->string_list);
	}
	return finish_list(&encoder->string_list, encoder->strings.keys.count, ret);
}

static struct pdata_error *encode_shortfalls(struct encoder *encoder, const struct excerpt *excerpt,
					     struct list *ret)
{
	size_t count = 0;
	for (int need = 0; need < NEEDS_EXPLAINED; need++) {
		const struct shortfall *shortfall = &excerpt->shortfalls[need];
		if (!shortfall->cause)
			continue;
		struct object_shortfall item = {0, need, span_of_string(shortfall->cause),
						span_of_string(shortfall->remedy)};
		layout_encode(object_shortfall_layout, NULL, &item, &encoder->shortfalls);
		count++;
	}
	return finish_list(&encoder->shortfalls, count, ret);
}

static struct pdata_error *encode_split_code(struct encoder *encoder, const place_vector *places,
					     struct object_section *section)
{
	struct buffer *out = &encoder->places[PLACES_CODE], *streams = encoder->streams;
	uint64_t address = 0;
	vector_for_each(place, places) {
		struct span code =
			span_slice(place->bytes, 0, MIN(place->size, UINT64_MAX - place->address));
		layout_encode(object_extent_layout, NULL,
			      &(struct object_extent){.advance = place->address - address,
						      .size = code.size},
			      out);
		address = place->address;
		code_split(code, address, streams);
	}
	for (int stream = 0; stream < SPLIT_STREAMS; stream++)
		TRY(buffer_check(&streams[stream]));
	section->split_rest = buffer_span(&streams[SPLIT_REST]);
	section->split_choices = buffer_span(&streams[SPLIT_CHOICES]);
	section->split_near = buffer_span(&streams[SPLIT_NEAR]);
	section->split_far = buffer_span(&streams[SPLIT_FAR]);
	return finish_list(out, places->count, &section->split_code);
}

static bool gains_by_splitting(const struct excerpt *excerpt)
{
	uint64_t size = 0;
	vector_for_each(code, &excerpt->places[PLACES_CODE])
		size += code->size;
	return arch_from_elf(excerpt->heading.elf_machine) == ARCH_X86_64 &&
	       size >= SPLIT_CODE_SIZE;
}

struct pdata_error *excerpt_encode(const struct excerpt *excerpt, struct buffer *out)
{
	AUTO(encoder_deinit) struct encoder encoder = {0};
	struct object_section section = {0};

	layout_encode(object_heading_layout, NULL, &excerpt->heading, &encoder.heading);
	TRY(finish_list(&encoder.heading, 1, &section.heading));
	TRY(encode_segments(&encoder, excerpt, &section.segments));
	for (int list = 0; list < PLACE_LISTS; list++) {
		const place_vector *places = &excerpt->places[list];
		if (list == PLACES_CODE && gains_by_splitting(excerpt))
			TRY(encode_split_code(&encoder, places, &section));
		else
			TRY(encode_places(&encoder, list, places, list_in(&section, list)));
	}
	TRY(encode_source_lines(&encoder, excerpt, &section.source_lines));
	TRY(encode_strings(&encoder, &section.strings));
	TRY(encode_shortfalls(&encoder, excerpt, &section.shortfalls));

	layout_encode(object_section_layout, NULL, &section, out);
	return buffer_check(out);
}
