// A whole recording in any form: every record is read twice, decoded, dumped and swapped.
#include "tests/fuzz/fuzz.h"
#include "tools/convert/swap.h"
#include "tools/dump/dumper.h"
#include "tools/verify/checks.h"

static struct pdata_error *visit(struct dumper *dumper, struct swapper *swapper,
				 const struct record *record)
{
	dumper->listing.out->size = 0;
	TRY(dump_record(dumper, record));
	return swap_record(swapper, &record);
}

FUZZ(input)
{
	AUTO(reader_guard) struct reader *reader = NULL;
	TRY(reader_open_memory(input, "input", &reader));
	TRY(checks_run(reader, &(struct findings){0}));
	TRY(reader_rewind(reader));

	AUTO(buffer_deinit) struct buffer out = {0};
	AUTO(dumper_deinit)
	struct dumper dumper = {
		.listing = listing_to(&out, input.size % 2),
		.recording = reader_recording(reader),
		.verbose = true,
		.aux_packets = true,
		.has_intel_pt = HAVE_IPT,
	};
	AUTO(swapper_deinit) struct swapper swapper = {.from = dumper.recording};
	AUTO(recording_deinit) struct recording swapped = {0};
	TRY(dump_header(&dumper, reader_container(reader)));
	TRY(swap_recording(&swapper, &swapped));
	for (;;) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			return NULL;
		TRY(reader_tolerate(reader, record->offset, visit(&dumper, &swapper, record)));
	}
}
