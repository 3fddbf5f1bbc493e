#include "format/sections/reduction.h"
#include "samples/redact/redactor.h"

// Where no loader or kernel puts code, so that a moved address never passes for a real one.
#define USER_LOW UINT64_C(0x20000000)
#define USER_HIGH UINT64_C(0x200000000000)
#define KERNEL_LOW UINT64_C(0xe0000000)
#define KERNEL_HIGH UINT64_C(0xfffff00000000000)

void redactor_destroy(struct redactor *redactor)
{
	if (!redactor)
		return;
	relocation_deinit(&redactor->user);
	relocation_deinit(&redactor->kernel);
	relocation_deinit(&redactor->generated);
	aliases_deinit(&redactor->aliases);
	interner_deinit(&redactor->inodes);
	table_deinit(&redactor->pointers);
	vector_for_each(plan, &redactor->payload_plans)
		payload_plan_destroy(*plan);
	vector_deinit(&redactor->payload_plans);
	buffer_deinit(&redactor->payload);
	buffer_deinit(&redactor->bytes);
	buffer_deinit(&redactor->unwound);
	buffer_deinit(&redactor->chain);
	buffer_deinit(&redactor->branches);
	free(redactor);
}

// The records do not always say where the kernel's functions are: a map may hide its address, and
// a BPF program may lack its KSYMBOL.
static struct pdata_error *note_kernel_functions(struct redactor *redactor)
{
	vector_for_each(excerpt, &redactor->input.embedding->excerpts) {
		if (!*excerpt || !kind_is_in_kernel((*excerpt)->heading.kind))
			continue;
		vector_for_each(symbol, &(*excerpt)->places[PLACES_SYMBOLS])
			TRY(relocation_add(&redactor->kernel, symbol->address, symbol->size));
	}
	return NULL;
}

static struct pdata_error *lay_out_addresses(struct redactor *redactor)
{
	TRY(redactor_note_records(redactor));
	TRY(note_kernel_functions(redactor));

	TRY(relocation_lay_out(&redactor->user, USER_LOW, USER_HIGH));
	TRY(relocation_lay_out(&redactor->generated, KERNEL_LOW, KERNEL_HIGH));
	return relocation_lay_out(&redactor->kernel, KERNEL_LOW, KERNEL_HIGH);
}

struct pdata_error *redactor_create(const struct redact_input *input, struct recording *output,
				    struct redactor **ret)
{
	AUTO(redactor_guard) struct redactor *redactor = calloc(1, sizeof(*redactor));
	if (!redactor)
		return error_no_memory();
	redactor->input = *input;
	redactor->original = reader_recording(input->reader);
	redactor->output = output;
	redactor->arch = recording_arch(redactor->original);
	redactor->aliases.removed = input->removed;
	output->name = redactor->original->name;
	output->order = redactor->original->order;
	redactor->bytes.order = redactor->chain.order = redactor->branches.order = output->order;

	TRY(error_prefix(lay_out_addresses(redactor), "cannot redact %s", output->name));
	TRY(redact_objects(redactor));
	TRY(redact_events_and_features(redactor));
	TRY(redact_bpf(redactor));
	if (redactor->aliases.failed)
		return error_no_memory();

	struct redaction_section section = {
		.removed = input->removed | redaction_removed(redactor->original),
	};
	TRY(recording_encode_section(output, SECTION_REDACTION, &section));
	struct reduction_section reduction = reduction_of(redactor->original);
	if (reduction.lost)
		TRY(recording_encode_section(output, SECTION_REDUCTION, &reduction));
	*ret = HAND_OVER(redactor);
	return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the layouts nest, whatever the input.
static struct pdata_error *scrub_list(const struct field *field, const struct scope *scope,
				      struct list *list, struct arena *arena)
{
	AUTO(buffer_deinit) struct buffer bytes = {.order = list->order};
	struct list_items items = list_items(list, field->of, scope);
	for (union any_value item; list_next(&items, &item);) {
		TRY(scrub_padding(field->of, scope, &item, arena));
		layout_encode(field->of, scope, &item, &bytes);
	}
	TRY(buffer_check(&bytes));
	list->bytes = span_of(arena_copy(arena, buffer_span(&bytes)), bytes.size);
	return list->bytes.data ? NULL : error_no_memory();
}

// NOLINTNEXTLINE(misc-no-recursion)
struct pdata_error *scrub_padding(layout_fn *describe, const struct scope *scope, void *value,
				  struct arena *arena)
{
	const struct layout *layout = describe();
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];
		if (!field_is_present(layout, field, scope, value))
			continue;
		if (field->wire == WIRE_list || field->wire == WIRE_group)
			TRY(scrub_list(field, scope, field_member(field, value), arena));
		else if (field->show == SHOW_NONE && field_width(field))
			field_set_integer(field, value, 0);
		else if (field->show == SHOW_NONE)
			*(struct span *)field_member(field, value) = span_of(NULL, 0);
	}
	return NULL;
}
