#include "tools/trace/line.h"

#include "format/text/text.h"
#include "samples/waits/wait.h"
#include "tools/cli/view.h"

enum {
	CALL_WIDTH = 70,
	FRAME_INDENT = 39,
};

// An int comes with whatever the register's upper half held, which is mostly its sign or nothing.
static void put_number(struct buffer *out, uint64_t value, bool in_hex)
{
	bool is_small_negative = (int32_t)value < 0 && (int32_t)value > INT16_MIN &&
				 (value >> 32 == 0 || value >> 32 == UINT32_MAX);
	if (in_hex && value)
		text_address(out, value);
	else
		text_signed(out, is_small_negative ? (int32_t)value : (int64_t)value);
}

// Without their names it is not known how many there are, so all six registers are shown.
static void put_arguments(struct buffer *out, const struct syscall *call)
{
	const char *names = call->kind->argument_names;
	for (unsigned i = 0; i < call->argument_count && (!names || *names); i++) {
		buffer_put_string(out, i ? ", " : "");
		bool in_hex = !names || *names == '*';
		if (names) {
			names += in_hex;
			size_t size = strcspn(names, " ");
			buffer_put(out, names, size);
			buffer_put_string(out, ": ");
			names += size + (names[size] == ' ');
		}
		put_number(out, call->arguments[i], in_hex);
	}
}

static void put_result(struct buffer *out, const struct syscall *call)
{
	const char *name = call->kind->name;
	if (!call->has_end) {
		buffer_put_byte(out, '?');
	} else if (call->error) {
		buffer_put_string(out, "-1 ");
		buffer_put_string(out, call->error);
	} else if (strstr(name, "mmap") || strcmp(name, "brk") == 0 ||
		   strcmp(name, "mremap") == 0) {
		text_address(out, call->result);
	} else {
		text_signed(out, call->result);
	}
}

static void put_stack(struct buffer *out, struct field_reader *reader,
		      const struct replayed_sample *sample)
{
	for (size_t i = 0; i < sample->depth; i++) {
		if (sample->frames[i].mode != MODE_USER)
			continue;
		const struct frame_name *name = field_reader_name(reader, &sample->frames[i]);
		buffer_fill(out, ' ', FRAME_INDENT);
		text_safe_string(out, name->function ?: "[unknown]");
		buffer_put_string(out, " (");
		text_safe_string(out, name->path);
		buffer_put_string(out, ")\n");
	}
}

void trace_print_line(void *style, struct field_reader *reader,
		      const struct replayed_sample *sample, struct buffer *out)
{
	const struct syscall *call = &sample->wait->syscall;
	uint64_t origin = 0, last;
	if (!((const struct line_style *)style)->has_full_times)
		replay_time_range(reader->replay, &origin, &last);
	if (call->has_begin)
		put_milliseconds(out, call->start - MIN(origin, call->start), 10);
	buffer_put_string(out, call->has_begin ? " (" : "         ? (");
	if (sample->wait->is_timed)
		put_milliseconds(out, sample->duration, 6);
	buffer_put_string(out, sample->wait->is_timed ? " ms): " : "         ): ");
	text_safe_string(out, sample->thread->comm);
	buffer_put_byte(out, '/');
	text_signed(out, sample->thread->tid);
	buffer_put_byte(out, ' ');

	size_t start = out->size;
	buffer_put_string(out, call->has_begin ? "" : " ... [continued]: ");
	buffer_put_string(out, call->kind->name);
	buffer_put_byte(out, '(');
	if (call->has_begin)
		put_arguments(out, call);
	buffer_put_byte(out, ')');
	buffer_fill(out, ' ', CALL_WIDTH - MIN(out->size - start + 1, CALL_WIDTH));
	buffer_put_string(out, " = ");
	put_result(out, call);
	buffer_put_byte(out, '\n');
	put_stack(out, reader, sample);
}
