// Finding an object's files on this host, and proving that they are the recorded ones.
#pragma once

#include "readers/elf/file.h"
#include "samples/symbols/state.h"

// What a file is wanted for. One file may serve for all three.
enum role {
	ROLE_CODE,
	ROLE_SYMBOLS,
	ROLE_LINES,
	ROLE_COUNT,
};

bool elf_serves(const struct elf_file *file, enum role role);

// The first file in the order of search that is proven and serves, or NULL. `binary` is the
// object's own file if that is known. The caller owns the result.
struct elf_file *search_elf(struct object_state *state, enum role role, struct elf_file *binary);
// The file into which dwz moved the debug information that `debug` shares with others, or NULL.
struct elf_file *search_supplement(struct object_state *state, struct elf_file *debug);

// An error unless the file has the recorded architecture, and the recorded build id if any.
MUST_USE struct pdata_error *proof_check_identity(struct object_state *state,
						  const struct elf_file *file);
// For a file without a recorded build id: an error if anything else shows that it is another one.
MUST_USE struct pdata_error *proof_check_without_id(struct object_state *state,
						    const struct elf_file *file, bool is_named);
// For a file with the recorded build id: an error if that id may be another module's or function's.
// `found_by_id` says that nothing in the file's path ties it to the object.
MUST_USE struct pdata_error *proof_check_owner(struct object_state *state, struct elf_file *file,
					       bool found_by_id);
// An error if the object's build id may be that of another file that had the same path.
MUST_USE struct pdata_error *proof_check_not_replaced(struct object_state *state);

// How far KASLR moved a kernel from where this vmlinux has it. An error if it is another kernel.
MUST_USE struct pdata_error *kernel_place_vmlinux(struct object_state *state, struct elf_file *file,
						  uint64_t *shift);

typedef VECTOR(const char *) path_list;

// The folders that have perf's build-id layout, in the order of search.
MUST_USE struct pdata_error *search_cache_folders(const struct objects *objects,
						  struct arena *arena, path_list *ret);
// The ways to spell an id in a file name, since zeros at its end may be padding. Returns how many.
size_t search_id_spellings(struct span id, struct build_id_text ret[static 3]);

// The recording's path with the file name replaced, or NULL.
const char *search_beside_recording(struct object_state *state, const char *name);

// Read a whole file. One that the user named may be anything, /proc/kallsyms or a pipe too.
MUST_USE struct pdata_error *search_read_file(const char *path, bool is_named, struct buffer *out);

// Forget an error that only says that a file is not there.
MUST_USE struct pdata_error *error_forgive_absence(struct pdata_error *error);
