// The BPF programs and images of a redacted file. BTF, line tables and translated instructions are
// left out: they hold source text, paths and kernel addresses.
#include "format/sections/program.h"
#include "samples/redact/mask.h"
#include "samples/redact/redactor.h"

static bool keeps_code(const struct redactor *redactor)
{
	return !redactor_removes(redactor, REDACTED_CODE) &&
	       mask_is_possible(recording_arch(redactor->original));
}

struct pdata_error *redact_kernel_code(struct redactor *redactor, uint64_t address,
				       struct arena *arena, struct span *bytes)
{
	if (!keeps_code(redactor) || !bytes->size) {
		*bytes = span_of(NULL, 0);
		return NULL;
	}
	uint8_t *masked = arena_array(arena, bytes->size, 1);
	if (!masked)
		return error_no_memory();
	struct code code = {.arch = recording_arch(redactor->original),
			    .order = redactor->original->order,
			    .address = address,
			    .bytes = *bytes};
	bytes->data = masked;
	return mask_code(&(struct masker){&redactor->kernel, .in_kernel = true}, code, masked);
}

static struct span safe_name(struct redactor *redactor, struct span name)
{
	return name.size ? alias_of_symbol(&redactor->aliases, name) : name;
}

static struct pdata_error *add_image(struct redactor *redactor, struct image_section image)
{
	AUTO(arena_deinit) struct arena arena = {0};
	if (image.code.size && !keeps_code(redactor))
		image.status = CODE_OMITTED;
	TRY(redact_kernel_code(redactor, image.address + image.offset, &arena, &image.code));
	image.address = relocation_move(&redactor->kernel, image.address);
	image.name = safe_name(redactor, image.name);
	image.target = safe_name(redactor, image.target);
	image.reason = span_of(NULL, 0);
	return recording_encode_section(redactor->output, SECTION_IMAGE, &image);
}

// A program's functions, moved and masked.
struct functions {
	struct buffer addresses, code;
	struct arena arena;
};

static void functions_deinit(struct functions *functions)
{
	buffer_deinit(&functions->addresses);
	buffer_deinit(&functions->code);
	arena_deinit(&functions->arena);
}

static struct pdata_error *redact_functions(struct redactor *redactor,
					    const struct bpf_contents *program,
					    struct functions *functions)
{
	const struct list *addresses = &program->arrays[BPF_ARRAY_FUNCTION_ADDRESSES];
	const struct list *lengths = &program->arrays[BPF_ARRAY_FUNCTION_LENGTHS];
	struct cursor next_address = cursor_over(addresses->bytes, addresses->order);
	struct cursor next_length = cursor_over(lengths->bytes, lengths->order);
	struct cursor next_code =
		cursor_over(program->arrays[BPF_ARRAY_JITED_CODE].bytes, ORDER_HOST);
	for (uint64_t i = 0; i < addresses->count; i++) {
		uint64_t address = cursor_u64(&next_address);
		buffer_put_uint(&functions->addresses, sizeof(address),
				relocation_move(&redactor->kernel, address));
		struct span code = cursor_span(&next_code, cursor_u32(&next_length));
		TRY(redact_kernel_code(redactor, address, &functions->arena, &code));
		buffer_put_span(&functions->code, code);
	}
	TRY(buffer_check(&functions->addresses));
	return buffer_check(&functions->code);
}

static struct pdata_error *put_program(struct redactor *redactor,
				       const struct table *sections_by_id,
				       const struct bpf_contents *program, struct buffer *out)
{
	AUTO(functions_deinit) struct functions functions = {.addresses.order = out->order};
	TRY(redact_functions(redactor, program, &functions));

	const struct bpf_info *info = &program->info;
	struct bpf_contents safe = {
		.info = {.type = info->type, .id = info->id, .tag = info->tag, .name = info->name},
		.arrays =
			{
				[BPF_ARRAY_JITED_CODE] =
					list_of_buffer(&functions.code, functions.code.size),
				[BPF_ARRAY_FUNCTION_ADDRESSES] = list_of_buffer(
					&functions.addresses, functions.addresses.size / 8),
				[BPF_ARRAY_FUNCTION_LENGTHS] =
					program->arrays[BPF_ARRAY_FUNCTION_LENGTHS],
				[BPF_ARRAY_TAGS] = program->arrays[BPF_ARRAY_TAGS],
			},
	};
	bpf_entry_put(out, &safe);

	struct program_section section = {0};
	const struct table_slot *slot = table_find(sections_by_id, info->id);
	if (slot)
		recording_next_section(redactor->original, SECTION_PROGRAM, &(size_t){slot->value},
				       &section);
	bool omitted = info->jited_prog_len && !functions.code.size;
	struct program_section kept = {
		.id = info->id,
		.status = omitted ? CODE_OMITTED : CODE_PRESENT,
		.target = section.target,
	};
	return recording_encode_section(redactor->output, SECTION_PROGRAM, &kept);
}

static struct pdata_error *add_programs(struct redactor *redactor)
{
	struct bpf_programs_feature feature;
	if (!feature_decode(redactor->original, FEATURE_BPF_PROG_INFO, &feature))
		return NULL;
	AUTO(table_deinit) struct table sections_by_id = {0};
	struct program_section section;
	for (size_t at = 0;
	     recording_next_section(redactor->original, SECTION_PROGRAM, &at, &section);)
		TRY(table_set(&sections_by_id, section.id, at - 1));

	AUTO(buffer_deinit) struct buffer entries = {.order = redactor->output->order};
	struct list_items items = list_items(&feature.programs, bpf_entry_layout, NULL);
	for (struct bpf_entry entry; list_next(&items, &entry);) {
		struct bpf_contents program;
		bpf_entry_contents(&entry, &program);
		TRY(put_program(redactor, &sections_by_id, &program, &entries));
	}
	TRY(buffer_check(&entries));
	feature.programs = list_of_buffer(&entries, feature.programs.count);
	return feature_encode(redactor->output, FEATURE_BPF_PROG_INFO, &feature);
}

struct pdata_error *redact_bpf(struct redactor *redactor)
{
	struct image_section image;
	for (size_t at = 0; recording_next_section(redactor->original, SECTION_IMAGE, &at, &image);)
		TRY(add_image(redactor, image));
	// Without names, the functions' OBJECT sections say all that may be said of a program.
	return redactor_removes(redactor, REDACTED_SYMBOL_NAMES) ? NULL : add_programs(redactor);
}
