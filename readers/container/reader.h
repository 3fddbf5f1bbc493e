// Reads a perf.data in any of its forms: a file, a pipe or a directory; plain, with compressed
// records, or wrapped in gzip, xz or zstd. Memory does not grow with the number of records.
//
// Damage is not an error: the reader notes a fault, and goes on with whatever is still whole.
// One thread at a time may use a reader.
#pragma once

#include "format/container.h"
#include "format/recording.h"

struct reader;

// Asked before each read of the input, on whichever thread reads. Its error ends the work.
struct read_watch {
	struct pdata_error *(*check)(void *context); // May be NULL.
	void *context;
};

struct reader_options {
	// Allow reader_rewind(). A pipe is then copied to an unnamed temporary file as it is read.
	bool rewindable;
	struct read_watch watch;
};

// `path` may be "-" for standard input. `options` may be NULL.
MUST_USE struct pdata_error *reader_open(const char *path, const struct reader_options *options,
					 struct reader **ret);
// The descriptor and the bytes stay the caller's, and must outlast the reader. A regular file is
// read from its start, wherever the descriptor stands.
MUST_USE struct pdata_error *
reader_open_fd(int fd, const char *name, const struct reader_options *options, struct reader **ret);
MUST_USE struct pdata_error *reader_open_memory(struct span bytes, const char *name,
						struct reader **ret);
void reader_close(struct reader *reader);
DEFINE_GUARD(reader_guard, struct reader, reader_close)

// A finished file is described in full once it is open. A pipe or an unfinished file is described
// by its leading records, and goes on gaining features, sections and events until its last
// record has been read once; a feature's bytes may move until then.
struct recording *reader_recording(struct reader *reader);

// The next record in file order, or NULL at the end; borrowed until the next call.
// A compressed record is followed by those inside it. A directory's files follow one another.
MUST_USE struct pdata_error *reader_next(struct reader *reader, const struct record **ret);
MUST_USE struct pdata_error *reader_rewind(struct reader *reader);

// Read the remaining records and drop them, if that can add to the recording.
MUST_USE struct pdata_error *reader_complete(struct reader *reader);

struct container {
	bool pipe, directory;
	const char *wrapper;	   // "gzip", "xz", "zstd" or NULL.
	const char *folder;	   // Of a directory, where kcore_dir may be; otherwise NULL.
	struct file_header header; // As stored.
	uint64_t size;		   // In bytes, unwrapped; 0 for a pipe that cannot seek.
	bool has_marker, has_tail; // pdata's; see format/sections/.
	bool has_compressed2;	   // Among the records that have been read.
	bool unfinished;	   // The recorder never wrote the features.
};

const struct container *reader_container(const struct reader *reader);

// Read at an offset of the main file, from any thread. Not for a pipe, unless it is rewindable
// and those bytes have been passed.
MUST_USE struct pdata_error *reader_read_at(const struct reader *reader, uint64_t offset,
					    void *bytes, size_t size);

// How many bytes of the input have been passed, for showing progress.
uint64_t reader_position(const struct reader *reader);

struct fault {
	uint64_t offset;
	char *message; // Names the file, the offset and the cause.
};

// Of the faults found so far, the first LIMIT_FAULTS_KEPT in the file; `total` counts them all.
struct faults {
	VECTOR(struct fault) kept;
	uint64_t total;
};

const struct faults *reader_faults(const struct reader *reader);

// Turn an ERROR_FORMAT from decoding the record at `offset` into a fault, so that the caller can
// skip the record. Other errors and NULL pass through. The same fault counts once however often
// the input is read. Any thread may call this.
MUST_USE struct pdata_error *reader_tolerate(struct reader *reader, uint64_t offset,
					     struct pdata_error *error);
