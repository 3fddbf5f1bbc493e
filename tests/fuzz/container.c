// A whole recording in any form: every record is scanned, read, decoded, dumped and swapped.
#include "readers/container/scan.h"
#include "samples/rewrite/swap.h"
#include "samples/verify/checks.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/in_place.h"
#include "tools/output/dump/dumper.h"

static struct pdata_error *add_to_digest(void *digest, const struct record *record)
{
	*(uint64_t *)digest += hash_u64(hash_u64(record->offset) + record->bytes.size);
	return NULL;
}

static struct pdata_error *append_digest(void *digest, void *later)
{
	*(uint64_t *)digest += *(const uint64_t *)later;
	return NULL;
}

static void keep_digest(void *digest)
{
}

// A scan must meet just the records that reading them one by one does.
static struct pdata_error *check_scan(struct reader *reader)
{
	uint64_t blank = 0, scanned = 0, read = 0;
	struct scanner scanner = {
		1, NULL, &blank, sizeof(blank), add_to_digest, append_digest, keep_digest};
	TRY(reader_scan(reader, &scanner, &scanned));
	TRY(reader_rewind(reader));
	for (;;) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			break;
		TRY(add_to_digest(&read, record));
	}
	if (scanned != read)
		abort();
	return reader_rewind(reader);
}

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
	TRY(checks_run(reader, NULL, &(struct findings){0}));
	TRY(reader_rewind(reader));
	TRY(check_scan(reader));

	AUTO(buffer_deinit) struct buffer out = {0};
	AUTO(dumper_deinit)
	struct dumper dumper = {
		.listing = listing_to(&out, input.size % 2),
		.recording = reader_recording(reader),
		.verbose = true,
		.aux_packets = true,
		.has_intel_pt = HAVE_IPT,
	};
	AUTO(warnings_deinit) struct warnings warnings = {0};
	AUTO(swapper_deinit)
	struct swapper swapper = {.from = dumper.recording, .warnings = &warnings};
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
