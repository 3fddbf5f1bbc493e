// A draft: a recording in a temporary file. Each step of a reduction makes one from another.
#pragma once

#include "format/sections/reduction.h"
#include "samples/replay/replay.h"
#include "samples/rewrite/rewrite.h"

// Zeroed, there is none.
struct draft {
	struct output_file file;
	uint64_t size;

	// After draft_open().
	struct reader *reader;
	struct recording *recording;
	struct replay *replay;
};

void draft_deinit(struct draft *draft);

// Put one draft in the place of another, and leave none in its own.
void draft_move(struct draft *to, struct draft *from);

// As rewrite_to_file(), replacing what the draft held.
MUST_USE struct pdata_error *draft_write(struct draft *draft, struct reader *reader,
					 struct recording *recording,
					 const struct rewrite_options *options);

// Read it, with nothing but what it embeds. Only a draft whose records are not compressed can be
// the input of a step, since a record's place in the file may be all that tells its time.
MUST_USE struct pdata_error *draft_open(struct draft *draft, unsigned threads);

// Copy its bytes to an output, which the caller commits.
MUST_USE struct pdata_error *draft_deliver(const struct draft *draft,
					   const struct output_file *file);

// Replace the REDUCTION section, with the list of merged events taken from the recording.
MUST_USE struct pdata_error *recording_set_reduction(struct recording *recording,
						     struct reduction_section reduction);
