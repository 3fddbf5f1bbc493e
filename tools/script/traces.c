// What `script` prints only of the samples of a hardware trace.
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/branches/kind.h"
#include "samples/traces/trace_stage.h"
#include "tools/script/printer.h"

enum {
	CALL_INDENT = 4,
	CALL_WIDTH = 32,
	WIDEST_PATH = 60,
};

size_t widest_object_path(const struct replay *replay)
{
	const struct objects *objects = replay_objects(replay);
	size_t width = 0;
	for (size_t i = 0; i < objects_count(objects); i++)
		width = MAX(width, strlen(objects_get(objects, i)->path));
	return MIN(width, WIDEST_PATH);
}

// In the form of perf's errors, so that what looks for those finds it.
void print_gap(const struct printer *printer, struct buffer *out)
{
	const struct sample *fields = printer->sample->fields;
	enum gap_cause cause = printer->sample->traced->gap;
	buffer_printf(out,
		      " instruction trace error type 1 time %" PRIu64 ".%09" PRIu64
		      " cpu %d pid %d tid %d ip %#" PRIx64 " code %u: %s\n",
		      fields->time / NSEC_PER_SEC, fields->time % NSEC_PER_SEC, fields->cpu,
		      fields->pid, fields->tid, fields->ip, gap_cause_code(cause),
		      gap_cause_text(cause));
}

static void pad(struct buffer *out, size_t start, size_t width)
{
	buffer_fill(out, ' ', width - MIN(out->size - start, width));
}

// The function that is entered or left, indented by how deep it is.
void print_call(struct printer *printer, struct buffer *out, uint64_t fields)
{
	const struct replayed_sample *sample = printer->sample;
	if (fields & PRINT_DSO && !(fields & (PRINT_IP | PRINT_ADDR))) {
		buffer_put_byte(out, '(');
		size_t start = out->size;
		text_safe_string(out,
				 sample->leaf.object ? sample->leaf.object->path : "[unknown]");
		pad(out, start, fields & PRINT_FLAGS ? 0 : printer->script->path_width);
		buffer_put_string(out, ")\t");
	}
	size_t start = out->size;
	if (sample->branch_kind & (KIND_CALL | KIND_RETURN | KIND_TRACE_BEGIN | KIND_TRACE_END)) {
		bool enters = sample->branch_kind & (KIND_CALL | KIND_TRACE_BEGIN) &&
			      sample->fields->addr;
		struct frame frame =
			enters ? printer_locate(printer, sample->fields->addr) : sample->leaf;
		struct location location = frame_location(&frame);
		const struct symbol *symbol = location_symbol(&location);
		buffer_fill(out, ' ', (size_t)CALL_INDENT * sample->traced->call_depth);
		if (symbol)
			text_safe_string(out, symbol_display_name(frame.object, symbol));
		else
			text_hex_padded(out, frame.ip, 16, ' ');
	}
	pad(out, start, CALL_WIDTH);
}

void write_traced(const struct printer *printer, struct json *json, uint64_t fields)
{
	const struct replayed_sample *sample = printer->sample;
	const struct traced *traced = sample->traced;
	if (traced->gap)
		json_string(json, "gap", gap_cause_text(traced->gap));
	if (fields & PRINT_INSN && traced->instruction.bytes.size)
		json_bytes(json, "insn", traced->instruction.bytes);
	if (fields & PRINT_CALLINDENT)
		json_unsigned(json, "depth", traced->call_depth);
	if (sample->duration)
		json_id(json, "duration", sample->duration);
}
