#include "tools/script/stacks.h"

#include "format/text/text.h"
#include "tools/script/places.h"

// Past either, all is dropped and made again as it comes, so that memory stays flat.
#define MOST_TEXT MIB(16)
#define MOST_LOCATIONS BIT(19)
#define LONGEST_CALLER_LINES KIB(16)

void stack_printer_deinit(struct stack_printer *printer)
{
	locations_deinit(&printer->locations);
	vector_deinit(&printer->functions);
	buffer_deinit(&printer->function_texts);
	vector_deinit(&printer->indexes);
	vector_deinit(&printer->last.frames);
	buffer_deinit(&printer->lines);
	vector_for_each(callers, &printer->callers) {
		buffer_deinit(&callers->text);
		vector_deinit(&callers->unnamed);
	}
	vector_deinit(&printer->callers);
	*printer = (struct stack_printer){0};
}

static struct pdata_error *add_function(struct stack_printer *printer,
					const struct location *location)
{
	struct code_lookup lookup = code_look_up(location, NAMING_ADDRESSES);
	struct frame_name name = code_name(&lookup, 0);
	struct buffer *text = &printer->function_texts;
	// Readers of perf's text expect [unknown] for a function of which only the bounds are
	// known.
	struct function_text function = {text->size, .has_name = name.symbol &&
								 !symbol_is_unnamed(name.symbol)};
	if (function.has_name)
		function.first_offset = location->offset - (name.address - name.symbol->address);
	buffer_put_byte(text, ' ');
	text_safe_string(text, function.has_name ? name.function : "[unknown]");
	buffer_put_string(text, function.has_name && printer->form & PLACE_OFFSET ? "+0x" : "");
	function.name_size = text->size - function.start;
	if (printer->form & PLACE_DSO) {
		buffer_put_string(text, " (");
		text_safe_string(text, name.path);
		buffer_put_byte(text, ')');
	}
	buffer_put_byte(text, '\n');
	function.rest_size = text->size - function.start - function.name_size;
	TRY(buffer_check(text));
	return vector_append(&printer->functions, function);
}

static void put_line(const struct stack_printer *printer, const struct frame *frame,
		     const struct function_text *function, struct buffer *out)
{
	const uint8_t *text = printer->function_texts.data + function->start;
	// perf shows a return address that it unwound less one.
	uint64_t offset = frame->offset - (frame->is_return && frame->is_unwound);
	buffer_put_byte(out, '\t');
	text_hex_padded(out, offset, 16, ' ');
	buffer_put(out, text, function->name_size);
	if (function->has_name && printer->form & PLACE_OFFSET)
		text_hex(out, offset - MIN(offset, function->first_offset));
	buffer_put(out, text + function->name_size, function->rest_size);
}

// Put new lines in front of the `kept` last bytes of the printer's.
static struct pdata_error *prepend_lines(struct buffer *lines, size_t kept, struct span fresh)
{
	size_t old_size = lines->size;
	if (kept + fresh.size > old_size) {
		if (kept + fresh.size > UINT32_MAX / 2 || !buffer_extend(lines, kept + fresh.size))
			return error_no_memory();
		memmove(lines->data + lines->size - kept, lines->data + old_size - kept, kept);
	}
	memcpy(lines->data + lines->size - kept - fresh.size, fresh.data, fresh.size);
	return NULL;
}

// Give the first frames their functions' indexes.
static struct pdata_error *find_functions(struct stack_printer *printer, const struct frame *frames,
					  size_t count)
{
	TRY(vector_reserve(&printer->indexes, count));
	TRY(count == 1 ? locations_add_frame(&printer->locations, frames, printer->indexes.items)
		       : locations_add_frames(&printer->locations, frames, count,
					      printer->indexes.items));
	while (printer->functions.count < printer->locations.list.count)
		TRY(add_function(printer,
				 &printer->locations.list.items[printer->functions.count]));
	return NULL;
}

static struct pdata_error *put_after_last(struct stack_printer *printer,
					  const struct replayed_sample *sample,
					  struct unnamed_counts *unnamed, struct buffer *out)
{
	size_t shared, start = out->size;
	TRY(last_stack_replace(&printer->last, sample->frames, sample->depth, &shared));
	size_t fresh = sample->depth - shared;
	TRY(find_functions(printer, sample->frames, fresh));
	for (size_t i = 0; i < fresh; i++)
		__builtin_prefetch(printer->function_texts.data +
				   printer->functions.items[printer->indexes.items[i]].start);
	for (size_t i = 0; i < fresh; i++) {
		const struct function_text *function =
			&printer->functions.items[printer->indexes.items[i]];
		*last_stack_value(&printer->last, i) =
			!function->has_name - 2 * (out->size - start);
		put_line(printer, &sample->frames[i], function, out);
	}
	TRY(buffer_check(out));
	size_t kept = shared ? *last_stack_value(&printer->last, fresh) / 2 : 0,
	       size = out->size - start;
	TRY(prepend_lines(&printer->lines, kept, span_of(out->data + start, size)));
	buffer_put(out, printer->lines.data + printer->lines.size - kept, kept);
	for (size_t i = 0; i < fresh; i++)
		*last_stack_value(&printer->last, i) += 2 * (size + kept);
	for (size_t i = 0; i < sample->depth; i++) {
		if (*last_stack_value(&printer->last, i) % 2)
			unnamed_counts_add(unnamed, sample->frames[i].object,
					   sample->frames[i].mode, !i, !!i);
	}
	return NULL;
}

// Of the last stack.
static struct pdata_error *keep_callers(const struct stack_printer *printer, size_t depth,
					struct caller_lines *ret)
{
	size_t size = *last_stack_value(&printer->last, 1) / 2;
	if (size > LONGEST_CALLER_LINES)
		return NULL;
	buffer_put(&ret->text, printer->lines.data + printer->lines.size - size, size);
	for (size_t i = 1; i < depth; i++)
		if (*last_stack_value(&printer->last, i) % 2)
			TRY(vector_append(&ret->unnamed, i));
	return buffer_check(&ret->text);
}

static struct pdata_error *put_with_callers(struct stack_printer *printer,
					    const struct frame *frames,
					    const struct caller_lines *callers,
					    struct unnamed_counts *unnamed, struct buffer *out)
{
	TRY(find_functions(printer, frames, 1));
	const struct function_text *function = &printer->functions.items[*printer->indexes.items];
	put_line(printer, frames, function, out);
	buffer_put_span(out, buffer_span(&callers->text));
	if (!function->has_name)
		unnamed_counts_add(unnamed, frames->object, frames->mode, 1, 0);
	vector_for_each(index, &callers->unnamed)
		unnamed_counts_add(unnamed, frames[*index].object, frames[*index].mode, 0, 1);
	return buffer_check(out);
}

// The text is many times larger than the cache, and a store that misses holds up all that follow.
static void prefetch_room(const struct buffer *out, size_t lines)
{
	enum {
		AHEAD = KIB(1),
		LINE_SIZE = 64, // A frame's text is about as long as a cache line.
	};
	size_t end = MIN(out->size + AHEAD + lines * LINE_SIZE, out->capacity);
	for (size_t at = out->size + AHEAD; at < end; at += LINE_SIZE)
		__builtin_prefetch(out->data + at, 1);
	__asm__ volatile(""); // Or gcc drops the call, as one that has no effect.
}

struct pdata_error *stack_printer_print(struct stack_printer *printer,
					const struct replayed_sample *sample, unsigned form,
					struct unnamed_counts *unnamed, struct buffer *out)
{
	if (form != printer->form || printer->function_texts.size > MOST_TEXT ||
	    printer->locations.by_word.count + printer->locations.wide.count > MOST_LOCATIONS) {
		stack_printer_deinit(printer);
		*printer = (struct stack_printer){form, .locations.merge_functions = true};
	}
	prefetch_room(out, sample->depth);
	if (!sample->callers_id || sample->depth < 2)
		return sample->depth ? put_after_last(printer, sample, unnamed, out) : NULL;
	if (!printer->callers.count)
		TRY(vector_resize(&printer->callers, KNOWN_STACKS));
	struct caller_lines *callers = &printer->callers.items[sample->callers_id % KNOWN_STACKS];
	bool came_before = callers->id == sample->callers_id;
	if (came_before && callers->text.size)
		return put_with_callers(printer, sample->frames, callers, unnamed, out);
	TRY(put_after_last(printer, sample, unnamed, out));
	callers->id = sample->callers_id;
	callers->text.size = callers->unnamed.count = 0;
	return came_before ? keep_callers(printer, sample->depth, callers) : NULL;
}
