#include "tools/cli/rewriting.h"

#include <inttypes.h>
#include <unistd.h>

#include "tools/output/console.h"

static struct pdata_error *filter_takes(const void *filter, const struct record *record, bool *ret,
					uint64_t *time)
{
	return record_filter_takes(filter, record, ret, time);
}

struct cut cut_of_filter(const struct record_filter *filter)
{
	return (struct cut){filter->active ? filter_takes : NULL, filter};
}

void rewrite_print_warnings(const struct warnings *warnings)
{
	for (uint32_t id = 0; id < warnings->counts.count; id++) {
		const char *text = interner_key(&warnings->texts, id);
		uint64_t count = warnings->counts.items[id];
		if (count > 1)
			console_warn("%s (%" PRIu64 " times)", text, count);
		else
			console_warn("%s", text);
	}
}

struct pdata_error *rewrite_open_output(struct output_file *file, const char *path)
{
	TRY(output_file_open(file, path));
	if (file->is_stream && isatty(file->fd))
		return error_remedy(error_new(ERROR_USAGE, "%s is a terminal", file->name),
				    "Name a file with -o, or redirect the output.");
	return NULL;
}

struct pdata_error *rewrite_to_path(struct reader *reader, struct recording *recording,
				    const char *path, struct rewrite_options options)
{
	AUTO(output_file_deinit) struct output_file file = {0};
	TRY(rewrite_open_output(&file, path));
	options.progress = console_progress;
	TRY(rewrite_to_file(reader, recording, &file, &options));
	TRY(output_file_commit(&file));
	rewrite_print_warnings(options.warnings);
	return NULL;
}
