#include "tools/cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "format/base/team.h"
#include "tools/cli/protection.h"
#include "tools/output/console.h"

#define AT(member) offsetof(struct input_settings, member)

enum {
	FAULTS_SHOWN = 10,
};

const struct option_spec input_options[] = {
	{"input", 'i', OPTION_PATH, AT(path), "FILE",
	 "The recording to read, or - for standard input (default: perf.data)"},
	{"threads", 0, OPTION_NUMBER, AT(threads), "N",
	 "Work on N threads (default: one per CPU); the output is the same"},
	{"force", 'f', OPTION_IGNORED, .help = "Accepted, as in perf; pdata reads anyone's file"},
	{0},
};

const struct option_spec selection_options[] = {
	{"time", 0, OPTION_TEXT, AT(selection.time), "FROM,TO",
	 "Only this time range, in seconds or as percentages (10%-20%)"},
	{"pid", 0, OPTION_TEXT, AT(selection.pids), "PID,...", "Only these processes"},
	{"tid", 0, OPTION_TEXT, AT(selection.tids), "TID,...", "Only these threads"},
	{"comm", 'c', OPTION_TEXT, AT(selection.comms), "NAME,...", "Only threads of these names"},
	{"comms", 0, OPTION_TEXT, AT(selection.comms), "NAME,...", "The same as --comm"},
	{"cpu", 'C', OPTION_TEXT, AT(selection.cpus), "LIST", "Only these CPUs, such as 0,2-3"},
	{"event", 0, OPTION_TEXT, AT(selection.events), "NAME,...", "Only these events"},
	{"symbols", 0, OPTION_TEXT, AT(selection.symbols), "NAME,...",
	 "Only samples in these functions; * and ? match anything"},
	{"dsos", 0, OPTION_TEXT, AT(selection.dsos), "NAME,...", "Only samples in these objects"},
	{"where", 0, OPTION_TEXT, AT(selection.where), "CONDITION",
	 "Only samples whose fields meet this, such as 'cpu < 4 && comm ~ \"web*\"'"},
	{0},
};

const struct option_spec wait_options[] = {
	{"off-cpu", 0, OPTION_FLAG, AT(stages.off_cpu), NULL,
	 "Weigh stacks by the time that threads were blocked or waiting for a CPU"},
	{"wall", 0, OPTION_FLAG, AT(stages.wall), NULL,
	 "Weigh stacks by all of their threads' time, on and off a CPU"},
	{"wakers", 0, OPTION_FLAG, AT(stages.wakers), NULL,
	 "Continue each blocked stack with the one that woke it; implies --off-cpu"},
	{0},
};

const struct option_spec trace_options[] = {
	{"itrace", 0, OPTION_TEXT, AT(stages.itrace.letters), "LETTERS",
	 "Make samples of a trace: i instructions (i1000i, i10us), b branches, c calls, r returns, "
	 "D calls with durations, e gaps; with g call stacks, l last branches; sN skips N, Z ignores "
	 "time; for Arm SPE, M memory, f and m caches, t TLB, a remote",
	 .implied = ""},
	{"no-itrace", 0, OPTION_FLAG, AT(stages.itrace.is_off), NULL, "Leave a trace undecoded"},
	{0},
};

const struct option_spec lookup_options[] = {
	{"file-only", 0, OPTION_FLAG, AT(objects.file_only), NULL, "Use nothing but the recording"},
	{"symfs", 0, OPTION_PATH, AT(objects.symfs), "DIR", "Look for recorded paths under DIR"},
	{"kallsyms", 0, OPTION_PATH, AT(objects.kallsyms), "FILE",
	 "A copy of the recorded kernel's /proc/kallsyms"},
	{"vmlinux", 'k', OPTION_PATH, AT(objects.vmlinux), "FILE",
	 "The recorded kernel's ELF file"},
	{"buildid-dir", 0, OPTION_PATH, AT(objects.buildid_dir), "DIR",
	 "A cache of binaries laid out like perf's ~/.debug"},
	{"debuginfod", 0, OPTION_FLAG, AT(objects.debuginfod), NULL,
	 "Ask the servers in $DEBUGINFOD_URLS for what is missing"},
	{"demangle", 0, OPTION_NEGATION, AT(objects.no_demangle), NULL,
	 "Demangle C++ and Rust names (the default)"},
	{"no-demangle", 0, OPTION_FLAG, AT(objects.no_demangle), NULL,
	 "Show C++ and Rust names as the linker has them"},
	{0},
};

struct pdata_error *input_from_operand(struct input_settings *settings,
				       const struct invocation *invocation)
{
	int allowed = settings->path ? 0 : 1;
	if (invocation->operand_count > allowed)
		return error_new(ERROR_USAGE, "unexpected argument '%s': give one recording",
				 invocation->operands[allowed]);
	if (invocation->operand_count)
		settings->path = invocation->operands[0];
	return NULL;
}

const char *input_path(const struct input_settings *settings)
{
	return settings->path ? settings->path : "perf.data";
}

unsigned input_threads(const struct input_settings *settings)
{
	return team_size(MIN(settings->threads, MOST_WORKERS));
}

struct replay_options input_replay_options(const struct input_settings *settings,
					   const struct reader *reader)
{
	struct replay_options options = {
		.objects = settings->objects,
		.selection = settings->selection,
		.stages = settings->stages,
		.threads = input_threads(settings),
		.max_stack = MIN(settings->max_stack, UINT32_MAX),
		.counts_leaves = settings->counts_leaves,
		.progress = console_progress,
	};
	options.objects.folder = reader_container(reader)->folder;
	return options;
}

// These are opened only if a name is wanted of them, so a slip in one could go unnoticed.
static struct pdata_error *check_lookup_paths(const struct object_options *options)
{
	const char *const named[][2] = {{"--symfs", options->symfs},
					{"--kallsyms", options->kallsyms},
					{"--vmlinux", options->vmlinux},
					{"--buildid-dir", options->buildid_dir}};
	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (named[i][1] && access(named[i][1], R_OK) < 0)
			return error_system(errno, "cannot open %s %s", named[i][0], named[i][1]);
		protect_path(named[i][1]);
	}
	return NULL;
}

struct pdata_error *input_open(struct input *input, const struct input_settings *settings,
			       const struct reader_options *options)
{
	TRY(check_lookup_paths(&settings->objects));
	struct pdata_error *error = reader_open(input_path(settings), options, &input->reader);
	if (error && error->code == ERROR_SYSTEM && !error->remedy && !settings->path)
		return error_remedy(error,
				    "Name a recording with -i, or make one with `pdata capture`.");
	TRY(error);
	input->recording = reader_recording(input->reader);
	struct stat status;
	if (strcmp(input_path(settings), "-") == 0 && fstat(STDIN_FILENO, &status) == 0)
		file_note_input(&status);
	return NULL;
}

struct pdata_error *input_open_replay(struct input *input, const struct input_settings *settings)
{
	TRY(input_open(input, settings, &(struct reader_options){.rewindable = true}));
	struct replay_options options = input_replay_options(settings, input->reader);
	TRY(replay_open(input->reader, &options, &input->replay));
	protect_mapped_files(input->replay);
	return NULL;
}

void input_deinit(struct input *input)
{
	if (input->replay)
		replay_close(input->replay);
	reader_close(input->reader);
	*input = (struct input){0};
}

bool input_warn_of_faults(const struct input *input)
{
	const struct faults *faults = reader_faults(input->reader);
	size_t shown = MIN(faults->kept.count, FAULTS_SHOWN);
	for (size_t i = 0; i < shown; i++)
		console_warn("%s", faults->kept.items[i].message);
	if (faults->total > shown)
		console_warn("and %" PRIu64 " more faults; `pdata verify` lists them",
			     faults->total - shown);
	return faults->total;
}

struct pdata_error *input_finish(struct input *input, struct invocation *invocation)
{
	if (input->replay)
		TRY(objects_check(replay_objects(input->replay)));
	TRY(console_flush());
	if (!input_warn_of_faults(input))
		return NULL;
	console_note(
		"all that is whole was read; `pdata repair` makes of it a file that perf opens");
	invocation->status = STATUS_DAMAGED;
	return NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// Whether a file, called `name` in its own folder, holds the recording at `path` or a part of it.
static bool input_has_file(const char *path, const char *name, const struct stat *file)
{
	struct stat status;
	if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) < 0)
		return false;
	if (is_same_file(&status, file))
		return true;

	// A directory has its recording in data, data.0, data.1 and so on.
	if (!S_ISDIR(status.st_mode) ||
	    (strcmp(name, "data") != 0 && fnmatch("data.[0-9]*", name, 0) != 0))
		return false;
	AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder >= 0 && fstatat(folder, name, &status, 0) == 0 && is_same_file(&status, file);
}

struct pdata_error *input_protect(const struct input_settings *settings, const char *output)
{
	if (!output)
		return error_remedy(error_new(ERROR_USAGE, "no output is named"),
				    "Name a file with -o FILE, or standard output with -o -.");
	struct stat out;
	if ((strcmp(output, "-") == 0 ? fstat(STDOUT_FILENO, &out) : stat(output, &out)) < 0 ||
	    S_ISCHR(out.st_mode) || S_ISSOCK(out.st_mode))
		return NULL;
	if (strcmp(output, "-") != 0)
		protection_expect_replacement();
	if (!input_has_file(input_path(settings), basename(output), &out))
		return NULL;
	return error_remedy(
		error_new(ERROR_USAGE, "%s is the input, which is never changed", output),
		"Give the output another name with -o.");
}
