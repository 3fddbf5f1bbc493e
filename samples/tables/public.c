// The public interface: tables, and their Arrow streams.
#include <errno.h>
#include <sys/stat.h>

#include "format/text/text.h"
#include "samples/tables/sample_stream.h"

struct pdata_table {
	char *path;
	struct pdata_query query;
	struct pdata_replay_options lookup;
	struct buffer names;	   // Of the columns.
	struct arrow_array *batch; // All of the table; for samples, only their columns.

	struct stat file;		     // As it was when the table was opened.
	struct sample_stream *_Atomic spare; // The one that checked the query, until it is read.
};

struct table_stream {
	struct pdata_table *table;
	struct sample_stream *samples;
	bool has_ended;
	struct pdata_error *error;
	struct buffer message;
};

static struct pdata_error *(*const tabulators[])(struct inquiry *inquiry) = {
	[PDATA_TABLE_GROUPS] = tabulate_groups, [PDATA_TABLE_INSTRUCTIONS] = tabulate_instructions,
	[PDATA_TABLE_IMAGES] = tabulate_images, [PDATA_TABLE_FIELDS] = tabulate_fields,
	[PDATA_TABLE_EVENTS] = tabulate_events, [PDATA_TABLE_FEATURES] = tabulate_features,
};

void pdata_table_close(struct pdata_table *table)
{
	if (!table)
		return;
	if (table->spare)
		sample_stream_destroy(table->spare);
	arrow_array_guard(&table->batch);
	buffer_deinit(&table->names);
	free(table->path);
	free(table);
}

DEFINE_GUARD(public_table_guard, struct pdata_table, pdata_table_close)

static struct pdata_error *check_query(const struct pdata_query *query)
{
	unsigned kind = query->kind;
	if (kind >= ARRAY_SIZE(tabulators))
		return error_new(ERROR_USAGE, "libpdata " PDATA_VERSION " has no table %u", kind);
	bool selects = query->where || query->events || query->time;
	bool derives = query->stage || query->itrace;
	if (((query->keys || query->time_quantum) && kind != PDATA_TABLE_GROUPS) ||
	    (query->columns && kind > PDATA_TABLE_GROUPS) ||
	    (query->symbol && kind != PDATA_TABLE_INSTRUCTIONS) ||
	    (selects && kind > PDATA_TABLE_INSTRUCTIONS) ||
	    (derives && kind > PDATA_TABLE_INSTRUCTIONS && kind != PDATA_TABLE_FIELDS))
		return error_new(ERROR_USAGE,
				 "the query sets what its kind of table does not take");
	return NULL;
}

static struct pdata_error *take_batch(struct pdata_table *table, struct builder *builder)
{
	buffer_put_span(&table->names, buffer_span(&builder->names));
	TRY(buffer_check(&table->names));
	return builder_finish(builder, &table->batch);
}

static struct inquiry blank_inquiry(const struct pdata_table *table)
{
	return (struct inquiry){table->path, &table->query, &table->lookup};
}

static struct pdata_error *open_samples(const struct pdata_table *table, struct sample_stream **ret)
{
	struct inquiry blank = blank_inquiry(table);
	return sample_stream_create(&blank, ret);
}

static struct pdata_error *answer(struct pdata_table *table)
{
	if (table->query.kind == PDATA_TABLE_SAMPLES) {
		struct sample_stream *samples;
		if (stat(table->path, &table->file) < 0)
			table->file.st_mode = 0;
		TRY(open_samples(table, &samples));
		table->spare = samples;
		return take_batch(table, sample_stream_builder(samples));
	}
	AUTO(inquiry_deinit) struct inquiry inquiry = blank_inquiry(table);
	TRY(tabulators[table->query.kind](&inquiry));
	TRY(take_batch(table, &inquiry.builder));
	return inquiry_warn(&inquiry);
}

struct pdata_error *pdata_table_open(const char *path, const struct pdata_query *query,
				     struct pdata_table **ret)
{
	AUTO(public_table_guard) struct pdata_table *table = calloc(1, sizeof(*table));
	if (!table || !(table->path = strdup(path)))
		return error_no_memory();
	TRY(public_take_struct(query, offsetof(struct pdata_query, columns), &table->query,
			       sizeof(table->query)));
	TRY(check_query(&table->query));
	TRY(public_take_options(table->query.lookup, &table->lookup));
	TRY(answer(table));
	*ret = HAND_OVER(table);
	return NULL;
}

static struct pdata_error *check_unchanged(const struct pdata_table *table)
{
	const struct stat *then = &table->file;
	struct stat now;
	if (!S_ISREG(then->st_mode) && !S_ISDIR(then->st_mode))
		return error_new(ERROR_USAGE, "%s is a pipe, and cannot be read twice",
				 table->path);
	if (stat(table->path, &now) < 0)
		return error_system(errno, "cannot open %s again", table->path);
	if (now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	    now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	    now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
		return NULL;
	return error_new(ERROR_FORMAT, "%s has changed since it was opened", table->path);
}

static struct pdata_error *next_samples(struct table_stream *stream, struct ArrowArray *ret)
{
	if (!stream->samples)
		stream->samples = atomic_exchange(&stream->table->spare, NULL);
	if (!stream->samples) {
		TRY(check_unchanged(stream->table));
		TRY(open_samples(stream->table, &stream->samples));
	}
	AUTO(arrow_array_guard) struct arrow_array *batch = NULL;
	TRY(sample_stream_next(stream->samples, &batch));
	stream->has_ended = !batch;
	return batch ? arrow_export_array(batch, ret) : NULL;
}

// A stream keeps its first error, and gives it from then on.
static int outcome(struct table_stream *stream, struct pdata_error *error)
{
	if (error && !stream->error)
		stream->error = error;
	else
		error_destroy(error);
	if ((stream->error || stream->has_ended) && stream->samples)
		sample_stream_destroy(HAND_OVER(stream->samples));
	if (!stream->error)
		return 0;
	return stream->error->errnum ?: stream->error->code == ERROR_USAGE ? EINVAL : EIO;
}

static int get_schema(struct ArrowArrayStream *exported, struct ArrowSchema *ret)
{
	struct table_stream *stream = exported->private_data;
	const struct pdata_table *table = stream->table;
	struct pdata_error *error =
		arrow_export_schema(table->batch, (const char *)table->names.data, ret);
	return error ? outcome(stream, error) : 0;
}

static int get_next(struct ArrowArrayStream *exported, struct ArrowArray *ret)
{
	struct table_stream *stream = exported->private_data;
	ret->release = NULL;
	if (stream->has_ended || stream->error)
		return outcome(stream, NULL);
	if (stream->table->query.kind == PDATA_TABLE_SAMPLES)
		return outcome(stream, next_samples(stream, ret));
	stream->has_ended = true;
	return outcome(stream, arrow_export_array(stream->table->batch, ret));
}

// Arrow wants UTF-8 here, and a message may hold any bytes.
static const char *get_last_error(struct ArrowArrayStream *exported)
{
	struct table_stream *stream = exported->private_data;
	if (!stream->error)
		return NULL;
	stream->message.size = 0;
	text_safe_string(&stream->message, stream->error->message);
	if (stream->error->remedy) {
		buffer_put_byte(&stream->message, '\n');
		text_safe_string(&stream->message, stream->error->remedy);
	}
	return buffer_string(&stream->message);
}

static void release_stream(struct ArrowArrayStream *exported)
{
	struct table_stream *stream = exported->private_data;
	sample_stream_guard(&stream->samples);
	error_destroy(stream->error);
	buffer_deinit(&stream->message);
	free(stream);
	exported->release = NULL;
}

struct pdata_error *pdata_table_stream(struct pdata_table *table, struct ArrowArrayStream *ret)
{
	struct table_stream *stream = calloc(1, sizeof(*stream));
	if (!stream)
		return error_no_memory();
	stream->table = table;
	*ret = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream,
					 stream};
	return NULL;
}
