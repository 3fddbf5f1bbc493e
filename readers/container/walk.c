#include "readers/container/walk.h"

struct pdata_error *walk_records(struct reader *reader, record_fn *visit, void *context)
{
	TRY(reader_rewind(reader));
	for (;;) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			return NULL;
		struct pdata_error *error = visit(context, record);
		if (error)
			TRY(reader_tolerate(reader, record->offset, error));
	}
}
