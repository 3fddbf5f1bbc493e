#include "tools/verify/disclosure.h"

#include <inttypes.h>

#include "format/sections/event.h"
#include "format/sections/image.h"
#include "format/sections/origin.h"
#include "format/sections/redaction.h"
#include "format/text/text.h"
#include "readers/tracing_data.h"
#include "samples/embed/excerpt.h"
#include "tools/archive/redact/aliases.h"
#include "tools/cli/walk.h"

enum {
	LABEL_WIDTH = 38,
	EXAMPLE_WIDTH = 60,
};

#define AS_DESCRIPTION(name, words, unit) {#name, words, unit},
static const struct {
	const char *name, *words, *unit;
} descriptions[] = {DISCLOSURE_KINDS(AS_DESCRIPTION)};

void disclosure_deinit(struct disclosure *disclosure)
{
	arena_deinit(&disclosure->arena);
}

struct survey {
	struct disclosure *disclosure;
	const struct recording *recording;
	struct interner texts[DISCLOSURE_KIND_COUNT];
};

static void survey_deinit(struct survey *survey)
{
	for (int kind = 0; kind < DISCLOSURE_KIND_COUNT; kind++)
		interner_deinit(&survey->texts[kind]);
}

static void count(struct survey *survey, enum disclosure_kind kind, uint64_t amount)
{
	survey->disclosure->kinds[kind].count += amount;
}

// Each distinct text counts once, and the first is the example.
static struct pdata_error *count_text(struct survey *survey, enum disclosure_kind kind,
				      struct span text)
{
	uint32_t id;
	if (!text.size || interner_find(&survey->texts[kind], text, &id))
		return NULL;
	TRY(interner_add(&survey->texts[kind], text, &id));
	count(survey, kind, 1);
	struct span *example = &survey->disclosure->kinds[kind].example;
	if (!example->data)
		*example = span_of(arena_copy(&survey->disclosure->arena, text), text.size);
	return example->data ? NULL : error_no_memory();
}

static struct pdata_error *count_path(struct survey *survey, struct span path)
{
	return path_is_impersonal(path) ? NULL : count_text(survey, DISCLOSES_paths, path);
}

// Numbers that stand in for names disclose nothing.
static struct pdata_error *count_name(struct survey *survey, enum disclosure_kind kind,
				      struct span name)
{
	uint64_t bit =
		kind == DISCLOSES_process_names ? REDACTED_PROCESS_NAMES : REDACTED_SYMBOL_NAMES;
	return survey->disclosure->removed & bit ? NULL : count_text(survey, kind, name);
}

static void count_address(struct survey *survey, uint64_t address)
{
	count(survey, DISCLOSES_address_layout, address && !survey->disclosure->removed);
}

static struct pdata_error *survey_sample(struct survey *survey, const struct record *record)
{
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(survey->recording, record, &sample, &event));
	count(survey, DISCLOSES_registers,
	      (event->attr.sample_type & (SAMPLE_REGS_USER | SAMPLE_REGS_INTR)) != 0);
	count(survey, DISCLOSES_stack_bytes, sample.stack_user.size);
	count(survey, DISCLOSES_raw_payloads, sample.raw.size);
	count(survey, DISCLOSES_data_addresses, sample.addr || sample.phys_addr);
	count(survey, DISCLOSES_hardware_trace, sample.aux.size);
	return NULL;
}

static struct pdata_error *survey_record(void *context, const struct record *record)
{
	struct survey *survey = context;
	if (record->type == RECORD_SAMPLE)
		return survey_sample(survey, record);
	if (!record_type_layout(record->type)) {
		count(survey, DISCLOSES_unknown, record->bytes.size);
		return NULL;
	}
	if (record->type == RECORD_AUXTRACE)
		count(survey, DISCLOSES_hardware_trace, record->payload.size);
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
	TRY(record_decode(survey->recording, record, &as, NULL));
	switch (record->type) {
	case RECORD_MMAP:
		count_address(survey, as.mmap.start);
		return count_path(survey, as.mmap.filename);
	case RECORD_MMAP2:
		count_address(survey, as.mmap2.start);
		return count_path(survey, as.mmap2.filename);
	case RECORD_KSYMBOL:
		count_address(survey, as.ksymbol.addr);
		return count_name(survey, DISCLOSES_symbol_names, as.ksymbol.name);
	case RECORD_COMM:
		return count_name(survey, DISCLOSES_process_names, as.comm.comm);
	case RECORD_CGROUP:
		return count_text(survey, DISCLOSES_cgroups, as.cgroup.path);
	default:
		count(survey, DISCLOSES_namespaces, record->type == RECORD_NAMESPACES);
		return NULL;
	}
}

static struct pdata_error *survey_command_line(struct survey *survey)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	feature_put_command_line(survey->recording, &line);
	TRY(buffer_check(&line));
	return count_text(survey, DISCLOSES_command_line, buffer_span(&line));
}

static struct pdata_error *survey_tracing_data(struct survey *survey)
{
	const struct feature *feature = &survey->recording->features[FEATURE_TRACING_DATA];
	if (!feature->present)
		return NULL;
	AUTO(tracing_data_deinit) struct tracing_data data = {0};
	TRY(error_forgive(tracing_data_decode(buffer_span(&feature->bytes), &data)));
	count(survey, DISCLOSES_tracing_tables,
	      data.kallsyms.size + data.printk_formats.size + data.saved_cmdlines.size);
	return NULL;
}

static void survey_bpf(struct survey *survey)
{
	struct btf_feature btf = {0};
	if (feature_decode(survey->recording, FEATURE_BPF_BTF, &btf))
		count(survey, DISCLOSES_btf, btf.blobs.bytes.size);

	struct bpf_programs_feature feature;
	if (!feature_decode(survey->recording, FEATURE_BPF_PROG_INFO, &feature))
		return;
	struct list_items items = list_items(&feature.programs, bpf_entry_layout, NULL);
	for (struct bpf_entry entry; list_next(&items, &entry);) {
		struct bpf_contents program;
		bpf_entry_contents(&entry, &program);
		count(survey, DISCLOSES_code, program.arrays[BPF_ARRAY_JITED_CODE].bytes.size);
	}
}

static struct pdata_error *survey_features(struct survey *survey)
{
	const struct recording *recording = survey->recording;
	struct span host = feature_text(recording, FEATURE_HOSTNAME);
	if (!span_is(host, REDACTED_HOST_NAME))
		TRY(count_text(survey, DISCLOSES_host_name, host));
	TRY(count_text(survey, DISCLOSES_boot_id, origin_boot_id(recording)));
	TRY(survey_command_line(survey));
	TRY(survey_tracing_data(survey));
	survey_bpf(survey);

	struct build_ids_feature ids;
	if (feature_decode(recording, FEATURE_BUILD_ID, &ids)) {
		struct list_items items = list_items(&ids.objects, build_id_entry_layout, NULL);
		for (struct build_id_entry entry; list_next(&items, &entry);)
			TRY(count_path(survey, entry.filename));
	}
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		if (!feature_layout(recording, bit) || recording->features[bit].damaged)
			count(survey, DISCLOSES_unknown, recording->features[bit].bytes.size);
	}
	return NULL;
}

static struct pdata_error *survey_object(struct survey *survey, struct span section)
{
	AUTO(excerpt_deinit) struct excerpt excerpt = {0};
	TRY(error_forgive(excerpt_decode(&excerpt, section)));
	vector_for_each(symbol, &excerpt.places[PLACES_SYMBOLS]) {
		TRY(count_name(survey, DISCLOSES_symbol_names, span_of_string(symbol->name)));
		TRY(count_path(survey, folder_within(span_of_string(symbol->name))));
	}
	vector_for_each(code, &excerpt.places[PLACES_CODE])
		count(survey, DISCLOSES_code, code->size);
	vector_for_each(line, &excerpt.places[PLACES_LINES]) {
		for (size_t i = 0; i < line->depth; i++)
			TRY(count_path(survey, span_of_string(line->frames[i].file)));
	}
	count(survey, DISCLOSES_source_text, excerpt.source_lines.count);
	return NULL;
}

static struct pdata_error *survey_sections(struct survey *survey)
{
	const struct recording *recording = survey->recording;
	vector_for_each(section, &recording->sections) {
		if (section->kind == SECTION_OBJECT)
			TRY(survey_object(survey, section->bytes));
		else if (section->kind == SECTION_NOTE)
			TRY(count_text(survey, DISCLOSES_notes, section->bytes));
		else if (!section_name(section->kind))
			count(survey, DISCLOSES_unknown, section->bytes.size);
	}
	struct image_section image;
	for (size_t at = 0; recording_next_section(recording, SECTION_IMAGE, &at, &image);)
		count(survey, DISCLOSES_code, image.code.size);
	struct event_section event;
	for (size_t at = 0; recording_next_section(recording, SECTION_EVENT, &at, &event);) {
		count(survey, DISCLOSES_probes,
		      event.probe_kind != PROBE_NONE || event.filter.size);
		count(survey, DISCLOSES_btf, event.btf.size);
		TRY(count_path(survey, event.probe_path));
	}
	return NULL;
}

struct pdata_error *disclosure_survey(struct disclosure *disclosure, struct reader *reader)
{
	AUTO(survey_deinit) struct survey survey = {disclosure, reader_recording(reader)};
	TRY(reader_complete(reader));
	disclosure->removed = redaction_removed(survey.recording);
	TRY(walk_records(reader, survey_record, &survey));
	TRY(survey_features(&survey));
	return survey_sections(&survey);
}

void disclosure_print(const struct disclosure *disclosure, struct buffer *out)
{
	buffer_put_string(out,
			  disclosure->removed ? "Discloses, after redaction:\n" : "Discloses:\n");
	for (int kind = 0; kind < DISCLOSURE_KIND_COUNT; kind++) {
		uint64_t amount = disclosure->kinds[kind].count;
		struct span example = disclosure->kinds[kind].example;
		const char *unit = descriptions[kind].unit;
		if (!amount)
			continue;
		buffer_printf(out, "  %-*s ", LABEL_WIDTH, descriptions[kind].words);
		if (unit && (amount > 1 || !example.size)) {
			// The unit is in the plural.
			buffer_printf(out, "%" PRIu64 " %.*s%s", amount,
				      (int)strlen(unit) - (amount == 1), unit,
				      example.size ? ", such as " : "");
		}
		text_fitted(out, example, EXAMPLE_WIDTH, false);
		buffer_put_byte(out, '\n');
	}
	buffer_printf(out, "  %-*s always\n", LABEL_WIDTH, "hardware, kernel version, pids, times");
}

void disclosure_print_json(const struct disclosure *disclosure, struct json *json)
{
	json_bool(json, "redacted", disclosure->removed);
	json_open_object(json, "discloses");
	for (int kind = 0; kind < DISCLOSURE_KIND_COUNT; kind++) {
		if (!disclosure->kinds[kind].count)
			continue;
		json_open_object(json, descriptions[kind].name);
		json_unsigned(json, "count", disclosure->kinds[kind].count);
		if (disclosure->kinds[kind].example.size)
			json_text(json, "example", disclosure->kinds[kind].example);
		json_close_object(json);
	}
	json_close_object(json);
}
