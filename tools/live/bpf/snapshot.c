#include "tools/live/bpf/snapshot.h"

#include "samples/disasm/flow.h"
#include "tools/live/bpf/images.h"
#include "tools/live/host/files.h"

struct snapshot {
	const struct generated_code *code;
	struct recording *out;
	struct attach_targets targets;
	struct table programs_added, btfs_added;

	// For trampolines, and found at the first.
	struct kernel_memory *memory;
	struct generated_symbols listing;
};

static void snapshot_deinit(struct snapshot *snapshot)
{
	attach_targets_deinit(&snapshot->targets);
	table_deinit(&snapshot->programs_added);
	table_deinit(&snapshot->btfs_added);
	kernel_memory_destroy(snapshot->memory);
	generated_symbols_deinit(&snapshot->listing);
}

static bool has_function_at(const struct program *program, const struct object_identity *identity)
{
	for (size_t i = 0; i < program->function_count; i++)
		if (program->functions[i].address == identity->start &&
		    program->functions[i].code.size == identity->size)
			return true;
	return false;
}

// One boot never gives two programs the same id.
static struct pdata_error *add_program(struct snapshot *snapshot,
				       const struct generated_version *version)
{
	if (table_find(&snapshot->programs_added, version->program_id))
		return NULL;
	AUTO(loaded_program_deinit) struct loaded_program loaded = {0};
	TRY(loaded_program_read(version->program_id, CODE_READ_LATER, &snapshot->targets, &loaded));
	if (!has_function_at(&loaded.program, &version->object->identity))
		return NULL;

	AUTO(buffer_deinit) struct buffer btf = {.order = ORDER_HOST};
	loaded_program_put_btf(&loaded, &btf);
	TRY(buffer_check(&btf));
	uint32_t btf_id = loaded.program.contents.info.btf_id;
	if (btf.size && !table_find(&snapshot->btfs_added, btf_id))
		TRY(recording_merge_feature(snapshot->out, FEATURE_BPF_BTF, buffer_span(&btf)));
	TRY(table_set(&snapshot->btfs_added, btf_id, true));
	TRY(recording_merge_feature(snapshot->out, FEATURE_BPF_PROG_INFO,
				    buffer_span(&loaded.entry)));
	TRY(recording_add_section(snapshot->out, SECTION_PROGRAM, buffer_span(&loaded.section)));
	return table_set(&snapshot->programs_added, version->program_id, true);
}

static bool is_still_loaded(const struct generated_version *version)
{
	return version->program_id &&
	       loaded_program_after(version->program_id - 1) == version->program_id;
}

// Each change of attachments makes a new trampoline, which may get the old name and address. So
// every program that this one calls must be one that the recording has in that place.
static bool calls_recorded_programs(const struct snapshot *snapshot,
				    const struct generated_version *trampoline, struct span bytes)
{
	struct code code = {host_arch(), ORDER_HOST, .address = trampoline->object->identity.start,
			    .bytes = bytes};
	struct flow_walk walk = {.code = code};
	size_t programs = 0;
	for (struct flow flow; flow_next(&walk, &flow);) {
		if (flow.kind != FLOW_CALL || flow.refers != REFERS_CODE ||
		    !generated_symbols_find(&snapshot->listing, flow.target))
			continue;
		const struct object *callee =
			generated_code_find(snapshot->code, flow.target, trampoline->time);
		if (!callee || !is_still_loaded(generated_code_version(snapshot->code, callee)))
			return false;
		programs++;
	}
	return programs;
}

static struct pdata_error *add_trampoline(struct snapshot *snapshot,
					  const struct generated_version *version)
{
	if (!snapshot->memory) {
		TRY(kernel_memory_create(&snapshot->memory));
		TRY(generated_symbols_read(&snapshot->listing));
	}
	const struct object_identity *identity = &version->object->identity;
	const struct listed_symbol *listed =
		generated_symbols_find(&snapshot->listing, identity->start);
	if (!listed || !span_is(identity->path, listed->name))
		return NULL;

	AUTO(buffer_deinit) struct buffer code = {0};
	TRY(error_forgive(image_read_code(snapshot->memory, listed->address, listed->size, &code)));
	if (!calls_recorded_programs(snapshot, version, buffer_span(&code)))
		return NULL;
	struct image_section section = {
		.kind = IMAGE_TRAMPOLINE,
		.status = CODE_READ_LATER,
		.address = identity->start,
		.from = identity->from,
		.name = identity->path,
		.target = span_of_string(
			attach_target_of_trampoline(&snapshot->targets, listed->name)),
		.code = buffer_span(&code),
	};
	return recording_encode_section(snapshot->out, SECTION_IMAGE, &section);
}

// If a program that a trampoline may have called has gone since, so has that trampoline.
static bool lost_a_tracing_program(const struct generated_code *code, struct object *const *wanted,
				   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct generated_version *version = generated_code_version(code, wanted[i]);
		if (version && version->program_type && !strcmp(version->program_type, "tracing") &&
		    wanted[i]->identity.until == UINT64_MAX && !is_still_loaded(version))
			return true;
	}
	return false;
}

// Dispatchers and stubs are rewritten in place, and nothing can show that they have not been.
struct pdata_error *bpf_snapshot_add(const struct generated_code *code,
				     struct object *const *wanted, size_t count,
				     struct recording *out)
{
	AUTO(snapshot_deinit) struct snapshot snapshot = {code, out};
	bool trampolines_changed = lost_a_tracing_program(code, wanted, count);
	for (size_t i = 0; i < count; i++) {
		const struct object_identity *identity = &wanted[i]->identity;
		const struct generated_version *version = generated_code_version(code, wanted[i]);
		if (!version || !identity->start || identity->until != UINT64_MAX ||
		    object_code(wanted[i], identity->start, 1).size)
			continue;
		if (version->program_id)
			TRY(add_program(&snapshot, version));
		else if (version->image == IMAGE_TRAMPOLINE && !trampolines_changed)
			TRY(add_trampoline(&snapshot, version));
	}
	return NULL;
}
