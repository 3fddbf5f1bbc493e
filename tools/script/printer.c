#include "tools/script/printer.h"

static const char *find_kernel_symbol(void *context, uint64_t address, uint64_t *start)
{
	const struct printer *printer = context;
	struct frame frame = replay_locate(printer->script->replay, -1, MODE_KERNEL, address,
					   printer->sample->moment);
	struct location location = frame_location(&frame);
	const struct symbol *symbol = location_symbol(&location);
	if (!symbol)
		return NULL;
	*start = symbol->address;
	return symbol->name;
}

struct pdata_error *printer_init(struct printer *printer, const struct script *script)
{
	printer->script = script;
	printer->places.full_paths = script->full_paths;
	locator_init(&printer->locator, script->replay);
	const struct recording *recording = replay_recording(script->replay);
	vector_for_each(event, &recording->events)
		if ((*event)->attr.type == ATTR_TYPE_TRACEPOINT)
			return tracepoints_create(recording, find_kernel_symbol, printer,
						  &printer->tracepoints);
	return NULL;
}

void printer_deinit(struct printer *printer)
{
	place_texts_deinit(&printer->places);
	stack_printer_deinit(&printer->stacks);
	buffer_deinit(&printer->heading.text);
	buffer_deinit(&printer->period_text);
	tracepoints_guard(&printer->tracepoints);
	disassembler_guard(&printer->disassembler);
	buffer_deinit(&printer->scratch);
	unnamed_counts_deinit(&printer->unnamed);
}

struct frame printer_locate(struct printer *printer, uint64_t address)
{
	struct frame frame;
	locator_follow(&printer->locator, printer->sample);
	locator_find(&printer->locator, printer->sample, address, &frame);
	return frame;
}

struct span printer_trace_text(struct printer *printer)
{
	printer->scratch.size = 0;
	if (printer->tracepoints)
		tracepoints_print(printer->tracepoints, printer->sample->event,
				  printer->sample->fields->raw, &printer->scratch);
	return buffer_span(&printer->scratch);
}
