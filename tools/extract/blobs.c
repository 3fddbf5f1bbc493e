// The parts of a recording that other tools take as plain bytes.
#include <inttypes.h>

#include "format/sections/event.h"
#include "readers/container/walk.h"
#include "samples/embed/embed.h"
#include "tools/extract/extract.h"

enum {
	LONGEST_NAME = 160,
};

static struct pdata_error *write_blob(struct extraction *extraction, const char *name,
				      struct span bytes)
{
	return bytes.size ? extraction_skip(folder_write(&extraction->folder, name, bytes)) : NULL;
}

// Names and addresses are reused, so only with its time does a body have a name of its own.
static struct pdata_error *write_generated_code(struct extraction *extraction)
{
	struct objects *objects = replay_objects(extraction->input.replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		struct object *object = objects_get(objects, i);
		if (!object_is_kernel_generated(object))
			continue;
		const struct object_identity *identity = &object->identity;
		const char *name =
			extraction_name(extraction, "bpf/%.*s-%" PRIx64 "-%" PRIu64 ".bin",
					(int)MIN(strcspn(object->path, "/"), LONGEST_NAME),
					object->path, identity->start, identity->from);
		TRY(write_blob(extraction, name,
			       object_code(object, identity->start, identity->size)));
	}
	return objects_check(objects);
}

static struct pdata_error *write_bytecode(struct extraction *extraction)
{
	struct bpf_programs_feature feature;
	if (!feature_decode(extraction->input.recording, FEATURE_BPF_PROG_INFO, &feature))
		return NULL;
	struct list_items items = list_items(&feature.programs, bpf_entry_layout, NULL);
	for (struct bpf_entry entry; list_next(&items, &entry);) {
		struct bpf_contents program;
		bpf_entry_contents(&entry, &program);
		TRY(write_blob(
			extraction,
			extraction_name(extraction, "bpf/program-%u.xlated", program.info.id),
			program.arrays[BPF_ARRAY_XLATED_CODE].bytes));
	}
	return NULL;
}

static struct pdata_error *write_btf(struct extraction *extraction)
{
	const struct recording *recording = extraction->input.recording;
	struct event_section event;
	for (size_t at = 0; recording_next_section(recording, SECTION_EVENT, &at, &event);) {
		TRY(write_blob(extraction,
			       extraction_name(extraction, "btf/event-%u.btf", event.event),
			       event.btf));
	}
	struct btf_feature feature;
	if (!feature_decode(recording, FEATURE_BPF_BTF, &feature))
		return NULL;
	struct list_items items = list_items(&feature.blobs, btf_entry_layout, NULL);
	for (struct btf_entry blob; list_next(&items, &blob);)
		TRY(write_blob(extraction, extraction_name(extraction, "btf/%u.btf", blob.id),
			       blob.data));
	return NULL;
}

// One file for each of the recorder's trace buffers.
static struct pdata_error *write_trace(void *context, const struct record *record)
{
	struct extraction *extraction = context;
	if (record->type != RECORD_AUXTRACE)
		return NULL;
	struct auxtrace_record trace;
	TRY(record_decode(extraction->input.recording, record, &trace, NULL));
	const char *name = extraction_name(extraction, "aux/%u.bin", trace.idx);
	return extraction_skip(folder_append(&extraction->folder, name, record->payload));
}

struct pdata_error *extract_blobs(struct extraction *extraction)
{
	TRY(write_generated_code(extraction));
	TRY(write_bytecode(extraction));
	TRY(write_btf(extraction));
	return walk_records(extraction->input.reader, write_trace, extraction);
}
