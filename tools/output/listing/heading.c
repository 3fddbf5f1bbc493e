#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/listing/listing.h"

bool object_has_from(const struct object *object)
{
	return object->identity.from != 0;
}

bool object_has_until(const struct object *object)
{
	return object->identity.until != 0 && object->identity.until != UINT64_MAX;
}

static void put_place(struct buffer *out, const struct annotation *annotation)
{
	console_style(out, STYLE_BOLD);
	text_safe_string(out, annotation->name);
	console_style(out, STYLE_PLAIN);
	if (strcmp(annotation->object->path, annotation->name) != 0) {
		buffer_put_string(out, " in ");
		text_safe_string(out, annotation->object->path);
	}
	buffer_printf(out, "\n  %" PRIu64 " bytes of %s at 0x%" PRIx64 "\n",
		      annotation->symbol->size, arch_name(annotation->arch),
		      annotation->symbol->address);
}

static void put_version(struct buffer *out, const struct generated_version *version)
{
	if (!version->program_id && !version->target)
		return;
	buffer_put_string(out, "  ");
	if (version->program_type)
		buffer_printf(out, "%s ", version->program_type);
	if (version->program_id)
		buffer_printf(out, "program %" PRIu32 "%s", version->program_id,
			      version->target ? ", " : "");
	if (version->target) {
		buffer_put_string(out, "attached to ");
		text_safe_string(out, version->target);
	}
	buffer_put_byte(out, '\n');
}

bool object_put_interval(struct buffer *out, const struct object *object, const char *lead)
{
	if (!object_has_from(object) && !object_has_until(object))
		return false;
	buffer_put_string(out, lead);
	if (object_has_from(object)) {
		buffer_put_string(out, " from ");
		text_seconds(out, object->identity.from, 6);
	}
	if (object_has_until(object)) {
		buffer_put_string(out, " until ");
		text_seconds(out, object->identity.until, 6);
	}
	return true;
}

static void put_samples(struct buffer *out, const struct annotation *annotation)
{
	if (!annotation_sum(annotation, annotation->tallies).samples)
		buffer_put_string(out, "  no samples\n");
	for (size_t event = 0; event < annotation->event_count; event++) {
		struct tally tally = annotation->tallies[event];
		if (!tally.samples)
			continue;
		buffer_printf(out, "  %" PRIu64 " sample%s, %.2f%% of ", tally.samples,
			      plural(tally.samples),
			      100 * tally_share(tally, annotation->totals[event]));
		text_safe_string(out, annotation->recording->events.items[event]->name);
		buffer_put_byte(out, '\n');
	}
}

static void put_doubts(struct buffer *out, const struct annotation *annotation)
{
	console_style(out, STYLE_YELLOW);
	if (annotation->no_code.cause) {
		buffer_put_string(out, "  no code: ");
		text_safe_string(out, annotation->no_code.cause);
		buffer_put_byte(out, '\n');
	}
	if (annotation->no_code.remedy) {
		buffer_put_string(out, "  ");
		text_safe_string(out, annotation->no_code.remedy);
		buffer_put_byte(out, '\n');
	}
	if (annotation->version && annotation->version->read_later)
		buffer_put_string(out, "  these bytes were read after the recording had ended\n");
	if (annotation->misaligned)
		buffer_printf(out, "  %" PRIu64 " of the samples fell inside an instruction\n",
			      annotation->misaligned);
	if (range_census_faults(&annotation->runs.census)) {
		buffer_put_string(out, "  ");
		range_census_describe(&annotation->runs.census, out);
		buffer_put_byte(out, '\n');
	}
	if (annotation->lacks && annotation->arch == ARCH_UNKNOWN)
		buffer_put_string(out, "  the recording names no architecture that pdata knows\n");
	else if (annotation->lacks)
		buffer_printf(out, "  to decode these instructions, build pdata with %s\n",
			      annotation->lacks);
	console_style(out, STYLE_PLAIN);
}

void annotation_heading(struct buffer *out, const struct annotation *annotation)
{
	put_place(out, annotation);
	if (annotation->version)
		put_version(out, annotation->version);
	if (object_put_interval(out, annotation->object, "  live"))
		buffer_put_byte(out, '\n');
	put_samples(out, annotation);
	put_doubts(out, annotation);
}
