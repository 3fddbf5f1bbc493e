// A sample as one line of JSON, with the fields that its event samples and -F leaves in.
#include "samples/branches/branch.h"
#include "samples/branches/kind.h"
#include "tools/output/dump/dumper.h"
#include "tools/script/printer.h"

static void write_identity(struct json *json, const struct replayed_sample *sample,
			   uint64_t members)
{
	uint64_t sampled = sample->event->attr.sample_type;
	if (members & PRINT_EVENT)
		json_string(json, "event", sample->event->name);
	if (members & PRINT_COMM && sampled & SAMPLE_TID)
		json_string(json, "comm", sample->thread->comm);
	if (members & PRINT_PID)
		json_signed(json, "pid", sample->fields->pid);
	if (members & PRINT_TID)
		json_signed(json, "tid", sample->fields->tid);
	if (members & PRINT_CPU)
		json_signed(json, "cpu", sample->fields->cpu);
	if (members & PRINT_TIME)
		json_id(json, "time", sample->fields->time);
	if (members & PRINT_PERIOD)
		json_unsigned(json, "period", sample->period);
	if (members & PRINT_MISC)
		json_unsigned(json, "misc", sample->record->misc);
}

// A place's text starts with a comma, which the first member of an object must not have.
static void write_leaf(struct printer *printer, struct json *json, unsigned form)
{
	struct buffer *out = json->out;
	size_t start = out->size;
	print_place(printer, out, &printer->sample->leaf, form, false);
	if (json->needs_comma || out->size == start || out->failed)
		return;
	memmove(out->data + start, out->data + start + 1, --out->size - start);
	json->needs_comma = true;
}

static void write_code(struct printer *printer, struct json *json)
{
	const struct replayed_sample *sample = printer->sample;
	const struct event_style *style = &printer->script->styles.items[sample->event->index];
	unsigned form =
		PLACE_JSON | place_form(style->members) | (style->with_path ? PLACE_PATH : 0);
	if (style->members & PRINT_IP)
		json_address(json, "ip", sample->leaf.ip);
	if (sample->event->attr.sample_type & SAMPLE_IP)
		write_leaf(printer, json, form);
	if (!style->with_stack)
		return;
	json_open_array(json, "callchain");
	for (size_t i = 0; i < sample->depth; i++) {
		const struct frame *frame = &sample->frames[i];
		unsigned own_form = frame_form(printer->script, form, frame);
		json_open_object(json, NULL);
		json_address(json, "ip", frame->ip);
		if (i)
			print_place(printer, json->out, frame, own_form, true);
		else // Counted above.
			place_texts_print(&printer->places, json->out, frame, own_form);
		json_close_object(json);
	}
	json_close_array(json);
	if (sample->truncated)
		json_bool(json, "truncated", true);
}

static void write_memory(struct json *json, const struct sample *fields, uint64_t members)
{
	if (members & PRINT_ADDR)
		json_address(json, "addr", fields->addr);
	if (members & PRINT_PHYS_ADDR)
		json_address(json, "phys_addr", fields->phys_addr);
	if (members & PRINT_DATA_SRC)
		json_address(json, "data_src", fields->data_src);
	if (members & PRINT_WEIGHT)
		json_unsigned(json, "weight", sample_weight(fields));
	if (members & PRINT_INS_LAT)
		json_unsigned(json, "ins_lat", sample_instruction_latency(fields));
	if (members & PRINT_DATA_PAGE_SIZE)
		json_unsigned(json, "data_page_size", fields->data_page_size);
	if (members & PRINT_CODE_PAGE_SIZE)
		json_unsigned(json, "code_page_size", fields->code_page_size);
}

static void write_registers(struct printer *printer, struct json *json, bool of_user)
{
	const struct replayed_sample *sample = printer->sample;
	struct sampled_registers registers =
		sample_registers(sample->event, sample->fields, of_user);
	if (!registers.abi)
		return;
	json_open_object(json, of_user ? "uregs" : "iregs");
	for (size_t i = 0; i < registers.values.count && registers.mask;
	     i++, registers.mask &= registers.mask - 1) {
		unsigned bit = __builtin_ctzll(registers.mask);
		struct span name = arch_register_name(printer->script->arch, bit);
		printer->scratch.size = 0;
		if (!name.size)
			buffer_printf(&printer->scratch, "reg%u", bit);
		json_key(json, name.size ? name : buffer_span(&printer->scratch));
		json_address(json, NULL, list_u64(&registers.values, i));
	}
	json_close_object(json);
}

static void write_branches(struct json *json, const struct list *branches)
{
	json_open_array(json, "branches");
	struct branch branch;
	for (struct list_items it = list_items(branches, branch_layout, NULL);
	     list_next(&it, &branch);) {
		struct branch_flags outcome = branch_flags_decode(branch.flags);
		json_open_object(json, NULL);
		json_address(json, "from", branch.from);
		json_address(json, "to", branch.to);
		if (outcome.predicted || outcome.mispredicted)
			json_bool(json, "mispredicted", outcome.mispredicted);
		json_unsigned(json, "cycles", outcome.cycles);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_payload(struct printer *printer, struct json *json)
{
	const struct event *event = printer->sample->event;
	struct span raw = printer->sample->fields->raw;
	json_bytes(json, "raw", raw);
	if (event_is_bpf_output(event))
		payload_print_json(json, &printer->script->payload_types, event, raw);
	const struct trace_format *format =
		printer->tracepoints ? tracepoints_format(printer->tracepoints, event) : NULL;
	if (!format)
		return;
	json_text(json, "text", printer_trace_text(printer));
	dump_trace_fields(&(struct listing){json->out, .is_json = true, *json}, format, raw, false);
}

void print_sample_json(struct printer *printer, struct buffer *out)
{
	const struct replayed_sample *sample = printer->sample;
	uint64_t sampled = sample->event->attr.sample_type;
	uint64_t members = printer->script->styles.items[sample->event->index].members;
	struct json json = {.out = out};
	json_open_object(&json, NULL);
	write_identity(&json, sample, members);
	write_code(printer, &json);
	write_memory(&json, sample->fields, members);
	if (sample->traced)
		write_traced(printer, &json, members);
	if (members & PRINT_IREGS)
		write_registers(printer, &json, false);
	if (members & PRINT_UREGS)
		write_registers(printer, &json, true);
	if (members & (PRINT_BRSTACK | PRINT_BRSTACKSYM | PRINT_BRSTACKOFF))
		write_branches(&json, &sample->fields->branches);
	if (members & PRINT_FLAGS) {
		printer->scratch.size = 0;
		branch_kind_words(&printer->scratch, sample->branch_kind);
		json_text(&json, "flags", buffer_span(&printer->scratch));
	}
	if (members & (PRINT_TRACE | PRINT_BPF_OUTPUT) && sampled & SAMPLE_RAW)
		write_payload(printer, &json);
	script_columns_put(&printer->script->columns, printer->worker, sample, out, &json);
	json_close_object(&json);
	json_end_line(&json);
}

struct pdata_error *print_record_json(const struct script *script, struct buffer *out,
				      const struct replayed_record *side)
{
	AUTO(dumper_deinit)
	struct dumper dumper = {listing_to(out, true), replay_recording(script->replay),
				.verbose = true};
	TRY(error_forgive(dump_record(&dumper, side->record)));
	return HAND_OVER(dumper.error);
}
