// Embedding: ask the objects all that a recording's readers will ask, and keep the answers.
#pragma once

#include "samples/embed/excerpt.h"
#include "samples/query/profile.h"

struct embed_options {
	bool no_code;
	bool no_unwind_rows;
	bool with_source;
	bool with_bpf; // Also what the recording's BPF features and images say already.

	// Optional. Whether to keep a function's code (NEED_CODE), or the lines of its frames
	// (NEED_LINES). With this, nothing else of what the recording embeds is kept either.
	bool (*is_worth)(const void *context, const struct symbol *symbol, enum object_need need);
	const void *context;
};

// Zeroed, it is empty. It borrows from the replay.
struct embedding {
	struct replay *replay;
	VECTOR(struct excerpt *) excerpts; // By object index; NULL where nothing is needed.
	VECTOR(struct span) others; // The recording's sections for objects that no sample needs.
};

void embedding_deinit(struct embedding *embedding);

// Gather what the samples need, from a profile with stacks. Unless the options say
// otherwise, nothing that its recording embeds already is lost.
MUST_USE struct pdata_error *embedding_gather(struct embedding *embedding,
					      const struct profile *profile,
					      const struct embed_options *options);

// Replace a recording's OBJECT sections, and give BUILD_ID an entry for each embedded file.
// This is not the replay's own recording.
MUST_USE struct pdata_error *embedding_store(const struct embedding *embedding,
					     struct recording *recording);
