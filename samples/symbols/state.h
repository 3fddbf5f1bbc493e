// The private side of objects, shared by the files in this folder.
//
// An object's lock may be held while taking its kernel's or its process's, and any of those while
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
	char *configured_cache; // Where perf's settings put its build-id cache, or NULL.
	simpleperf_files simpleperf_files;
	atomic_bool out_of_memory;

	pthread_mutex_t lock; // Guards the rest.
	VECTOR(struct object *) all;
	VECTOR(struct object_state *) states;
	struct object_state *kernel;		  // The first, or NULL.
	VECTOR(struct object_state *) generators; // The OBJECT_JIT of each process that has one.
	struct interner unique_ids;	      // The build ids that should each stand for one name,
	VECTOR(const char *) unique_id_names; // and that name; NULL if there are several.
	struct interner places;		      // A path on a device,
	VECTOR(uint32_t) last_at_place;	      // and the last object that was there.
	struct table jitdumps;		      // The first that each pid mapped, as a struct object.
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
	STAGE_LENT_NAMES,
	STAGE_DONE,
};

struct link {
	const struct object_source *source;
	void *state;
};

struct object_state {
	struct object object;
	// Kept, so that turning an offset into an address takes no lock.
	const struct segment *segments;
	atomic_size_t segment_count;
	struct objects *set;
	struct object_state *parent; // Of an embedded version.
	uint32_t place;		     // Among the set's.
	int32_t first_pid;	     // Of the first process that mapped it.
	bool id_is_by_path;	     // The build id is from BUILD_ID, not from its own map.
	atomic_bool knows_versions;
	struct jit_log *versions; // What tells them apart, once they are known; or NULL.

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
	struct jit_log *last_dump, *last_map_update;
	bool has_jit_map;

	// Of a process: the maps of files whose addresses nothing else ever had, by object.
	bool knows_own_files;
	region_vector own_files;
};

// A version of generated code that has only what its process logged. There can be millions, so it
// has no state of its own: it shares its process's lock and memory, and has a chain of one link.
struct logged_version {
	struct object object;
	struct logged_code {
		struct jit_log *log;
		const struct jit_code *code; // NULL for all that never shared an address.
	} logged;
};

extern const struct object_source logged_code_answers; // Its state is a struct logged_code.

struct object_state *logged_version_owner(struct object *object);

static inline struct object_state *state_of(struct object *object)
{
	return unlikely(object->is_logged) ? logged_version_owner(object)
					   : CONTAINER_OF(object, struct object_state, object);
}

// Give an object that is not interned its index. Its maker keeps it as long as the set.
MUST_USE struct pdata_error *objects_enlist(struct objects *objects, struct object *object);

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
MUST_USE struct pdata_error *lent_names_add(struct object_state *state);

// The recorded id of an object, or the empty span. Under the set's lock.
MUST_USE struct pdata_error *
recorded_id_find(struct objects *objects, const struct object_identity *identity, struct span *ret);
void recorded_ids_deinit(struct recorded_ids *ids);

// "nf-nat" from "/lib/modules/6.1/nf-nat.ko.xz" or "[nf-nat]".
struct span module_name(struct span path);

// Whether it is one of the files that `perf inject --jit` writes, each with one function.
static inline bool object_is_injected(const struct object *object)
{
	return object->identity.kind == OBJECT_FILE &&
	       span_starts_with(span_of_string(object->name), span_of_string("jitted-"));
}

// Whether the recording gives its build id to code of another name too. The id then proves nothing.
bool state_shares_id(struct object_state *state);
