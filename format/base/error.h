// Errors are objects. A function that can fail returns one, or NULL for success, and the caller
// owns it. Messages start in lower case, name the file and offset where there is one, and say
// what was claimed and what was found.
#pragma once

#include "format/base/macros.h"

enum error_code {
	ERROR_NO_MEMORY = 1,
	ERROR_SYSTEM,	   // A system call failed; see errnum.
	ERROR_USAGE,	   // The caller or the user asked for something meaningless.
	ERROR_FORMAT,	   // The input is not what it should be.
	ERROR_LIMIT,	   // The input is past one of the limits in format/limits.h.
	ERROR_UNSUPPORTED, // Valid, but this build or this machine cannot do it.
	ERROR_NOT_FOUND,
};

struct pdata_error {
	enum error_code code;
	int errnum;
	char *message;
	char *remedy; // What the user can do about it, or NULL.
};

// Return from the calling function if the expression gives an error.
#define TRY(expression) \
	do { \
		struct pdata_error *tried_ = (expression); \
		if (unlikely(tried_)) \
			return tried_; \
	} while (0)

#define NEW_ERROR MUST_USE __attribute__((returns_nonnull, cold))

NEW_ERROR struct pdata_error *error_no_memory(void);
NEW_ERROR PRINTF_LIKE(2, 3) struct pdata_error *error_new(enum error_code code, const char *format,
							  ...);

// The message, a colon, and the description of errnum.
NEW_ERROR PRINTF_LIKE(2, 3) struct pdata_error *error_system(int errnum, const char *format, ...);

// Put context and a colon before the message. Both of these pass NULL through.
MUST_USE PRINTF_LIKE(2, 3) struct pdata_error *error_prefix(struct pdata_error *error,
							    const char *format, ...);
MUST_USE PRINTF_LIKE(2, 3) struct pdata_error *error_remedy(struct pdata_error *error,
							    const char *format, ...);

void error_destroy(struct pdata_error *error);
DEFINE_GUARD(error_guard, struct pdata_error, error_destroy)

// For optional work: forget the error, unless it is a lack of memory, which must never pass for
// a missing name.
MUST_USE struct pdata_error *error_forgive(struct pdata_error *error);
