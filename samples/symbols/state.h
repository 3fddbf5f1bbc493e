// The private side of objects, shared by the files in this folder.
//
// An object's lock may be held while taking its kernel's or its parent's, and any of those while
// taking the set's.
#pragma once

#include <stdatomic.h>

#include "format/base/interner.h"
#include "format/base/lock.h"
#include "format/base/path.h"
#include "format/sections/unwind_row.h"
#include "readers/symbols/simpleperf.h"
#include "samples/symbols/object.h"

#define UNNAMED_PREFIX "unnamed@"

// What the BUILD_ID feature says, by path.
struct recorded_ids {
	struct interner paths;
	VECTOR(struct span) ids; // Empty where one path has several.
	struct arena arena;
	size_t feature_size; // When it was indexed; a stream's grows.
};

// What the recording says was left out of it.
struct omitted {
	uint64_t redacted;			// REDACTED_ bits.
	const char *kernel_names, *kernel_code; // Why the kernel withheld them, or NULL.
	struct arena arena;
	size_t section_count; // When it was read.
};

struct objects {
	const struct recording *recording;
	struct object_options options;
	enum arch arch;
	struct embedded *embedded;
	simpleperf_files simpleperf_files;
	atomic_bool out_of_memory;

	pthread_mutex_t lock; // Guards the rest.
	VECTOR(struct object_state *) all;
	struct object_state *kernel;	// The first, or NULL.
	struct interner places;		// A path on a device,
	VECTOR(uint32_t) last_at_place; // and the last object that was there.
	struct table jitdumps;		// The first that each pid mapped, as a struct object.
	struct interner keys;
	VECTOR(struct object_state *) by_key;
	struct recorded_ids recorded_ids;
	struct omitted omitted;
	struct buffer key;
};

// The sources come in stages, each added only when those before it lack an answer.
enum stage {
	STAGE_EMBEDDED,
	STAGE_LIVE,
	STAGE_FILES,
	STAGE_DONE,
};

struct link {
	const struct object_source *source;
	void *state;
};

struct object_state {
	struct object object;
	struct objects *set;
	struct object_state *parent; // Of a version.
	uint32_t place;		     // Among the set's.
	bool id_is_by_path;	     // The build id is from BUILD_ID, not from its own map.
	struct jit_versions *_Atomic versions;

	pthread_mutex_t lock; // Guards the rest. Recursive, since a stage adds sources under it.
	enum stage next_stage;
	VECTOR(struct link) chain;
	struct arena arena;
	struct table display_names;
	struct interner unwind_rows;
	struct table code;	  // What has been read, as a span by its address.
	struct shortfall refusal; // The first reason why a file that was found is not used.
	const char *unverified;
	struct shortfall missing_inlines;

	// Sources that others build on. The chain owns them.
	struct elf_source *elf;
	struct kallsyms_source *kallsyms;
	const struct jitdump *jitdump;
	bool has_jit_map;
};

static inline struct object_state *state_of(struct object *object)
{
	return CONTAINER_OF(object, struct object_state, object);
}

// Add the next stage's sources, under the lock. False once there are no more stages.
bool state_load_stage(struct object_state *state);

// A source cannot return an error, so it hands it over here: a lack of memory is kept for
// objects_check(), and anything else as the refusal. True if there was no error.
bool state_succeeds(struct object_state *state, struct pdata_error *error);
// Likewise for an allocation. Returns the pointer.
void *state_allocated(struct object_state *state, void *pointer);

// An error's words, which then last as long as the object.
struct shortfall state_keep_shortfall(struct object_state *state, const struct pdata_error *error);

// The encoded row, which lasts as long as the object.
struct span state_keep_row(struct object_state *state, const struct unwind_row *row);

// Why the object cannot answer, if no source knows better.
struct shortfall state_general_shortfall(struct object_state *state, enum object_need need);

// Each of these adds what the recording or this host's files offer to a kind of object.
MUST_USE struct pdata_error *simpleperf_add_source(struct object_state *state);
MUST_USE struct pdata_error *elf_add_files(struct object_state *state);
MUST_USE struct pdata_error *kernel_add_files(struct object_state *state);
MUST_USE struct pdata_error *module_add_files(struct object_state *state);
MUST_USE struct pdata_error *jit_add_files(struct object_state *state);
MUST_USE struct pdata_error *source_files_add(struct object_state *state);

void jit_versions_destroy(struct jit_versions *versions);

// A JIT object's jitdump, for which it loads stages as needed; or NULL.
const struct jitdump *jit_load_dump(struct object_state *state);

// The recorded id of an object, or the empty span. Under the set's lock.
MUST_USE struct pdata_error *
recorded_id_find(struct objects *objects, const struct object_identity *identity, struct span *ret);
void recorded_ids_deinit(struct recorded_ids *ids);

// "nf-nat" from "/lib/modules/6.1/nf-nat.ko.xz" or "[nf-nat]".
struct span module_name(struct span path);
