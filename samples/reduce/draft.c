#include "samples/reduce/draft.h"

#include <errno.h>

#include "readers/file.h"

#define NAME "a temporary file"
#define PIECE_SIZE MIB(1)

void draft_deinit(struct draft *draft)
{
	if (draft->replay)
		replay_close(draft->replay);
	reader_close(draft->reader);
	output_file_deinit(&draft->file);
	*draft = (struct draft){0};
}

void draft_move(struct draft *to, struct draft *from)
{
	draft_deinit(to);
	*to = *from;
	*from = (struct draft){0};
}

struct pdata_error *draft_write(struct draft *draft, struct reader *reader,
				struct recording *recording, const struct rewrite_options *options)
{
	draft_deinit(draft);
	TRY(file_open_scratch(&draft->file.fd));
	draft->file.owns_fd = true;
	draft->file.name = NAME;
	struct pdata_error *error = rewrite_to_file(reader, recording, &draft->file, options);
	if (error && error->code == ERROR_SYSTEM && error->remedy)
		return error_remedy(error, "Set TMPDIR to a folder with more room.");
	TRY(error);
	struct stat status;
	if (fstat(draft->file.fd, &status) < 0)
		return error_system(errno, "cannot read " NAME);
	draft->size = status.st_size;
	return NULL;
}

struct pdata_error *draft_open(struct draft *draft, unsigned threads)
{
	TRY(reader_open_fd(draft->file.fd, NAME, &(struct reader_options){.rewindable = true},
			   &draft->reader));
	draft->recording = reader_recording(draft->reader);
	struct replay_options options = {.objects.file_only = true, .threads = threads};
	return replay_open(draft->reader, &options, &draft->replay);
}

struct pdata_error *draft_deliver(const struct draft *draft, const struct output_file *file)
{
	AUTO_FREE uint8_t *piece = malloc(PIECE_SIZE);
	if (!piece)
		return error_no_memory();
	for (uint64_t done = 0; done < draft->size; done += PIECE_SIZE) {
		size_t size = MIN(PIECE_SIZE, draft->size - done);
		TRY(file_read_at(draft->file.fd, NAME, done, piece, size));
		TRY(write_all(file->fd, file->name, span_of(piece, size)));
	}
	return NULL;
}

struct pdata_error *recording_set_reduction(struct recording *recording,
					    struct reduction_section reduction)
{
	AUTO(buffer_deinit) struct buffer merged = {0};
	vector_for_each(event, &recording->events)
		if ((*event)->is_merged)
			buffer_put_uint(&merged, sizeof(uint32_t), (*event)->index);
	TRY(buffer_check(&merged));
	reduction.merged = list_of_buffer(&merged, merged.size / sizeof(uint32_t));
	recording_drop_sections(recording, SECTION_REDUCTION);
	return recording_encode_section(recording, SECTION_REDUCTION, &reduction);
}
