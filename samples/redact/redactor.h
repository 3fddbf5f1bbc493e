// What the parts of redaction share.
#pragma once

#include "format/sections/redaction.h"
#include "readers/tracing_data.h"
#include "samples/redact/aliases.h"
#include "samples/redact/redact.h"
#include "samples/redact/relocation.h"
#include "samples/rewrite/chains.h"

struct redactor {
	struct redact_input input;
	const struct recording *original;
	struct recording *output;
	enum arch arch;

	struct relocation user, kernel;
	struct relocation generated; // The part of the kernel's that KSYMBOL records name.
	struct aliases aliases;
	struct interner inodes;
	struct table pointers;			     // The number of each that a payload held.
	VECTOR(struct payload_plan *) payload_plans; // By event; NULL without a format to keep.

	struct buffer bytes, unwound, chain, branches, payload; // Of the record at hand.
	struct record record;
};

static inline bool redactor_removes(const struct redactor *redactor, uint64_t what)
{
	return redactor->input.removed & what;
}

// What a map says of its place and its file, in whichever record or section.
struct placement {
	bool in_kernel;
	uint64_t start, size, pgoff;
	struct span path;
};

// records.c: note the addresses and process names in all records, and the moved form of a map.
MUST_USE struct pdata_error *redactor_note_records(struct redactor *redactor);
struct placement redactor_move_map(struct redactor *redactor, struct placement map);
// A number for a file in place of its device and inode; 0 for none.
MUST_USE struct pdata_error *redactor_number_inode(struct redactor *redactor, uint32_t major,
						   uint32_t minor, uint64_t inode,
						   uint64_t generation, uint64_t *ret);

// These add to the output, from features.c, objects.c and bpf.c.
MUST_USE struct pdata_error *redact_events_and_features(struct redactor *redactor);
MUST_USE struct pdata_error *redact_build_ids(struct redactor *redactor,
					      const struct recording *embedded);
MUST_USE struct pdata_error *redact_objects(struct redactor *redactor);
MUST_USE struct pdata_error *redact_bpf(struct redactor *redactor);

// payloads.c: what becomes of each field of a tracepoint, and a payload after that.
MUST_USE struct pdata_error *payload_plan_create(const struct format_file *file,
						 enum byte_order order, struct payload_plan **ret);
void payload_plan_destroy(struct payload_plan *plan);
MUST_USE struct pdata_error *redact_payload(struct redactor *redactor, const struct event *event,
					    struct span *raw);

// Generated kernel code as the output may have it, in `arena`; empty if it must be left out.
MUST_USE struct pdata_error *redact_kernel_code(struct redactor *redactor, uint64_t address,
						struct arena *arena, struct span *code);

// Zero a decoded value's padding, also within its lists, which are encoded anew in `arena`.
MUST_USE struct pdata_error *scrub_padding(layout_fn *layout, const struct scope *scope,
					   void *value, struct arena *arena);
