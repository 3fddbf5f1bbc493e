// What the writer's parts share: writer.c takes the records, and file_form.c and pipe_form.c put
// the recording's description around them.
#pragma once

#include "format/container.h"
#include "format/sections/checksums.h"
#include "writers/compressor.h"
#include "writers/writer.h"

struct writer {
	int fd;
	const char *name;
	struct recording *recording;
	struct writer_options options;
	bool marked; // The file has pdata's marker, and so ends in a tail or CHUNK_END.

	struct buffer pending; // For the descriptor.
	uint64_t written;
	struct checksum *records_checksum; // In a pipe, of every byte.
	struct compressor *compressor;	   // NULL for plain records.

	// What the stream already holds, so that a pipe need not repeat it at the end.
	uint64_t streamed_features[FEATURE_BITS]; // A fingerprint of each, or 0.
	struct table streamed_sections;		  // By the address of their bytes.
	size_t events_written;

	// Of a file.
	struct file_header header;
	VECTOR(struct part_checksum) parts;
	struct buffer auxtrace_places;
};

MUST_USE struct pdata_error *file_form_begin(struct writer *writer);
MUST_USE struct pdata_error *file_form_update_header(struct writer *writer);
MUST_USE struct pdata_error *file_form_finish(struct writer *writer, bool with_tail);

// These append to `pending`. A live file streams its description as a pipe does, in chunks.
MUST_USE struct pdata_error *pipe_form_begin(struct writer *writer);
MUST_USE struct pdata_error *pipe_form_put_description(struct writer *writer);
// Nothing may be pending.
MUST_USE struct pdata_error *pipe_form_put_end(struct writer *writer);
MUST_USE struct pdata_error *pipe_form_put_feature(struct writer *writer, unsigned bit,
						   struct span bytes);
MUST_USE struct pdata_error *pipe_form_put_section(struct writer *writer,
						   const struct section *section);
