#include "samples/query/field.h"

#include "format/base/path.h"
#include "samples/branches/fields.h"
#include "samples/counters/counters.h"
#include "samples/memory/fields.h"
#include "samples/query/common_fields.h"
#include "samples/query/recording_fields.h"
#include "samples/waits/fields.h"

const struct field_table field_tables[] = {
	{"Fields of a sample", sample_fields},
	{"Fields of its code", code_fields},
	{"Fields of a wait", wait_fields},
	{"Fields of a turn on a CPU, in sched", turn_fields},
	{"Fields of a system call, in trace", syscall_fields},
	{"Fields of a wait for a lock, in lock", lock_fields},
	{"Fields of a branch, with -b", branch_fields},
	{"Fields of a memory access", memory_fields},
	{"Fields of a counter, in stat report", counter_fields},
	{"Fields of its recording", recording_fields},
	{0},
};

const struct query_field *field_find(struct span name, const struct query_field *after)
{
	for (const struct field_table *table = field_tables; table->title; table++) {
		for (const struct query_field *field = table->fields; field->name; field++) {
			if (after)
				after = field == after ? NULL : after;
			else if (span_is(name, field->name) ||
				 (field->alias && span_is(name, field->alias)))
				return field;
		}
	}
	return NULL;
}

void field_print(struct buffer *out, const struct query_field *field, struct cell cell)
{
	if (field && field->flags & FIELD_PATH && cell.type == CELL_TEXT)
		cell = cell_fleeting(path_base(cell_span(cell)));
	if (field && field->print)
		field->print(out, cell);
	else
		cell_print(out, cell);
}
