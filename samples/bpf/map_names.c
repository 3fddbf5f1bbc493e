#include "samples/bpf/map_names.h"

#include "samples/disasm/bytecode.h"
#include "samples/disasm/flow.h"

enum {
	SOURCE_MAP_VALUE = 2, // In a load's source register: the second immediate is an offset.
	LOADS_PER_RUN = 64,
	X86_MOVABS_SIZE = 10,
};

// The loads of pointers in one run, as the bytecode and as the machine code have them.
struct loads {
	struct bytecode bytecode[LOADS_PER_RUN];
	uint64_t addresses[LOADS_PER_RUN];
	size_t bytecode_count, address_count;
};

struct named_place {
	uint64_t place;	  // A map's id, and above it an offset.
	const char *name; // NULL where the evidence conflicts.
};

void map_names_deinit(struct map_names *names)
{
	table_deinit(&names->by_address);
	arena_deinit(&names->arena);
}

// libbpf calls the map of a section of variables "OBJECT.SECTION".
static const char *variable_name(const struct btf_types *btf, const char *map, uint32_t offset,
				 struct arena *arena)
{
	const char *section = strchr(map, '.');
	uint32_t id = btf && section ? btf_types_find_section(btf, section) : 0;
	for (uint32_t i = 0; id && i < btf_types_get(btf, id).member_count; i++) {
		struct type_member variable = btf_types_member(btf, id, i);
		if (!range_holds(variable.bit_offset / 8, variable.bits / 8, offset) ||
		    !*variable.name)
			continue;
		offset -= variable.bit_offset / 8;
		map = variable.name;
		if (!offset)
			return map;
		break;
	}
	return arena_printf(arena, "%.*s+0x%x", LIMIT_BPF_NAME, map, offset);
}

static const char *name_of_load(const struct program *program, const struct bytecode *load,
				struct arena *arena)
{
	const char *map = program_map_name(program, load->immediate)
				  ?: arena_printf(arena, "map[id:%u]", load->immediate);
	if (!map || load->source != SOURCE_MAP_VALUE)
		return map;
	return variable_name(program->btf, map, load->second_immediate, arena);
}

// Below the top 4 GiB, which hold code and which x86 loads in a shorter form.
static bool is_kernel_data(uint64_t value)
{
	return value >> 56 == 0xff && value >> 32 != UINT32_MAX;
}

// The JIT loads pointers of its own too, but into registers that bytecode cannot name.
static bool loads_bpf_register(enum arch arch, const struct flow *flow)
{
	const uint8_t *bytes = flow->bytes.data;
	if (arch == ARCH_ARM64)
		return !range_holds(9, 4, bytes[0] & 31);
	return arch == ARCH_X86_64 && flow->bytes.size == X86_MOVABS_SIZE &&
	       !range_holds(9, 4, (bytes[0] & 1) << 3 | (bytes[1] & 7));
}

// False unless both sides have the same number of loads, so that they can be paired.
static bool collect_loads(struct cursor bytecode, struct code code, struct loads *loads)
{
	for (struct bytecode each; bytecode_next(&bytecode, &each);) {
		uint64_t constant =
			(uint64_t)each.second_immediate << 32 | (uint32_t)each.immediate;
		if (each.bytes.size == BYTECODE_SLOT ||
		    (!bytecode_loads_map(&each) && !is_kernel_data(constant)))
			continue;
		if (loads->bytecode_count == LOADS_PER_RUN)
			return false;
		loads->bytecode[loads->bytecode_count++] = each;
	}
	struct flow_walk walk = {.code = code};
	for (struct flow flow; loads->bytecode_count && flow_next(&walk, &flow);) {
		if (flow.refers != REFERS_CONSTANT || !is_kernel_data(flow.target) ||
		    !loads_bpf_register(code.arch, &flow))
			continue;
		if (loads->address_count == loads->bytecode_count)
			return false;
		loads->addresses[loads->address_count++] = flow.target;
	}
	return loads->address_count == loads->bytecode_count;
}

static struct pdata_error *pair_loads(struct map_names *names, const struct program *program,
				      const struct loads *loads)
{
	for (size_t i = 0; i < loads->address_count; i++) {
		const struct bytecode *load = &loads->bytecode[i];
		uint64_t place = (uint64_t)load->second_immediate << 32 | (uint32_t)load->immediate;
		struct table_slot *slot = table_find(&names->by_address, loads->addresses[i]);
		if (slot) {
			struct named_place *known = slot->pointer;
			if (known->place != place)
				known->name = NULL;
		} else if (bytecode_loads_map(load) && names->by_address.count < LIMIT_BPF_MAPS) {
			struct named_place *known = arena_new(&names->arena, struct named_place);
			const char *name =
				known ? name_of_load(program, load, &names->arena) : NULL;
			if (!name ||
			    !(slot = table_insert(&names->by_address, loads->addresses[i])))
				return error_no_memory();
			*known = (struct named_place){place, name};
			slot->pointer = known;
		}
	}
	return NULL;
}

struct pdata_error *map_names_find(struct map_names *names, const struct recording *recording,
				   const struct program *program,
				   const struct program_function *function, uint64_t address,
				   const char **ret)
{
	for (size_t i = 0; !names->found && i < function->run_count; i++) {
		const struct bytecode_run *run = &function->runs[i];
		uint64_t size =
			i + 1 < function->run_count ? run[1].address - run->address : UINT64_MAX;
		struct code code = {recording_arch(recording), recording->order,
				    .address = run->address,
				    .bytes = span_slice(function->code,
							run->address - function->address, size)};
		struct loads loads = {0};
		if (collect_loads(cursor_over(run->instructions, recording->order), code, &loads))
			TRY(pair_loads(names, program, &loads));
	}
	names->found = true;
	const struct table_slot *slot = table_find(&names->by_address, address);
	*ret = slot ? ((const struct named_place *)slot->pointer)->name : NULL;
	return NULL;
}
