// The branches of one binary, gathered from any number of recordings, for a compiler or an
// optimizer to read. docs/compilers.md describes the formats.
#pragma once

#include "samples/branches/runs.h"
#include "samples/export/outlet.h"

// Set the first four, and zero the rest.
struct binary_profile {
	// The binary is the one of these that has the most branches, a program before a library.
	const char *names; // NULL for any.
	const char *file;  // A copy of the binary, which also tells which one is meant; or NULL.
	bool wants_samples;

	// Those of the first recording that has the binary. That replay must outlast the profile.
	struct replay *replay;
	struct object *object;

	struct branch_counts counts; // Only those that touch the binary. All else is in no object.
	struct table samples;	     // By offset: how many samples were taken there.
	uint64_t all_branches;	     // Of the recordings.
	uint64_t own_branches;	     // Those that touch the binary,
	uint64_t strays;	     // and the ends of these that lie outside its file's segments.
	uint64_t other_builds;	     // Those that touch a namesake with another build id.
	struct range_census census;  // Of the ranges that touch the binary. A writer fills it in.
	bool is_unchecked;	     // Without the binary, ranges could only be checked for length.
};

void binary_profile_deinit(struct binary_profile *profile);

MUST_USE struct pdata_error *binary_profile_add(struct binary_profile *profile,
						struct replay *replay);
// Call it once, after the last recording. It is an error if none had the binary.
MUST_USE struct pdata_error *binary_profile_finish(struct binary_profile *profile);

// For the writers.

// An error that says why the binary's file cannot give something, and what to do.
NEW_ERROR struct pdata_error *binary_profile_lacks(const struct binary_profile *profile,
						   enum object_need need);

// Visit each function that a branch leaves, in order of address, and take the census of the ranges.
typedef struct pdata_error *function_visit(void *context, const struct symbol *function,
					   const struct function_runs *runs);
MUST_USE struct pdata_error *binary_profile_visit(struct binary_profile *profile,
						  function_visit *visit, void *context);

typedef struct pdata_error *binary_profile_writer(struct binary_profile *profile,
						  struct outlet *outlet);
MUST_USE binary_profile_writer autofdo_write, llvm_sample_write, bolt_write;
