// What to tell the user of an object for which nothing was found, and nothing refused.
#include "format/sections/origin.h"
#include "format/sections/redaction.h"
#include "readers/elf/build_id.h"
#include "samples/symbols/state.h"

#define ARCHIVE_THERE "Run `pdata archive` on the recording host"

static const char *const missing[] = {
	[NEED_NAMES] = "the recording embeds no names for these addresses",
	[NEED_CODE] = "the recording embeds no code for it",
	[NEED_LINES] = "the recording embeds no source lines for it",
	[NEED_UNWIND] = "the recording embeds no unwind rows for it",
};

static struct shortfall of_jit(const struct object_state *state, enum object_need need)
{
	if (need == NEED_NAMES && (state->has_jit_map || state->last_dump))
		return (struct shortfall){"the process did not list the code at these addresses",
					  "See that its runtime lists stubs and interpreters too."};
	if (need == NEED_NAMES)
		return (struct shortfall){
			"the process left no perf-PID.map or jitdump for its generated code",
			"Have it write one (node --perf-basic-prof, python -X perf, java -XX:+DumpPerfMapAtExit), and copy that beside the recording."};
	return (struct shortfall){
		"only a jitdump holds generated code and its lines",
		"Record with -k mono while the process writes one (node --perf-prof)."};
}

static struct shortfall of_kernel(const struct object_state *state, enum object_need need)
{
	bool is_module = state->object.identity.kind == OBJECT_MODULE;
	if (need == NEED_NAMES && state->kallsyms)
		return (struct shortfall){"its kallsyms lists no function at these addresses",
					  ARCHIVE_THERE ", as root and before it reboots."};
	if (need == NEED_NAMES)
		return (struct shortfall){
			is_module
				? "no kallsyms of the recorded boot, or matching module file, was found"
				: "no kallsyms or vmlinux of the recorded kernel was found",
			ARCHIVE_THERE ", or give its /proc/kallsyms to --kallsyms."};
	if (is_module)
		return (struct shortfall){"no module file with the recorded build id was found",
					  ARCHIVE_THERE ", or put the module under --symfs."};
	return (struct shortfall){"no vmlinux of the recorded kernel was found",
				  ARCHIVE_THERE ", or use --vmlinux or --debuginfod."};
}

static struct shortfall of_file(struct object_state *state)
{
	struct span id = state->object.identity.build_id;
	if (!id.size)
		return (struct shortfall){
			"the file is not there, and the recording has no build id for it",
			ARCHIVE_THERE ", or put a copy under --symfs."};
	const char *cause = state_allocated(
		state, arena_printf(&state->arena, "no file with build id %s was found",
				    build_id_text(id).hex));
	return (struct shortfall){cause ? cause : "no matching file was found",
				  ARCHIVE_THERE ", or use --symfs, --buildid-dir or --debuginfod."};
}

static const char *why_withheld(struct object_state *state, enum withheld what)
{
	struct span cause = origin_withheld(state->set->recording, what);
	if (!cause.size)
		return NULL;
	return state_allocated(state, arena_copy(&state->set->omitted.arena, cause));
}

// Under the set's lock. A recording that is being made gains sections.
static const struct omitted *read_omitted(struct object_state *state)
{
	const struct recording *recording = state->set->recording;
	struct omitted *omitted = &state->set->omitted;
	if (omitted->section_count != recording->sections.count) {
		omitted->section_count = recording->sections.count;
		omitted->redacted = redaction_removed(recording);
		omitted->kernel_names = why_withheld(state, WITHHELD_KERNEL_SYMBOLS);
		omitted->kernel_code = why_withheld(state, WITHHELD_KERNEL_CODE);
	}
	return omitted;
}

// What the recording itself says was left out of it. The cause is NULL if nothing was.
static struct shortfall as_recorded(struct object_state *state, enum object_need need)
{
	static const char *const fuller = "Ask its sender for a fuller archive.";
	LOCK(&state->set->lock);
	const struct omitted *omitted = read_omitted(state);
	if (need == NEED_CODE && omitted->redacted & REDACTED_CODE)
		return (struct shortfall){"redaction removed its code", fuller};
	if (need == NEED_LINES && omitted->redacted & REDACTED_SYMBOL_NAMES)
		return (struct shortfall){"redaction removed its source lines", fuller};
	enum object_kind kind = state->object.identity.kind;
	if ((kind != OBJECT_KERNEL && kind != OBJECT_MODULE) ||
	    (need != NEED_NAMES && need != NEED_CODE))
		return (struct shortfall){0};
	return (struct shortfall){
		need == NEED_NAMES ? omitted->kernel_names : omitted->kernel_code,
		"Record as root on a kernel that allows it, or use --vmlinux or --debuginfod.",
	};
}

struct shortfall state_general_shortfall(struct object_state *state, enum object_need need)
{
	enum object_kind kind = state->object.identity.kind;
	struct shortfall recorded = as_recorded(state, need);
	if (recorded.cause)
		return recorded;
	if (kind == OBJECT_JIT && need != NEED_NAMES)
		return of_jit(state, need);
	if (kind == OBJECT_ANONYMOUS)
		return (struct shortfall){CAUSE_NOT_CODE};
	if (object_is_kernel_generated(&state->object))
		return (struct shortfall){missing[need], "Record with `pdata capture` as root."};
	if (state->set->options.file_only)
		return (struct shortfall){
			missing[need],
			ARCHIVE_THERE ", or read it without --file-only where the binaries are."};
	switch (kind) {
	case OBJECT_JIT:
		return of_jit(state, need);
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		return of_kernel(state, need);
	case OBJECT_VDSO:
		return (struct shortfall){
			state->object.identity.build_id.size
				? "this host's vdso has another build id"
				: "the recording has no build id to check this host's vdso by",
			ARCHIVE_THERE "."};
	default:
		return of_file(state);
	}
}
