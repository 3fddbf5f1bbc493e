// A version of generated code, as the source that answers for its object.
// Private to samples/bpf/.
#pragma once

#include "samples/bpf/lives.h"
#include "samples/bpf/map_names.h"

struct body {
	struct generated_version version;
	const struct recording *recording;
	struct symbol symbol;
	uint64_t from, until;
	bool is_bpf;

	struct span code;
	bool over_limit; // There is code, but too many versions of it to keep.
	bool explained;	 // A section gives the two below.
	enum code_status status;
	const char *reason;

	const struct program *program; // Either may be NULL.
	const struct program_function *function;
	struct map_names maps;
	const char *cause; // Of the shortfall, once it has been asked for.
};

// Take all but the code and the interval from a life, whose text must outlast the body.
void body_describe(struct body *body, const struct life *life);
void body_deinit(struct body *body);

// Make its object, or bring that up to date.
MUST_USE struct pdata_error *body_publish(struct body *body, struct objects *objects);
