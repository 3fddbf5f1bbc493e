#include "samples/traces/gaps.h"

#include <inttypes.h>

#include "format/text/text.h"

#define AS_GAP_ENTRY(constant, code, cause, remedy) [GAP_##constant] = {code, cause, remedy},

enum {
	OBJECTS_SHOWN = 8,
};

static const struct {
	unsigned code;
	const char *text, *remedy;
} causes[] = {GAP_CAUSES(AS_GAP_ENTRY)};

const char *gap_cause_text(enum gap_cause cause)
{
	return causes[cause].text;
}

unsigned gap_cause_code(enum gap_cause cause)
{
	return causes[cause].code;
}

void gap_counts_deinit(struct gap_counts *counts)
{
	vector_deinit(&counts->codeless);
	table_deinit(&counts->places);
	*counts = (struct gap_counts){0};
}

struct pdata_error *gap_counts_add(struct gap_counts *counts, enum gap_cause cause,
				   struct object *object)
{
	counts->total++;
	counts->by_cause[cause]++;
	if (cause != GAP_NO_CODE)
		return NULL;
	struct table_slot *slot = table_insert(&counts->places, object->index);
	if (!slot)
		return error_no_memory();
	if (!slot->value) {
		TRY(vector_append(&counts->codeless, (struct codeless_object){object}));
		slot->value = counts->codeless.count;
	}
	counts->codeless.items[slot->value - 1].gaps++;
	return NULL;
}

static void begin_warning(struct buffer *out, uint64_t gaps)
{
	buffer_printf(out, "the trace has %" PRIu64 " gap%s where ", gaps, gaps == 1 ? "" : "s");
}

static void end_warning(struct buffer *out, const char *remedy)
{
	if (remedy) {
		buffer_put_string(out, "\n  ");
		text_safe_string(out, remedy);
	}
	buffer_put_byte(out, 0);
}

static void describe_codeless(const struct gap_counts *counts, struct buffer *out)
{
	uint64_t left = counts->by_cause[GAP_NO_CODE];
	for (size_t i = 0; i < MIN(counts->codeless.count, OBJECTS_SHOWN); i++) {
		const struct codeless_object *each = &counts->codeless.items[i];
		struct shortfall why = object_shortfall(each->object, NEED_CODE);
		begin_warning(out, each->gaps);
		buffer_put_string(out, "it ran in ");
		text_safe_string(out, each->object->path);
		buffer_put_string(out, ", whose code is missing");
		if (why.cause) {
			buffer_put_string(out, ": ");
			text_safe_string(out, why.cause);
		}
		end_warning(out, why.remedy);
		left -= each->gaps;
	}
	if (!left)
		return;
	begin_warning(out, left);
	buffer_put_string(out, "the code of other objects is missing");
	end_warning(out, "`pdata script --itrace=e` lists them.");
}

void gap_counts_describe(const struct gap_counts *counts, struct buffer *out)
{
	describe_codeless(counts, out);
	for (enum gap_cause cause = GAP_NO_CODE + 1; cause < GAP_CAUSE_COUNT; cause++) {
		if (!counts->by_cause[cause])
			continue;
		begin_warning(out, counts->by_cause[cause]);
		buffer_put_string(out, causes[cause].text);
		end_warning(out, causes[cause].remedy);
	}
}
