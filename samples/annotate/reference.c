#include "samples/annotate/reference.h"

#include "samples/bpf/generated_code.h"

struct code function_code(struct replay *replay, struct object *object, const struct symbol *symbol)
{
	return (struct code){
		.arch = object_arch(object),
		.order = replay_recording(replay)->order,
		.thumb = symbol->thumb,
		.address = symbol->address,
		.bytes = object_code(object, symbol->address, symbol->size),
	};
}

const struct generated_version *function_version(struct replay *replay, const struct object *object)
{
	return generated_code_version(replay_generated_code(replay), object);
}

static struct reference look_up(struct object *object, uint64_t address, enum flow_reference refers)
{
	struct reference reference = {.object = object, .address = address};
	if (refers != REFERS_CODE && (reference.data_name = object_data_name(object, address)))
		return reference;
	// Data that lies inside a function is more likely in a gap that its size wrongly covers.
	reference.symbol = object_symbol(object, address);
	if (reference.symbol && (refers == REFERS_CODE || reference.symbol->address == address))
		return reference;
	return (struct reference){0};
}

struct reference reference_resolve(struct replay *replay, struct object *object,
				   const struct flow *flow)
{
	// A constant in a file that can load anywhere only looks like one of its addresses.
	bool in_kernel = kind_is_in_kernel(object->identity.kind);
	if (flow->refers == REFERS_NOWHERE || (flow->refers == REFERS_CONSTANT && !in_kernel))
		return (struct reference){0};

	struct reference reference = look_up(object, flow->target, flow->refers);
	if (reference.object || !in_kernel)
		return reference;

	// The kernel's own code is read when a capture ends, so it refers to what was there then.
	const struct generated_version *version = function_version(replay, object);
	uint64_t moment = version ? version->time : UINT64_MAX - 1;
	struct frame place = replay_locate(replay, -1, MODE_KERNEL, flow->target, moment);
	uint64_t address;
	if (place.object && object_address(place.object, place.offset, &address))
		reference = look_up(place.object, address, flow->refers);
	if (!reference.object && place.object != object)
		reference.nameless = place.object;
	return reference;
}
