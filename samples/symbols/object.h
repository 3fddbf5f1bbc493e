// Objects: the bodies of code that a recording refers to, and all that can be learnt about them.
//
// An object answers from a chain of sources, the first with an answer winning: what the recording
// embeds, then what the live system offers (capture and archive only), then files on this host
// that are proven to match. It loads them at the first question.
//
// A place in an object has two coordinates. The *offset* follows from a sample and a map alone:
// the file offset in a mapped file or vdso, and the run-time address in everything else. The
// *address* is what the object's own tables use: the ELF virtual address in a mapped file or vdso,
// and again the run-time address in everything else.
// Replay aggregates by offset; questions take addresses.
//
// Any thread may ask. Answers live as long as the set of objects. Questions are not cheap: ask
// once per distinct key. A lack of memory makes an answer unknown, and objects_check() fail.
#pragma once

#include "format/recording.h"
#include "readers/symbols/symbol.h"

// These numbers are stored in recordings.
enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_KERNEL,
	OBJECT_MODULE,
	OBJECT_JIT,	  // A process's generated code.
	OBJECT_BPF,	  // One version of a BPF function, trampoline or dispatcher.
	OBJECT_STUB,	  // One version of other generated kernel code, such as a kprobe slot.
	OBJECT_ANONYMOUS, // Memory that holds no known code: the stack, the heap.
};

// What the recording says about an object. Equal identities are one object.
struct object_identity {
	enum object_kind kind;
	struct span path; // As in the map, or the kernel's name for generated code.
	struct span build_id;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	int32_t pid;		     // Of an OBJECT_JIT.
	uint64_t start, size, pgoff; // Of kernel code of every kind, as its record has them.
	uint64_t from, until;	     // Of generated code; 0 and UINT64_MAX where it has no bound.
};

struct object {
	struct object_identity identity;
	uint32_t index;	  // Dense, within its set.
	const char *path; // As `perf script` prints it.
	const char *name; // As `perf report` prints it.
	_Atomic bool
		has_versions; // Its code may change over time, for all that object_at() knows yet.
	bool is_logged;	      // It is a version that its process logged, and the recording does not
			      // embed.
};

static inline bool kind_is_in_kernel(enum object_kind kind)
{
	return kind == OBJECT_KERNEL || kind == OBJECT_MODULE || kind == OBJECT_BPF ||
	       kind == OBJECT_STUB;
}

// A recording holds the code of such an object in other ways than an OBJECT section.
static inline bool object_is_kernel_generated(const struct object *object)
{
	return object->identity.kind == OBJECT_BPF || object->identity.kind == OBJECT_STUB;
}

// Only in these do offsets differ from addresses.
static inline bool object_is_mapped_file(const struct object *object)
{
	return object->identity.kind == OBJECT_FILE || object->identity.kind == OBJECT_VDSO;
}

// Addresses from start to just before end, whose offsets in the object are address + bias.
struct region {
	uint64_t start, end, bias;
	struct object *object;
	struct object *rival; // See samples/replay/moved_text.h. As a rule it is NULL.
};

typedef VECTOR(struct region) region_vector;

enum object_need {
	NEED_NAMES,
	NEED_CODE,
	NEED_LINES,
	NEED_UNWIND,
};

// Why an object cannot answer, for the user.
struct shortfall {
	const char *cause, *remedy; // The remedy may be NULL.
};

// These two say that there is no function at an address, which a false call chain also explains.
#define CAUSE_NOT_IN_TABLES "its tables do not cover these addresses"
#define CAUSE_NOT_CODE "this memory holds no known code"

// One way to answer. Any member may be NULL. Calls are made under the object's lock.
struct object_source {
	enum arch (*arch)(void *state); // ARCH_UNKNOWN passes the question on.
	struct span (*build_id)(void *state);
	size_t (*segments)(void *state, const struct segment **ret);
	const struct symbol *(*symbol)(void *state, uint64_t address);
	// After `symbol`: shorten a stretch around that address to where the answer is the same.
	void (*narrow)(void *state, struct stretch *stretch);
	size_t (*symbols)(void *state, const struct symbol **ret);
	// Faster than `symbols`, by leaving out what object_visit_names() lets it.
	size_t (*mentions)(void *state, struct span word, const struct symbol **ret);
	struct span (*code)(void *state, uint64_t address, uint64_t size);
	bool (*masked)(void *state, uint64_t address, uint64_t size, const char **target_name);
	size_t (*frames)(void *state, uint64_t address, const struct source_frame **ret);
	const char *(*source_text)(void *state, const char *file, uint32_t line);
	const char *(*data_name)(void *state, uint64_t address);
	struct span (*unwind_row)(void *state, uint64_t address);
	bool (*shortfall)(void *state, enum object_need need, struct shortfall *ret);
	void (*destroy)(void *state);
};

// The object owns `state` from here on, even after an error.
MUST_USE struct pdata_error *object_add_source(struct object *object,
					       const struct object_source *source, void *state);
// For a source whose answer a lack of memory has cut short. It makes objects_check() fail.
void object_lacked_memory(struct object *object);
// For a source whose frames lack inlined calls. The first cause is kept; its text is borrowed.
void object_note_missing_inlines(struct object *object, struct shortfall why);
// Add an ELF file, if it matches the identity, and its debug files. Takes the descriptor.
MUST_USE struct pdata_error *object_add_elf(struct object *object, int fd, const char *path);
MUST_USE struct pdata_error *object_add_elf_image(struct object *object, struct span image);
// Add symbols, known to be the recorded ones, as /proc/kallsyms or perf-PID.map has them.
MUST_USE struct pdata_error *object_add_kallsyms(struct object *object, struct span text);
MUST_USE struct pdata_error *object_add_jit_map(struct object *object, struct span text);
// Add the names, code and lines in a process's jit-PID.dump, or on a later call what it has gained.
// The descriptor stays open.
MUST_USE struct pdata_error *object_add_jitdump(struct object *object, int fd, const char *path);

struct object_options {
	bool file_only;
	bool ignore_embedded; // For those who need more of a binary than a recording holds.
	bool debuginfod;
	bool no_demangle;
	bool follows_jit; // Samples are asked about as they are taken, so the newest code is
			  // theirs.
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir;
	const char *folder; // Of a directory recording.

	// Lets capture and archive add sources from the live system as an object loads.
	struct pdata_error *(*add_live_sources)(void *context, struct object *object);
	void *live_context;

	// Set by replay. Appends all that a process ever mapped.
	struct pdata_error *(*list_maps)(void *context, int32_t pid, region_vector *ret);
	void *maps_context;
};

struct objects;

MUST_USE struct pdata_error *objects_create(const struct recording *recording,
					    const struct object_options *options,
					    struct objects **ret);
void objects_destroy(struct objects *objects);
MUST_USE struct pdata_error *objects_check(const struct objects *objects);

// The object with this identity, made if it is new. A missing build id is taken from BUILD_ID.
// Members that do not apply to the kind are ignored, and an `until` of 0 is no bound. A vdso's
// `start` only tells whether it is a 32-bit process's.
MUST_USE struct pdata_error *objects_intern(struct objects *objects,
					    const struct object_identity *identity, int32_t pid,
					    struct object **ret);
size_t objects_count(const struct objects *objects);
struct object *objects_get(const struct objects *objects, size_t index);

// For an object with versions, the one that held the offset at that time, or else itself.
// A version's identity is its object's, with start, size, from and until set. It joins the set when
// it is first asked for, so its index depends on the order of the questions. This call is cheap.
struct object *object_at(struct object *object, uint64_t offset, uint64_t time);

// Whether it has been asked anything that the recording could not answer.
bool object_is_in_use(struct object *object);

enum arch object_arch(struct object *object);
// The whole id of the code that was found, or else the recorded one.
struct span object_build_id(struct object *object);
size_t object_segments(struct object *object, const struct segment **ret);
bool object_address(struct object *object, uint64_t offset, uint64_t *ret);

// The function that holds the address, or NULL. One function is always one pointer.
const struct symbol *object_symbol(struct object *object, uint64_t address);
// The same for the offset at the heart of a stretch of offsets, which is shortened to where the
// answer holds.
const struct symbol *object_symbol_around(struct object *object, struct stretch *offsets);
// Whether only its bounds are known, from unwind tables. Its name is then "unnamed@0xADDRESS", and
// gives way to a real one from any later source.
bool symbol_is_unnamed(const struct symbol *symbol);
// Every name of every function, aliases too, in no order. object_symbol() gives the function that
// one stands for. A `word` makes this much faster: it may leave out the names that lack it, the
// unnamed functions, and the PLT entries of functions that the object itself has.
MUST_USE struct pdata_error *
object_visit_names(struct object *object, struct span word,
		   struct pdata_error *(*visit)(void *context, const struct symbol *named),
		   void *context);
// Demangled, as perf shows it.
const char *symbol_display_name(struct object *object, const struct symbol *symbol);
// Likewise for the function of a source_frame.
const char *object_display_name(struct object *object, const char *name);

// All `size` bytes, or the empty span.
struct span object_code(struct object *object, uint64_t address, uint64_t size);
// Whether an address is missing from these bytes of code, because redaction masked it or a module's
// file leaves it to the kernel; and the name of what it points to, or NULL.
bool object_masked(struct object *object, uint64_t address, uint64_t size,
		   const char **target_name);
// Innermost first; the last is in the symbol itself. 0 where there is no line information.
size_t object_frames(struct object *object, uint64_t address, const struct source_frame **ret);
const char *object_source_text(struct object *object, const char *file, uint32_t line);
// The name of what is not a function: a variable, a GOT slot, a BPF map. NULL if unknown.
// It is mangled, and may end in "+0x8" or "@got"; object_display_name() takes that.
const char *object_data_name(struct object *object, uint64_t address);
// How to find the caller, in the portable form of format/sections/unwind_row.h; or empty.
struct span object_unwind_row(struct object *object, uint64_t address);

// The ELF file that has its full symbol table, or else its binary, or NULL. Whoever reads it must
// be the only one to use the object meanwhile.
struct elf_file *object_symbol_file(struct object *object);

struct shortfall object_shortfall(struct object *object, enum object_need need);
// A file in use that nothing in the recording could confirm, or NULL.
const char *object_unverified_file(struct object *object);
// Why an answer of object_frames() has lacked its inlined calls. There is no cause if none has.
struct shortfall object_missing_inlines(struct object *object);
