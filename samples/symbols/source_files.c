// The text of source lines, from the files that an object's line tables name.
#include "readers/file.h"
#include "samples/symbols/debuginfod.h"
#include "samples/symbols/search.h"

#define LIMIT_SOURCE_FILE_SIZE MIB(64)

struct source_file {
	struct buffer text;
	VECTOR(const char *) lines;
};

struct source_files {
	struct object_state *owner;
	struct interner paths;
	VECTOR(struct source_file) files; // By the id of the path.
};

static struct pdata_error *read_path(const char *root, const char *path, struct buffer *out)
{
	AUTO(arena_deinit) struct arena arena = {0};
	const char *whole = arena_printf(&arena, "%s%s", root, path);
	if (!whole)
		return error_no_memory();
	AUTO_CLOSE int fd = -1;
	TRY(file_open_regular(whole, &fd, NULL));
	struct pdata_error *error = file_read_all(fd, whole, LIMIT_SOURCE_FILE_SIZE, out);
	if (error)
		out->size = 0;
	return error;
}

static struct pdata_error *read_from_server(struct object_state *state, const char *path,
					    struct buffer *out)
{
	struct span id = object_build_id(&state->object);
	AUTO_FREE char *copy = NULL;
	if (id.size && path[0] == '/')
		TRY(debuginfod_fetch(DEBUGINFOD_SOURCE, build_id_text(id).hex, path, &copy));
	return copy ? read_path("", copy, out) : NULL;
}

static struct pdata_error *split_lines(struct source_file *file)
{
	char *text = (char *)buffer_string(&file->text);
	TRY(buffer_check(&file->text));
	for (size_t length; *text; text += length) {
		TRY(vector_append(&file->lines, text));
		char *end = strchrnul(text, '\n');
		length = end - text + (*end != '\0');
		if (end > text && end[-1] == '\r')
			end--;
		*end = '\0';
	}
	return NULL;
}

static struct pdata_error *load(struct object_state *state, const char *path,
				struct source_file *ret)
{
	const struct object_options *options = &state->set->options;
	if (options->symfs)
		TRY(error_forgive(read_path(options->symfs, path, &ret->text)));
	if (!ret->text.size)
		TRY(error_forgive(read_path("", path, &ret->text)));
	if (!ret->text.size && options->debuginfod)
		TRY(error_forgive(read_from_server(state, path, &ret->text)));
	return split_lines(ret);
}

static const char *answer_source_text(void *state, const char *path, uint32_t line)
{
	struct source_files *source = state;
	uint32_t id;
	if (!state_succeeds(source->owner, interner_add(&source->paths, span_of_string(path), &id)))
		return NULL;
	if (id >= source->files.count &&
	    (!state_succeeds(source->owner, vector_resize(&source->files, id + 1)) ||
	     !state_succeeds(source->owner, load(source->owner, path, &source->files.items[id]))))
		return NULL;
	const struct source_file *file = &source->files.items[id];
	return line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

static void destroy(void *state)
{
	struct source_files *source = state;
	vector_for_each(file, &source->files) {
		buffer_deinit(&file->text);
		vector_deinit(&file->lines);
	}
	vector_deinit(&source->files);
	interner_deinit(&source->paths);
}

struct pdata_error *source_files_add(struct object_state *state)
{
	static const struct object_source answers = {
		.source_text = answer_source_text,
		.destroy = destroy,
	};
	struct source_files *source = arena_new(&state->arena, struct source_files);
	if (!source)
		return error_no_memory();
	source->owner = state;
	return object_add_source(&state->object, &answers, source);
}
