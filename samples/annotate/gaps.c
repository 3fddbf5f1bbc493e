#include "samples/annotate/gaps.h"

static const struct shortfall no_bytecode = {
	"the recording does not hold it, and perf never stores it",
	"Record with `pdata capture`.",
};

void gaps_deinit(struct gaps *gaps)
{
	interner_deinit(&gaps->messages);
}

struct pdata_error *gaps_add(struct gaps *gaps, const char *what, const char *whose,
			     struct shortfall shortfall)
{
	if (!shortfall.cause)
		return NULL;
	AUTO(buffer_deinit) struct buffer message = {0};
	buffer_printf(&message, "no %s %s: %s", what, whose, shortfall.cause);
	if (shortfall.remedy)
		buffer_printf(&message, "\n  %s", shortfall.remedy);
	TRY(buffer_check(&message));
	uint32_t id;
	return interner_add(&gaps->messages, buffer_span(&message), &id);
}

static bool has_lines(const struct annotation *annotation)
{
	vector_for_each(instruction, &annotation->instructions)
		if (instruction_line(instruction))
			return true;
	return false;
}

struct pdata_error *gaps_note(struct gaps *gaps, const struct annotation *annotation,
			      const struct annotation_options *options)
{
	struct object *object = annotation->object;
	const struct generated_version *version = annotation->version;
	if (!annotation->instructions.count)
		return NULL;
	if (annotation->nameless)
		TRY(gaps_add(gaps, "names for calls into", annotation->nameless->name,
			     object_shortfall(annotation->nameless, NEED_NAMES)));
	if (version && version->image) // The kernel wrote it, from no source.
		return NULL;
	if (!options->no_source && !has_lines(annotation))
		TRY(gaps_add(gaps, "source lines for", version ? "some BPF programs" : object->name,
			     object_shortfall(object, NEED_LINES)));
	if (version && options->bytecode && !annotation->bytecode.count)
		TRY(gaps_add(gaps, "bytecode for", "some BPF programs", no_bytecode));
	return NULL;
}
