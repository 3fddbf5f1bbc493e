// Stepping through an event string or an address filter, and pointing at a mistake in it.
#pragma once

#include "format/base/bytes.h"
#include "format/base/error.h"

#define SPACES " \t\n"

struct scanner {
	const char *text, *at;
};

// Step over this text, if it comes next.
bool scanner_accept(struct scanner *scanner, const char *text);

// Take characters up to one of `stops`, or to the end.
struct span scanner_until(struct scanner *scanner, const char *stops);

// A whole number, which ends at one of `stops`. `what` names it in the error.
MUST_USE struct pdata_error *scanner_number(struct scanner *scanner, const char *stops,
					    const char *what, uint64_t *ret);

// The empty span at the current position.
static inline struct span scanner_here(const struct scanner *scanner)
{
	return span_of(scanner->at, 0);
}

static inline struct span scanner_since(const struct scanner *scanner, const char *start)
{
	return span_of(start, scanner->at - start);
}

// Follow an error's message with the text, and marks under `culprit`. NULL passes through.
MUST_USE struct pdata_error *scanner_point(const struct scanner *scanner, struct span culprit,
					   struct pdata_error *error);

#define scanner_mistake(scanner, culprit, ...) \
	scanner_point((scanner), (culprit), error_new(ERROR_USAGE, __VA_ARGS__))
