// Whether a file on this host is the one that was recorded.
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "format/base/cursor.h"
#include "readers/file.h"
#include "samples/symbols/search.h"

#define GET_INODE_GENERATION _IOR('v', 1, long)
#define FIND_THE_OLD_ONE "Put the recorded build under --symfs, or use --debuginfod."
#define NAME_IT "Use `--symfs /` if you know that it is the same build."

static bool can_run(enum arch kernel, enum arch code)
{
	return kernel == code || kernel == ARCH_UNKNOWN ||
	       (kernel == ARCH_X86_64 && code == ARCH_I386) ||
	       (kernel == ARCH_ARM64 && code == ARCH_ARM);
}

struct pdata_error *proof_check_identity(struct object_state *state, const struct elf_file *file)
{
	struct span recorded = state->object.identity.build_id,
		    found = build_id_span(&file->build_id);
	if (build_id_matches(recorded, found))
		return NULL;
	if (recorded.size)
		return error_remedy(error_new(ERROR_NOT_FOUND,
					      "%s has build id %s, but %s was recorded", file->path,
					      found.size ? build_id_text(found).hex : "none",
					      build_id_text(recorded).hex),
				    state->object.identity.kind == OBJECT_KERNEL
					    ? "Give --vmlinux or --kallsyms the recorded kernel's."
					    : FIND_THE_OLD_ONE);
	if (can_run(state->set->arch, file->arch))
		return NULL;
	return error_remedy(error_new(ERROR_NOT_FOUND, "%s is for %s, but the recording is from %s",
				      file->path, arch_name(file->arch),
				      arch_name(state->set->arch)),
			    "Put the recording host's files under --symfs.");
}

// Devices are not compared: overlays, subvolumes and reboots all change them.
static bool is_same_inode(const struct object *object, int fd)
{
	const struct object_identity *identity = &object->identity;
	struct stat status;
	if (fstat(fd, &status) || status.st_ino != identity->inode)
		return false;
	// perf makes the generation up.
	if (object_is_injected(object) && identity->inode_generation == 1)
		return true;
	union {
		long room;
		uint32_t value;
	} generation = {0};
	return !identity->inode_generation || ioctl(fd, GET_INODE_GENERATION, &generation) ||
	       generation.value == (uint32_t)identity->inode_generation;
}

// A file that is overwritten keeps its inode.
static bool is_newer_than_recording(const struct object_state *state, int fd)
{
	const char *name = state->set->recording->name;
	struct stat file, recording;
	if (!name || fstat(fd, &file) || stat(name, &recording) || !S_ISREG(recording.st_mode))
		return false;
	if (file.st_mtim.tv_sec != recording.st_mtim.tv_sec)
		return file.st_mtim.tv_sec > recording.st_mtim.tv_sec;
	return file.st_mtim.tv_nsec > recording.st_mtim.tv_nsec;
}

static struct pdata_error *note_unverified(struct object_state *state, const char *path)
{
	state->unverified = arena_copy(&state->arena, span_of_string(path));
	return state->unverified ? NULL : error_no_memory();
}

struct pdata_error *proof_check_without_id(struct object_state *state, const struct elf_file *file,
					   bool is_named)
{
	const struct object_identity *identity = &state->object.identity;
	bool same_inode = identity->inode && is_same_inode(&state->object, file->fd);
	if (same_inode && !is_newer_than_recording(state, file->fd))
		return NULL;
	if (is_named || (!identity->inode && identity->kind == OBJECT_FILE))
		return note_unverified(state, file->path);
	const char *cause = same_inode	      ? "has changed since the recording"
			    : identity->inode ? "is not the inode that was mapped"
					      : "may belong to another kernel";
	return error_remedy(error_new(ERROR_NOT_FOUND, "%s %s, and no build id was recorded",
				      file->path, cause),
			    NAME_IT);
}

// "nf_nat" from a module's file, or the empty span.
static struct pdata_error *read_module_name(struct elf_file *file, struct span *ret)
{
	struct span facts;
	TRY(elf_section_read(file, elf_section_named(file, ".modinfo"), &facts));
	*ret = span_of(NULL, 0);
	for (struct cursor c = cursor_over(facts, file->order); cursor_left(&c) && !c.overrun;) {
		struct span fact = cursor_string(&c);
		if (span_starts_with(fact, span_of_string("name=")))
			*ret = span_slice(fact, strlen("name="), fact.size);
	}
	return NULL;
}

struct pdata_error *proof_check_owner(struct object_state *state, struct elf_file *file,
				      bool found_by_id)
{
	const struct object *object = &state->object;
	struct span name = {0};
	if (object->identity.kind == OBJECT_MODULE)
		TRY(read_module_name(file, &name));
	struct pdata_error *error = NULL;
	if (name.size && !span_equal(name, module_name(span_of_string(object->name))))
		error = error_new(ERROR_NOT_FOUND,
				  "its recorded build id is that of the module %.*s",
				  SPAN_ARGS(name));
	else if (!name.size && found_by_id && state_shares_id(state))
		error = error_new(
			ERROR_NOT_FOUND,
			"the recording gives its build id to other code too, so %s may not be its file",
			file->path);
	if (object->identity.kind != OBJECT_MODULE)
		return error_remedy(
			error,
			"Run `perf inject --jit` again, or read the recording from before it.");
	return error_remedy(error,
			    "Give --kallsyms a copy of /proc/kallsyms from the recorded boot.");
}

static bool is_last_at_its_place(const struct object_state *state)
{
	LOCK(&state->set->lock);
	return state->set->last_at_place.items[state->place] == state->object.index;
}

// perf reads build ids when it stops, from whichever file has the path then.
struct pdata_error *proof_check_not_replaced(struct object_state *state)
{
	const struct object_identity *identity = &state->object.identity;
	if (!state->id_is_by_path || !identity->build_id.size || !identity->inode ||
	    is_last_at_its_place(state))
		return NULL;
	AUTO_CLOSE int fd = -1;
	TRY(error_forgive(file_open_regular(state->object.path, &fd, NULL)));
	if (fd >= 0 && is_same_inode(&state->object, fd))
		return NULL;
	return error_remedy(
		error_new(ERROR_NOT_FOUND,
			  "%s was replaced while recording, and the build id is a later file's",
			  state->object.path),
		"Record with `pdata capture` or `perf record --buildid-mmap`.");
}
