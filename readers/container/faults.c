#include <inttypes.h>

#include "format/limits.h"
#include "format/sections/checksums.h"
#include "readers/container/internal.h"

const struct faults *reader_faults(const struct reader *reader)
{
	return &reader->faults;
}

static bool comes_after(const struct fault *fault, uint64_t offset, const char *message)
{
	return (COMPARE(fault->offset, offset) ?: strcmp(fault->message, message)) > 0;
}

// Threads find faults in any order, so a fault may displace one that lies later in the file.
static struct pdata_error *keep(struct reader *reader, uint64_t offset, const char *message)
{
	struct faults *faults = &reader->faults;
	struct table_slot *slot =
		table_insert(&reader->faults_seen, checksum_of(span_of_string(message)));
	if (!slot)
		return error_no_memory();
	if (slot->value++)
		return NULL;
	faults->total++;
	if (faults->kept.count == LIMIT_FAULTS_KEPT) {
		if (!comes_after(vector_last(&faults->kept), offset, message))
			return NULL;
		free(faults->kept.items[--faults->kept.count].message);
	}
	AUTO_FREE char *copy = strdup(message);
	if (!copy)
		return error_no_memory();
	TRY(vector_append(&faults->kept, (struct fault){offset, NULL}));
	struct fault *place = vector_last(&faults->kept);
	for (; place > faults->kept.items && comes_after(&place[-1], offset, message); place--)
		*place = place[-1];
	*place = (struct fault){offset, HAND_OVER(copy)};
	return NULL;
}

struct pdata_error *reader_tolerate(struct reader *reader, uint64_t offset,
				    struct pdata_error *error)
{
	if (!error || error->code != ERROR_FORMAT)
		return error;
	pthread_mutex_lock(&reader->fault_lock);
	struct pdata_error *failure = keep(reader, offset, error->message);
	pthread_mutex_unlock(&reader->fault_lock);
	error_destroy(error);
	return failure;
}

struct pdata_error *reader_fault_from(struct reader *reader, uint64_t offset,
				      struct pdata_error *error)
{
	const char *name = reader->window.source->name;
	return reader_tolerate(reader, offset,
			       error_prefix(error, "%s: offset %#" PRIx64, name, offset));
}

struct pdata_error *reader_fault(struct reader *reader, uint64_t offset, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer cause = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&cause, format, arguments);
	va_end(arguments);
	TRY(buffer_check(&cause));
	return reader_fault_from(reader, offset,
				 error_new(ERROR_FORMAT, "%s", buffer_string(&cause)));
}
