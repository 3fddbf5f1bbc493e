// A sample as `perf script` prints it, column for column.
#include "format/text/text.h"
#include "samples/branches/kind.h"
#include "samples/memory/data_source.h"
#include "tools/script/printer.h"

enum {
	COMM_WIDTH = 16,
	ID_WIDTH = 5,
	MISC_WIDTH = 6,
	SOFTWARE_PAGE_FAULTS = 2,
	SOFTWARE_MINOR_FAULTS = 5,
	SOFTWARE_MAJOR_FAULTS = 6,
};

// Pad what has been appended since `start` to a width, with spaces before or after it.
static void align(struct buffer *out, size_t start, size_t width, bool to_right)
{
	size_t size = out->size - start;
	if (size >= width)
		return;
	buffer_fill(out, ' ', width - size);
	if (to_right && !out->failed) {
		memmove(out->data + start + width - size, out->data + start, size);
		memset(out->data + start, ' ', width - size);
	}
}

static void print_id(struct buffer *out, int32_t id, bool to_right, char after)
{
	size_t start = out->size;
	text_signed(out, id);
	align(out, start, ID_WIDTH, to_right);
	buffer_put_byte(out, after);
}

static void print_misc(struct buffer *out, const struct record *record)
{
	static const char *const modes[MISC_MODE_MASK + 1] = {"", "K", "U", "H", "G", "g", "", ""};
	size_t start = out->size;
	buffer_put_string(out, modes[record->misc & MISC_MODE_MASK]);
	bool is_map = record->type == RECORD_MMAP || record->type == RECORD_MMAP2;
	bool is_switch = record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE;
	if (is_map && record->misc & MISC_MMAP_DATA)
		buffer_put_byte(out, 'M');
	if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC)
		buffer_put_byte(out, 'E');
	if (is_switch && record->misc & MISC_SWITCH_OUT)
		buffer_put_string(out, record->misc & MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S");
	align(out, start, MISC_WIDTH, false);
}

static void print_time(struct buffer *out, const struct script *script, uint64_t time)
{
	uint64_t origin = script->time_origin;
	if (script->previous_time) {
		// What the recorder made up has the time 0.
		origin = *script->previous_time ?: time;
		*script->previous_time = time;
	}
	time -= MIN(time, origin);
	uint32_t fraction = time % NSEC_PER_SEC;
	text_unsigned_padded(out, time / NSEC_PER_SEC, 5, ' ');
	buffer_put_byte(out, '.');
	text_unsigned_padded(out, script->time_decimals == 9 ? fraction : fraction / 1000,
			     script->time_decimals, '0');
	buffer_put_string(out, ": ");
}

static void print_task(struct buffer *out, const struct script *script, const struct event *event,
		       const char *comm, const struct sample_id *id)
{
	const struct event_style *style = &script->styles.items[event->index];
	uint64_t fields = style->fields;
	if (fields & PRINT_COMM) {
		size_t start = out->size;
		text_safe_string(out, comm);
		if (!style->with_stack)
			align(out, start, COMM_WIDTH, true);
		buffer_put_byte(out, ' ');
	}
	if (fields & PRINT_PID)
		print_id(out, id->pid, true, fields & PRINT_TID ? '/' : ' ');
	if (fields & PRINT_TID)
		print_id(out, id->tid, !(fields & PRINT_PID), ' ');
	if (fields & PRINT_CPU) {
		buffer_put_byte(out, '[');
		if (id->cpu < 0)
			buffer_printf(out, "%03d", id->cpu);
		else
			text_unsigned_padded(out, id->cpu, 3, '0');
		buffer_put_string(out, "] ");
	}
}

static void print_moment(struct buffer *out, const struct script *script, const struct event *event,
			 uint64_t time, const struct record *record)
{
	uint64_t fields = script->styles.items[event->index].fields;
	if (fields & PRINT_MISC)
		print_misc(out, record);
	if (fields & PRINT_TIME)
		print_time(out, script, time);
}

void print_heading(struct buffer *out, const struct script *script, const struct event *event,
		   const char *comm, const struct sample_id *id, const struct record *record)
{
	print_task(out, script, event, comm, id);
	print_moment(out, script, event, id->time, record);
}

static void print_sample_heading(struct printer *printer, struct buffer *out)
{
	const struct replayed_sample *sample = printer->sample;
	const struct sample *values = sample->fields;
	__auto_type last = &printer->heading;
	if (last->thread != sample->thread || last->event != sample->event ||
	    last->id.cpu != values->cpu || last->id.pid != values->pid ||
	    last->id.tid != values->tid) {
		last->thread = sample->thread;
		last->event = sample->event;
		last->id = (struct sample_id){
			.pid = values->pid, .tid = values->tid, .cpu = values->cpu};
		last->text.size = 0;
		print_task(&last->text, printer->script, sample->event, sample->thread->comm,
			   &last->id);
		out->failed |= last->text.failed;
	}
	buffer_put_span(out, buffer_span(&last->text));
	print_moment(out, printer->script, sample->event, values->time, sample->record);
}

static void print_branch_kind(struct buffer *out, uint16_t kind)
{
	buffer_put_string(out, "  ");
	size_t start = out->size;
	branch_kind_words(out, kind);
	align(out, start, BRANCH_KIND_WIDTH + 1, false);
}

unsigned place_form(uint64_t fields)
{
	return (fields & PRINT_SYM ? PLACE_SYMBOL : 0) |
	       (fields & PRINT_SYMOFF ? PLACE_OFFSET : 0) | (fields & PRINT_DSO ? PLACE_DSO : 0) |
	       (fields & PRINT_SRCLINE ? PLACE_SOURCE : 0);
}

// The address of a page fault is also looked up.
static void print_data_address(struct printer *printer, struct buffer *out, uint64_t fields)
{
	const struct replayed_sample *sample = printer->sample;
	const struct attr *attr = &sample->event->attr;
	text_hex_padded(out, sample->fields->addr, 16, ' ');
	if (attr->type != ATTR_TYPE_SOFTWARE ||
	    (attr->config != SOFTWARE_PAGE_FAULTS && attr->config != SOFTWARE_MINOR_FAULTS &&
	     attr->config != SOFTWARE_MAJOR_FAULTS))
		return;
	struct frame frame = printer_locate(printer, sample->fields->addr);
	place_texts_print(&printer->places, out, &frame, place_form(fields & ~PRINT_SRCLINE));
}

static void print_target(struct printer *printer, struct buffer *out, uint64_t fields)
{
	struct frame frame = printer_locate(printer, printer->sample->fields->addr);
	buffer_put_string(out, " => ");
	text_hex_padded(out, frame.ip, 16, ' ');
	place_texts_print(&printer->places, out, &frame, place_form(fields & ~PRINT_SRCLINE));
}

static void print_memory(struct printer *printer, struct buffer *out, uint64_t fields)
{
	const struct sample *values = printer->sample->fields;
	if (fields & PRINT_ADDR)
		print_data_address(printer, out, fields);
	if (fields & PRINT_DATA_SRC) {
		struct data_source source = data_source_decode(values->data_src);
		text_hex_padded(out, values->data_src, 16, ' ');
		buffer_put_byte(out, ' ');
		data_source_parts(out, &source);
	}
	if (fields & PRINT_WEIGHT)
		text_unsigned_padded(out, sample_weight(values), 16, ' ');
	if (fields & PRINT_INS_LAT)
		text_unsigned_padded(out, sample_instruction_latency(values), 16, ' ');
}

static void print_code(struct printer *printer, struct buffer *out, const struct event_style *style)
{
	const struct replayed_sample *sample = printer->sample;
	unsigned form = place_form(style->fields);
	if (!style->with_stack) {
		buffer_put_byte(out, ' ');
		text_hex_padded(out, sample->leaf.ip, 16, ' ');
		print_place(printer, out, &sample->leaf, form, false);
		return;
	}
	buffer_put_byte(out, '\n');
	bool has_inlines =
		sample->depth &&
		frame_form(printer->script, 0, &sample->frames[sample->depth - 1]) & PLACE_INLINES;
	if (form & PLACE_SYMBOL && !(form & PLACE_SOURCE) && !has_inlines) {
		AUTO(error_guard)
		struct pdata_error *error =
			stack_printer_print(&printer->stacks, sample, form, &printer->unnamed, out);
		out->failed |= error != NULL;
		return;
	}
	form |= PLACE_FRAME;
	for (size_t i = 0; i < sample->depth; i++)
		place_texts_prefetch(&printer->places, &sample->frames[i],
				     frame_form(printer->script, form, &sample->frames[i]));
	for (size_t i = 0; i < sample->depth; i++)
		print_place(printer, out, &sample->frames[i],
			    frame_form(printer->script, form, &sample->frames[i]), i);
}

static void print_details(struct printer *printer, struct buffer *out, uint64_t fields)
{
	const struct replayed_sample *sample = printer->sample;
	if (fields & PRINT_IREGS)
		print_registers(out, printer->script->arch, sample->event, sample->fields, false);
	if (fields & PRINT_UREGS)
		print_registers(out, printer->script->arch, sample->event, sample->fields, true);
	if (fields & (PRINT_BRSTACK | PRINT_BRSTACKSYM | PRINT_BRSTACKOFF))
		print_branches(printer, out, fields);
	if (fields & PRINT_BPF_OUTPUT && sample->fields->raw.size &&
	    event_is_bpf_output(sample->event))
		print_bpf_output(printer, out);
	if (fields & (PRINT_INSN | PRINT_INSNLEN | PRINT_DISASM))
		print_instruction(printer, out, fields);
	if (fields & (PRINT_BRSTACKINSN | PRINT_BRSTACKINSNLEN | PRINT_BRSTACKDISASM))
		print_path(printer, out, fields);
	if (fields & PRINT_PHYS_ADDR)
		text_hex_padded(out, sample->fields->phys_addr, 16, ' ');
	if (fields & PRINT_DATA_PAGE_SIZE)
		print_page_size(out, sample->fields->data_page_size);
	if (fields & PRINT_CODE_PAGE_SIZE)
		print_page_size(out, sample->fields->code_page_size);
}

static void print_period(struct printer *printer, struct buffer *out)
{
	struct buffer *text = &printer->period_text;
	if (!text->size || printer->period != printer->sample->period) {
		printer->period = printer->sample->period;
		text->size = 0;
		text_unsigned_padded(text, printer->period, 10, ' ');
		buffer_put_byte(text, ' ');
		out->failed |= text->failed;
	}
	buffer_put_span(out, buffer_span(text));
}

void print_sample(struct printer *printer, struct buffer *out)
{
	const struct replayed_sample *sample = printer->sample;
	const struct sample *values = sample->fields;
	const struct event_style *style = &printer->script->styles.items[sample->event->index];
	print_sample_heading(printer, out);
	if (style->fields & PRINT_PERIOD)
		print_period(printer, out);
	if (style->fields & PRINT_EVENT)
		buffer_put_span(out, buffer_span(&style->label));
	if (style->fields & PRINT_OTHERS)
		script_columns_put(&printer->script->columns, printer->worker, sample, out, NULL);
	if (style->fields & PRINT_FLAGS)
		print_branch_kind(out, sample->branch_kind);
	if (style->fields & PRINT_TRACE && values->raw.size)
		text_safe(out, printer_trace_text(printer));
	if (style->fields & PRINT_CALLINDENT && style->is_branch)
		print_call(printer, out, style->fields);
	print_memory(printer, out, style->fields & ~(style->is_branch ? PRINT_ADDR : 0));
	if (style->fields & PRINT_IP)
		print_code(printer, out, style);
	if (style->fields & PRINT_ADDR && style->is_branch)
		print_target(printer, out, style->fields);
	print_details(printer, out, style->fields);
	buffer_put_byte(out, '\n');
}
