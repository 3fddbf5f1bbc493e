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
	tracepoints_guard(&printer->tracepoints);
	buffer_deinit(&printer->scratch);
	unnamed_counts_deinit(&printer->unnamed);
}

struct frame printer_locate(struct printer *printer, uint64_t address)
{
	struct replay *replay = printer->script->replay;
	const struct replayed_sample *sample = printer->sample;
	struct frame frame =
		replay_locate(replay, sample->fields->pid, MODE_USER, address, sample->moment);
	// A kernel map of unknown extent would claim every address.
	bool may_be_kernel = address >> (arch_word_size(printer->script->arch) * 8 - 1) ||
			     printer->script->arch == ARCH_S390X;
	return frame.object || !may_be_kernel
		       ? frame
		       : replay_locate(replay, -1, MODE_KERNEL, address, sample->moment);
}

struct span printer_trace_text(struct printer *printer)
{
	printer->scratch.size = 0;
	if (printer->tracepoints)
		tracepoints_print(printer->tracepoints, printer->sample->event,
				  printer->sample->fields->raw, &printer->scratch);
	return buffer_span(&printer->scratch);
}
