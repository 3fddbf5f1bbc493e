// Embedding: ask the objects all that a recording's readers will ask, and keep the answers.
#pragma once

#include "samples/embed/excerpt.h"
#include "samples/replay/replay.h"

struct embed_options {
	bool no_code;
	bool no_unwind_rows;
	bool with_source;
};

// Zeroed, it is empty. It borrows from the replay.
struct embedding {
	struct replay *replay;
	VECTOR(struct excerpt *) excerpts; // By object index; NULL where nothing is needed.
	VECTOR(struct excerpt *) others;   // Embedded already, of objects that no sample needs.
};

void embedding_deinit(struct embedding *embedding);

// Gather what the replay's samples need. Nothing that its recording embeds already is lost.
MUST_USE struct pdata_error *embedding_gather(struct embedding *embedding, struct replay *replay,
					      const struct embed_options *options);

// Replace a recording's OBJECT sections, and give BUILD_ID an entry for each embedded file.
// This is not the replay's own recording.
MUST_USE struct pdata_error *embedding_store(const struct embedding *embedding,
					     struct recording *recording);
