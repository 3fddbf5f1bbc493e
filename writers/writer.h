// Writes a perf.data, as a file or as a pipe, in the recording's byte order.
// One thread at a time may use a writer. After an error, only writer_destroy() is meaningful.
#pragma once

#include "format/recording.h"
#include "writers/section_cache.h"

struct writer;

struct writer_options {
	bool pipe;
	int level;	   // Compress the records with zstd at this level; 0 leaves them plain.
	int section_level; // Likewise for pdata's sections in a file.
	struct section_cache *section_cache; // Optional.
	unsigned threads; // For compressing the records, up to this many; the bytes are the same.
	// Until 6.6, perf takes a pipe's attrs to be of its own size. 0 is for that of 6.3, since
	// the stable releases of older ones have been mended.
	uint32_t pipe_attr_size;
	// The recording is still being made: copy its features and sections into the stream, so
	// that a file that is never finished keeps them.
	bool live;
	// Write no marker and no checksums, unless the recording has sections and so needs a tail.
	bool bare;
	// The caller puts compressed records as they are: compress nothing, and keep COMPRESSED.
	bool precompressed;
};

// Write the header and the events. The descriptor, which for a file must be empty and seekable,
// and the recording stay the caller's. The recording may change until writer_finish(); the
// writer itself keeps COMPRESSED and the AUXTRACE index right.
MUST_USE struct pdata_error *writer_create(int fd, const char *name, struct recording *recording,
					   const struct writer_options *options,
					   struct writer **ret);
void writer_destroy(struct writer *writer);
DEFINE_GUARD(writer_guard, struct writer, writer_destroy)

// One or more whole kernel records, or parts that later calls complete; compressed if asked.
MUST_USE struct pdata_error *writer_put(struct writer *writer, struct span records);

// One record of any type, with its payload. Those that perf cannot read from inside a compressed
// record stay outside.
MUST_USE struct pdata_error *writer_put_record(struct writer *writer, const struct record *record);

// Add to the recording and, if it is live, to the stream too. See recording_merge_feature().
MUST_USE struct pdata_error *writer_add_feature(struct writer *writer, unsigned bit,
						struct span bytes);
MUST_USE struct pdata_error *writer_add_section(struct writer *writer, uint32_t kind,
						struct span bytes);

// Hand all that was put to the kernel and update a file's header, so that it opens as it is.
MUST_USE struct pdata_error *writer_flush(struct writer *writer);

// Write the features and sections. In a file, the header's feature bits are the last thing set.
MUST_USE struct pdata_error *writer_finish(struct writer *writer);

// Bytes written so far.
uint64_t writer_size(const struct writer *writer);
