#include "samples/export/outlet.h"

#include <strings.h>
#include <unistd.h>

#define ENOUGH_TO_WRITE KIB(256)

static bool ends_with(const char *path, size_t length, const char *ending)
{
	size_t size = strlen(ending);
	return length >= size && strncasecmp(path + length - size, ending, size) == 0;
}

bool has_extension(const char *path, const char *extension)
{
	size_t length = strlen(path);
	if (ends_with(path, length, ".gz"))
		length -= strlen(".gz");
	return ends_with(path, length, extension);
}

struct pdata_error *outlet_open(struct outlet *outlet, const char *path, bool compress)
{
	outlet->compress = compress || ends_with(path, strlen(path), ".gz");
	TRY(output_file_open(&outlet->file, path));
	if (outlet->compress && isatty(outlet->file.fd))
		return error_remedy(error_new(ERROR_USAGE, "this format is not for a terminal"),
				    "Name a file with -o.");
	return NULL;
}

static struct pdata_error *drain(struct outlet *outlet, bool last)
{
	struct buffer *ready = &outlet->out;
	TRY(buffer_check(ready));
	if (outlet->compress) {
		TRY(gzip_take(&outlet->gzip, ready, last));
		ready = &outlet->gzip.packed;
	}
	TRY(write_all(outlet->file.fd, outlet->file.name, buffer_span(ready)));
	ready->size = 0;
	return NULL;
}

struct pdata_error *outlet_spill(struct outlet *outlet)
{
	if (outlet->out.size < ENOUGH_TO_WRITE)
		return buffer_check(&outlet->out);
	return drain(outlet, false);
}

struct pdata_error *outlet_commit(struct outlet *outlet)
{
	TRY(drain(outlet, true));
	return output_file_commit(&outlet->file);
}

void outlet_deinit(struct outlet *outlet)
{
	buffer_deinit(&outlet->out);
	gzip_deinit(&outlet->gzip);
	output_file_deinit(&outlet->file);
}
