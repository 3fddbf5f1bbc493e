// What the parts of the public interface share.
#pragma once

#include "format/public/pdata.h"
#include "format/recording.h"

// Here, so that a writer can copy a reader's description without knowing how to read.
struct pdata_reader {
	struct reader *reader;
	const struct recording *recording;
	bool streams;
	const struct record *current;
	struct pdata_record record;
	struct pdata_value value;
};

// Flags from a later version must fail, not be ignored.
MUST_USE struct pdata_error *public_check_flags(unsigned flags, unsigned known);
// Copy a struct that starts with its size. A caller built against a later version may pass a longer
// one, if it sets nothing new.
MUST_USE struct pdata_error *public_take_struct(const void *given, size_t least, void *ret,
						size_t size);
MUST_USE struct pdata_error *public_check_complete(const struct pdata_reader *reader);
