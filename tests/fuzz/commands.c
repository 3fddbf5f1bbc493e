// A recording through a whole command: the first byte chooses a line of robustness/commands.txt.
// The command must also keep its promises about the terminal and the files around it.
#include <fcntl.h>
#include <ftw.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/buffer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/in_place.h"
#include "tools/cli/command.h"
#include "writers/output_file.h"

enum {
	MOST_LINES = 64,
	MOST_WORDS = 16,
};

#define READING_COMMANDS(F) \
	F(dump) \
	F(evlist) \
	F(buildid_list) \
	F(script) \
	F(report) \
	F(annotate) \
	F(diff) \
	F(sched) \
	F(trace) \
	F(lock) \
	F(mem) \
	F(c2c) \
	F(stat) \
	F(export) \
	F(archive) \
	F(verify) \
	F(repair) \
	F(convert) \
	F(extract)
#define AS_DECLARATION(name) extern const struct command name##_command;
#define AS_ADDRESS(name) &name##_command,
READING_COMMANDS(AS_DECLARATION)
static const struct command *const commands[] = {READING_COMMANDS(AS_ADDRESS)};

// A line's name stands where the program's would.
static struct line {
	char text[128];
	char *words[MOST_WORDS];
	const struct command *command;
} lines[MOST_LINES];

static size_t line_count;
static int home, real_output, real_errors, terminal;

static void require(bool holds, const char *promise)
{
	if (holds)
		return;
	dprintf(real_errors, "broken: %s\n", promise);
	abort();
}

static void split_line(struct line *line)
{
	char *rest = line->text;
	for (size_t i = 0; i < MOST_WORDS - 1; i++)
		line->words[i] = strtok_r(rest, " \n", &rest);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i]->name, line->words[1]) == 0)
			line->command = commands[i];
	require(line->command, "each line has a reading command");
}

static void set_up(void)
{
	home = open(".", O_PATH);
	real_output = dup(STDOUT_FILENO);
	real_errors = dup(STDERR_FILENO);
	terminal = memfd_create("terminal", 0);
	__sanitizer_set_report_fd(
		(void *)(intptr_t)real_errors); // NOLINT(performance-no-int-to-ptr)

	FILE *list = fopen("tests/robustness/commands.txt", "r");
	require(list, "this runs at the top of the tree");
	while (line_count < MOST_LINES && fgets(lines[line_count].text, sizeof(lines->text), list))
		split_line(&lines[line_count++]);
	fclose(list);
}

static int run_line(struct line *line)
{
	require(!ftruncate(terminal, 0) && !lseek(terminal, 0, SEEK_SET), "the terminal clears");
	dup2(terminal, STDOUT_FILENO);
	dup2(terminal, STDERR_FILENO);
	struct invocation invocation = {.arguments = line->words};
	struct pdata_error *error = command_run(line->command, &invocation);
	int status = invocation_finish(&invocation, error);
	dup2(real_output, STDOUT_FILENO);
	dup2(real_errors, STDERR_FILENO);
	return status;
}

static struct span contents(int fd, struct buffer *room)
{
	size_t size = lseek(fd, 0, SEEK_END);
	uint8_t *bytes = buffer_extend(room, size + 1);
	require(bytes && pread(fd, bytes, size, 0) == (ssize_t)size, "a file can be read back");
	return span_of(bytes, size);
}

// Those of ASCII but tab and line ends (CSV's are CR LF), and those of Latin-1 in UTF-8.
__attribute__((no_sanitize("address", "coverage"))) static bool has_controls(struct span text)
{
	uint8_t before = 0;
	for (size_t i = 0; i < text.size; before = text.data[i++]) {
		uint8_t byte = text.data[i];
		if (byte == '\r' && i + 1 < text.size && text.data[i + 1] == '\n')
			continue;
		if ((byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7f ||
		    (before == 0xc2 && byte >= 0x80 && byte < 0xa0))
			return true;
	}
	return false;
}

static void check_terminal(int status)
{
	AUTO(buffer_deinit) struct buffer room = {0};
	struct span text = contents(terminal, &room);
	require(!has_controls(text), "no control character reaches the terminal");
	require(status != STATUS_USAGE, "a file is never a usage error");
	require(status != STATUS_FAILED || memmem(text.data, text.size, "pdata: ", 7),
		"a failure has a message");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

FUZZ(input)
{
	if (!line_count)
		set_up();
	if (!input.size)
		return NULL;
	struct span recording = span_slice(input, 1, SIZE_MAX);

	char folder[256];
	snprintf(folder, sizeof(folder), "%s/pdata-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	require(mkdtemp(folder) && !chdir(folder), "there is a folder to work in");
	int fd = open("in", O_RDWR | O_CREAT, 0600);
	require(!write_all(fd, "in", recording), "the input can be written");

	check_terminal(run_line(&lines[input.data[0] % line_count]));

	AUTO(buffer_deinit) struct buffer room = {0};
	require(span_equal(contents(fd, &room), recording) && !unlink("in"), "the input is kept");
	close(fd);
	unlink("out");
	nftw("folder", remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	require(!fchdir(home) && !rmdir(folder), "nothing is written but the output");
	return NULL;
}
