#include "samples/verify/disclosure.h"

#include "format/sections/event.h"
#include "format/sections/image.h"
#include "format/sections/origin.h"
#include "format/sections/redaction.h"
#include "readers/container/walk.h"
#include "readers/tracing_data.h"
#include "samples/embed/excerpt.h"
#include "samples/redact/aliases.h"

void disclosure_deinit(struct disclosure *disclosure)
{
	arena_deinit(&disclosure->arena);
}

struct inspection {
	struct disclosure *disclosure;
	const struct recording *recording;
	struct interner texts[DISCLOSURE_KIND_COUNT];
};

static void inspection_deinit(struct inspection *inspection)
{
	for (int kind = 0; kind < DISCLOSURE_KIND_COUNT; kind++)
		interner_deinit(&inspection->texts[kind]);
}

static void count(struct inspection *inspection, enum disclosure_kind kind, uint64_t amount)
{
	inspection->disclosure->kinds[kind].count += amount;
}

// Each distinct text counts once, and the first is the example.
static struct pdata_error *count_text(struct inspection *inspection, enum disclosure_kind kind,
				      struct span text)
{
	uint32_t id;
	if (!text.size || interner_find(&inspection->texts[kind], text, &id))
		return NULL;
	TRY(interner_add(&inspection->texts[kind], text, &id));
	count(inspection, kind, 1);
	struct span *example = &inspection->disclosure->kinds[kind].example;
	if (!example->data)
		*example = span_of(arena_copy(&inspection->disclosure->arena, text), text.size);
	return example->data ? NULL : error_no_memory();
}

static struct pdata_error *count_path(struct inspection *inspection, struct span path)
{
	return path_is_impersonal(path) ? NULL : count_text(inspection, DISCLOSES_paths, path);
}

// Numbers that stand in for names disclose nothing.
static struct pdata_error *count_name(struct inspection *inspection, enum disclosure_kind kind,
				      struct span name)
{
	uint64_t bit =
		kind == DISCLOSES_process_names ? REDACTED_PROCESS_NAMES : REDACTED_SYMBOL_NAMES;
	return inspection->disclosure->removed & bit ? NULL : count_text(inspection, kind, name);
}

static void count_address(struct inspection *inspection, uint64_t address)
{
	count(inspection, DISCLOSES_address_layout, address && !inspection->disclosure->removed);
}

static struct pdata_error *inspect_sample(struct inspection *inspection,
					  const struct record *record)
{
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(inspection->recording, record, &sample, &event));
	count(inspection, DISCLOSES_registers,
	      (event->attr.sample_type & (SAMPLE_REGS_USER | SAMPLE_REGS_INTR)) != 0);
	count(inspection, DISCLOSES_stack_bytes, sample.stack_user.size);
	if (inspection->disclosure->removed && event->attr.type == ATTR_TYPE_TRACEPOINT)
		count(inspection, DISCLOSES_trace_fields, sample.raw.size != 0);
	else
		count(inspection, DISCLOSES_raw_payloads, sample.raw.size);
	count(inspection, DISCLOSES_data_addresses, sample.addr || sample.phys_addr);
	count(inspection, DISCLOSES_hardware_trace, sample.aux.size);
	return NULL;
}

static struct pdata_error *inspect_record(void *context, const struct record *record)
{
	struct inspection *inspection = context;
	if (record->type == RECORD_SAMPLE)
		return inspect_sample(inspection, record);
	if (!record_type_layout(record->type)) {
		count(inspection, DISCLOSES_unknown, record->bytes.size);
		return NULL;
	}
	if (record->type == RECORD_AUXTRACE)
		count(inspection, DISCLOSES_hardware_trace, record->payload.size);
	if (record->type >= RECORD_FIRST_USER_TYPE)
		return NULL;

	union {
		union any_value any;
		struct mmap_record mmap;
		struct mmap2_record mmap2;
		struct comm_record comm;
		struct cgroup_record cgroup;
		struct ksymbol_record ksymbol;
	} as;
	TRY(record_decode(inspection->recording, record, &as, NULL));
	switch (record->type) {
	case RECORD_MMAP:
		count_address(inspection, as.mmap.start);
		return count_path(inspection, as.mmap.filename);
	case RECORD_MMAP2:
		count_address(inspection, as.mmap2.start);
		return count_path(inspection, as.mmap2.filename);
	case RECORD_KSYMBOL:
		count_address(inspection, as.ksymbol.addr);
		return count_name(inspection, DISCLOSES_symbol_names, as.ksymbol.name);
	case RECORD_COMM:
		return count_name(inspection, DISCLOSES_process_names, as.comm.comm);
	case RECORD_CGROUP:
		return count_text(inspection, DISCLOSES_cgroups, as.cgroup.path);
	default:
		count(inspection, DISCLOSES_namespaces, record->type == RECORD_NAMESPACES);
		return NULL;
	}
}

static struct pdata_error *inspect_command_line(struct inspection *inspection)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	feature_put_command_line(inspection->recording, &line);
	TRY(buffer_check(&line));
	return count_text(inspection, DISCLOSES_command_line, buffer_span(&line));
}

static struct pdata_error *inspect_tracing_data(struct inspection *inspection)
{
	const struct feature *feature = &inspection->recording->features[FEATURE_TRACING_DATA];
	if (!feature->present)
		return NULL;
	AUTO(tracing_data_deinit) struct tracing_data data = {0};
	TRY(error_forgive(tracing_data_decode(buffer_span(&feature->bytes), &data)));
	count(inspection, DISCLOSES_tracing_tables,
	      data.kallsyms.size + data.printk_formats.size + data.saved_cmdlines.size);
	return NULL;
}

static void inspect_bpf(struct inspection *inspection)
{
	struct btf_feature btf = {0};
	if (feature_decode(inspection->recording, FEATURE_BPF_BTF, &btf))
		count(inspection, DISCLOSES_btf, btf.blobs.bytes.size);

	struct bpf_programs_feature feature;
	if (!feature_decode(inspection->recording, FEATURE_BPF_PROG_INFO, &feature))
		return;
	struct list_items items = list_items(&feature.programs, bpf_entry_layout, NULL);
	for (struct bpf_entry entry; list_next(&items, &entry);) {
		struct bpf_contents program;
		bpf_entry_contents(&entry, &program);
		count(inspection, DISCLOSES_code, program.arrays[BPF_ARRAY_JITED_CODE].bytes.size);
	}
}

static struct pdata_error *inspect_features(struct inspection *inspection)
{
	const struct recording *recording = inspection->recording;
	struct span host = feature_text(recording, FEATURE_HOSTNAME);
	if (!span_is(host, REDACTED_HOST_NAME))
		TRY(count_text(inspection, DISCLOSES_host_name, host));
	TRY(count_text(inspection, DISCLOSES_boot_id, origin_boot_id(recording)));
	TRY(inspect_command_line(inspection));
	TRY(inspect_tracing_data(inspection));
	inspect_bpf(inspection);

	struct build_ids_feature ids;
	if (feature_decode(recording, FEATURE_BUILD_ID, &ids)) {
		struct list_items items = list_items(&ids.objects, build_id_entry_layout, NULL);
		for (struct build_id_entry entry; list_next(&items, &entry);)
			TRY(count_path(inspection, entry.filename));
	}
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		if (!feature_layout(recording, bit) || recording->features[bit].damaged)
			count(inspection, DISCLOSES_unknown, recording->features[bit].bytes.size);
	}
	return NULL;
}

static struct pdata_error *inspect_object(struct inspection *inspection, struct span section)
{
	AUTO(excerpt_deinit) struct excerpt excerpt = {0};
	TRY(error_forgive(excerpt_decode(&excerpt, section)));
	vector_for_each(symbol, &excerpt.places[PLACES_SYMBOLS]) {
		TRY(count_name(inspection, DISCLOSES_symbol_names, span_of_string(symbol->name)));
		TRY(count_path(inspection, folder_within(span_of_string(symbol->name))));
	}
	vector_for_each(code, &excerpt.places[PLACES_CODE])
		count(inspection, DISCLOSES_code, code->size);
	vector_for_each(line, &excerpt.places[PLACES_LINES]) {
		for (size_t i = 0; i < line->depth; i++)
			TRY(count_path(inspection, span_of_string(line->frames[i].file)));
	}
	count(inspection, DISCLOSES_source_text, excerpt.source_lines.count);
	return NULL;
}

static struct pdata_error *inspect_sections(struct inspection *inspection)
{
	const struct recording *recording = inspection->recording;
	vector_for_each(section, &recording->sections) {
		if (section->kind == SECTION_OBJECT)
			TRY(inspect_object(inspection, section->bytes));
		else if (section->kind == SECTION_NOTE)
			TRY(count_text(inspection, DISCLOSES_notes, section->bytes));
		else if (!section_name(section->kind))
			count(inspection, DISCLOSES_unknown, section->bytes.size);
	}
	struct image_section image;
	for (size_t at = 0; recording_next_section(recording, SECTION_IMAGE, &at, &image);)
		count(inspection, DISCLOSES_code, image.code.size);
	struct event_section event;
	for (size_t at = 0; recording_next_section(recording, SECTION_EVENT, &at, &event);) {
		count(inspection, DISCLOSES_probes,
		      event.probe_kind != PROBE_NONE || event.filter.size);
		count(inspection, DISCLOSES_btf, event.btf.size);
		TRY(count_path(inspection, event.probe_path));
	}
	return NULL;
}

struct pdata_error *disclosure_measure(struct disclosure *disclosure, struct reader *reader)
{
	AUTO(inspection_deinit)
	struct inspection inspection = {disclosure, reader_recording(reader)};
	TRY(reader_complete(reader));
	disclosure->removed = redaction_removed(inspection.recording);
	TRY(walk_records(reader, inspect_record, &inspection));
	TRY(inspect_features(&inspection));
	return inspect_sections(&inspection);
}
