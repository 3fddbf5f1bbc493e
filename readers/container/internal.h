// What the parts of the reader share.
#pragma once

#include <pthread.h>

#include "readers/container/reader.h"
#include "readers/container/source.h"

enum {
	COMPRESSED2_HEAD_SIZE = 16,
};

// The records inside compressed ones.
struct inflater {
	struct unwrapper *zstd;
	struct span input; // What is left of the current compressed record.
	uint64_t offset;   // Of that record.
	struct buffer bytes;
	size_t used;
	struct pdata_error *damage; // Comes after the records in `bytes`.
	bool active;		    // There may be records to hand out.
	bool broken;		    // Nothing can be read before a new frame starts.
};

// Pieces of something larger than a record.
struct assembly {
	struct buffer bytes;
	uint32_t content, kind;
	bool open;
};

struct reader {
	struct record record;
	struct window window;
	struct inflater inflater;
	uint64_t passed;    // Records of the recorder's own types since the last rewind.
	uint64_t described; // How many of those have been looked at for what they carry.

	struct recording recording;
	struct container container;
	struct source main, part;
	int owned_fd, part_fd;
	uint64_t data_start, data_end;
	bool is_cut;		    // The records are known to stop where the file does.
	VECTOR(const char *) parts; // The paths of a directory's other files.
	size_t next_part;
	uint64_t earlier_parts_size;

	// What the stream may add to.
	bool takes_events, takes_description, in_prelude, saw_end, finished_once;
	bool from_table[FEATURE_BITS];
	struct assembly chunks;
	struct buffer split; // simpleperf's pieces.
	struct buffer event_types;
	uint64_t metadata_size;

	pthread_mutex_t fault_lock;
	struct faults faults;
	struct table faults_seen;
};

// faults.c. Note a fault in the file being read.
MUST_USE PRINTF_LIKE(3, 4) struct pdata_error *reader_fault(struct reader *reader, uint64_t offset,
							    const char *format, ...);
// Likewise from an ERROR_FORMAT that does not say where. Other errors gain the place and pass.
MUST_USE struct pdata_error *reader_fault_from(struct reader *reader, uint64_t offset,
					       struct pdata_error *error);

// foreign.c. The error for something that is no recording, saying what it is instead.
NEW_ERROR struct pdata_error *foreign_describe(const struct source *source, struct span start);

// header.c. Read the header and, of a file, all that it points to. Leaves the window on the
// records.
MUST_USE struct pdata_error *header_read(struct reader *reader, bool rewindable);

// features.c
MUST_USE struct pdata_error *features_read(struct reader *reader);
// Mark a feature that does not fit its layout, and note the fault.
MUST_USE struct pdata_error *features_check(struct reader *reader, unsigned bit);
// Count bytes against LIMIT_METADATA_SIZE.
MUST_USE struct pdata_error *features_charge(struct reader *reader, uint64_t size);
// Append bytes of the main file that are known to be there.
MUST_USE struct pdata_error *features_load(struct reader *reader, uint64_t offset, uint64_t size,
					   struct buffer *out);

// tail.c. If `bytes`, which are at `offset`, end in a tail, take its sections and shorten them.
MUST_USE struct pdata_error *tail_read(struct reader *reader, uint64_t offset, struct span *bytes);
// Look for the tail at the end of the file, when the feature table did not lead to it.
MUST_USE struct pdata_error *tail_recover(struct reader *reader);

// framing.c. Set the reader's record to the next one in its window; its size is 0 at the end.
MUST_USE struct pdata_error *framing_next(struct reader *reader);
// Whether the window is at a record that is past doubt.
MUST_USE struct pdata_error *framing_is_certain(struct reader *reader, bool *ret);

// inflater.c
MUST_USE struct pdata_error *inflater_start(struct reader *reader, const struct record *record);
// Set the reader's record to the next one inside, or become inactive.
MUST_USE struct pdata_error *inflater_next(struct reader *reader);
// Forget the stream: after damage, until a new frame.
void inflater_reset(struct inflater *inflater, bool broken);

// carriers.c. Add what a record says of the events, features and sections to the recording.
MUST_USE struct pdata_error *carriers_take(struct reader *reader, const struct record *record);
MUST_USE struct pdata_error *carriers_name_events(struct reader *reader);
