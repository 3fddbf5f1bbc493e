// What a result leaves out: how much was lost, throttled, truncated, unverified or unresolved,
// with the cause and the remedy. Gathered from any number of recordings, and told the same way by
// every command. Zeroed, there are none. The text is copied, so recordings may be closed.
#pragma once

#include "format/base/interner.h"
#include "format/text/json.h"
#include "samples/query/profile.h"
#include "samples/query/reductions.h"
#include "samples/query/unresolved.h"

// An object whose source lines come without their inlined calls.
struct missing_inlines {
	const char *path;
	struct shortfall why;
};

struct caveats {
	uint64_t samples; // All that were selected.
	uint64_t recorded_samples;
	struct losses losses;
	struct reduction_section reduction;
	enum arch unsupported_arch; // Of the stacks that are TRUNCATED_BY_ARCH.
	uint64_t trace_gaps;
	struct buffer gap_messages;
	unresolved_vector unresolved;
	VECTOR(struct missing_inlines) missing_inlines;
	VECTOR(const char *) unverified; // Files in use that no recording could confirm.
	struct interner strings, unresolved_keys, unverified_keys;
};

void caveats_deinit(struct caveats *caveats);

// Add all that there is to say of a profile and its replay. Call it after the names have been
// looked up, since that is what brings files into use.
MUST_USE struct pdata_error *caveats_add_profile(struct caveats *caveats,
						 const struct profile *profile);

// For commands that build no profile: all of that but what has no name.
MUST_USE struct pdata_error *caveats_add_replay(struct caveats *caveats, struct replay *replay,
						uint64_t samples);

// Counts by object what has no name, for commands that meet it sample by sample. Zeroed, it is
// empty. Like a buffer, it keeps a lack of memory to itself until it is added to the caveats.
struct unnamed_counts {
	// First what is in no object, by mode; then by the object's index.
	VECTOR(struct unnamed) by_object;
	bool failed;
};

// `object` is NULL for unmapped addresses.
void unnamed_counts_add(struct unnamed_counts *counts, struct object *object, enum cpu_mode mode,
			uint64_t samples, uint64_t callers);
void unnamed_counts_deinit(struct unnamed_counts *counts);
MUST_USE struct pdata_error *caveats_add_unnamed(struct caveats *caveats,
						 const struct unnamed_counts *counts);

// Nothing may be added once any of the following has been called.

// One message for each caveat, the gravest first, each ending in a NUL. A message may have several
// lines, and holds text from the recording as it is.
void caveats_describe(struct caveats *caveats, struct buffer *messages);
// The same with one line for each, and only the gravest cause where there are several.
void caveats_summarize(struct caveats *caveats, struct buffer *messages);

// The member "caveats" of an open object; see docs/reporting.md.
void caveats_json(struct caveats *caveats, struct json *json);
