#include "tools/output/listing/source.h"

#include <ctype.h>
#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"

// Of a longer chain of inlined calls, only the innermost ones and the outermost are named.
enum {
	INLINED_NAMES = 3
};

bool same_source(const struct instruction *a, const struct instruction *b, size_t first)
{
	if (!a || a->depth != b->depth)
		return false;
	for (size_t i = first; i < a->depth; i++)
		if (a->frames[i].line != b->frames[i].line ||
		    !span_is(span_of_string(a->frames[i].file), b->frames[i].file))
			return false;
	return true;
}

static void put_position(struct buffer *out, const struct source_frame *frame)
{
	text_safe_string(out, basename(frame->file ?: "?"));
	buffer_printf(out, ":%" PRIu32, frame->line);
}

void source_put_line(struct buffer *out, const struct instruction *instruction)
{
	console_style(out, STYLE_BLUE);
	put_position(out, instruction->frames);
	console_style(out, STYLE_CYAN);
	const char *text = instruction->source ?: "";
	for (const char *gap = "  "; *(text += strspn(text, "\t\r\n ")); gap = " ") {
		size_t size = strcspn(text, "\t\r\n");
		buffer_put_string(out, gap);
		text_safe(out, span_of(text, size));
		text += size;
	}
	console_style(out, STYLE_PLAIN);
}

// "operator<<" for "operator<< <int>", and the empty span for a name that is no operator's.
static struct span operator_name(const char *name)
{
	size_t size = strlen("operator");
	if (strncmp(name, "operator", size) != 0 || isalnum((uint8_t)name[size]) ||
	    name[size] == '_')
		return span_of(name, 0);
	size += strspn(name + size, "<");
	size += strcspn(name + size, "<");
	return span_of(name, size - (name[size - 1] == ' '));
}

// "insert" for "std::map<int, int>::insert<Pair>".
static struct span unqualified(const char *name)
{
	const char *start = name;
	size_t depth = 0;
	for (const char *each = name; *each; each++) {
		if (each == start && operator_name(start).size)
			return operator_name(start);
		if (*each == '<' || *each == '(')
			depth++;
		else if (depth && (*each == '>' || *each == ')'))
			depth--;
		else if (!depth && each[0] == ':' && each[1] == ':' && each[2] != '<')
			start = each + 2;
	}
	return span_of(start, strcspn(start, "<:") ?: strlen(start));
}

void source_put_inlining(struct buffer *out, struct object *object,
			 const struct instruction *instruction)
{
	size_t calls = instruction->depth - 1;
	console_style(out, STYLE_DIM);
	for (size_t i = 0; i < calls; i++) {
		buffer_put_string(out, i ? " in " : "  [");
		if (i == INLINED_NAMES - 1 && calls > INLINED_NAMES) {
			buffer_put_string(out, "... in ");
			i = calls - 1;
		}
		const char *function = instruction->frames[i].function ?: "?";
		text_safe(out, unqualified(object_display_name(object, function)));
	}
	buffer_put_string(out, ", inlined at ");
	put_position(out, &instruction->frames[calls]);
	buffer_put_byte(out, ']');
	console_style(out, STYLE_PLAIN);
}
