// Redaction. The output starts empty and gets only what is known to be safe, decoded and encoded
// again, so that neither unknown records nor the padding of known ones can carry anything over.
#pragma once

#include "samples/embed/embed.h"

struct redact_input {
	struct reader *reader;
	struct embedding *embedding; // Gathered `with_bpf`. Its code is masked in place.
	uint64_t removed;	     // REDACTED_ bits.
};

struct redactor;

// Read the records once, and fill the empty `output` with its events, features and sections.
MUST_USE struct pdata_error *redactor_create(const struct redact_input *input,
					     struct recording *output, struct redactor **ret);
void redactor_destroy(struct redactor *redactor);
DEFINE_GUARD(redactor_guard, struct redactor, redactor_destroy)

// The `edit` of rewrite.h.
MUST_USE struct pdata_error *redact_record(void *redactor, const struct record **record);
