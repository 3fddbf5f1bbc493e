// Names the things that people take for recordings.
#include "readers/container/internal.h"

#define NEEDS_ORIGINAL "Give the perf.data that it was made from."
#define UNPACK "Unpack it, and give the perf.data inside."

static const struct {
	size_t offset;
	const char *magic, *what, *remedy;
} kinds[] = {
	{257, "ustar", "a tar archive", UNPACK},
	{0, "PK\3\4", "a zip archive", UNPACK},
	{0, "7z\xbc\xaf", "a 7-Zip archive", UNPACK},
	{0, "BZh", "compressed with bzip2", "Decompress it first."},
	{0, "\4\"M\x18", "compressed with lz4", "Decompress it first."},
	{0, "version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`."},
	{0, "\177ELF", "an ELF file", "To profile a program, use `pdata capture -- PROGRAM`."},
	{0, "DTiJ", "a jitdump file", "Give the perf.data that was recorded with it."},
	{0, "\x17\x08\x44tracing", "a trace.dat of trace-cmd", "Read it with `trace-cmd report`."},
	{0, "SIMPLEPERF", "a report of simpleperf", NEEDS_ORIGINAL},
	{0, "<", "HTML or XML", "If it was downloaded, check the link."},
	{0, "{", "JSON", NEEDS_ORIGINAL},
};

static bool is_text(struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (!bytes.data[i] || (bytes.data[i] < ' ' && !strchr("\t\n\r\33", bytes.data[i])))
			return false;
	return true;
}

static struct pdata_error *is_not(const struct source *source, const char *what, const char *remedy)
{
	struct pdata_error *error =
		source->wrapper
			? error_new(ERROR_FORMAT, "%s is not a recording: inside its %s, it is %s",
				    source->name, source->wrapper, what)
			: error_new(ERROR_FORMAT, "%s is not a recording: it is %s", source->name,
				    what);
	return error_remedy(error, "%s", remedy);
}

struct pdata_error *foreign_describe(const struct source *source, struct span start)
{
	if (source->damage && start.size < FILE_HEADER_SIZE)
		return error_new(ERROR_FORMAT, "%s: %s", source->name, source->damage->message);
	if (!start.size)
		return is_not(source, "empty", "The recorder may have failed; record again.");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (span_starts_with(span_slice(start, kinds[i].offset, SIZE_MAX),
				     span_of_string(kinds[i].magic)))
			return is_not(source, kinds[i].what, kinds[i].remedy);
	if (wrapper_name(start))
		return is_not(source, "compressed again", "Decompress it first.");
	if (is_text(start))
		return is_not(source, "text, such as `perf script` or `perf report` prints",
			      NEEDS_ORIGINAL);
	return is_not(source, "something without PERFILE2 in its header",
		      "Give a file made by `pdata capture` or `perf record`.");
}
