// The public interface: samples with their names and stacks, and BPF images.
#include "samples/public.h"

#include "format/base/interner.h"
#include "samples/bpf/generated_code.h"
#include "samples/query/naming.h"

// One location, as the frames that it stands for.
struct named_location {
	const struct pdata_frame *frames;
	size_t count;
};

struct pdata_replay {
	struct pdata_reader *reader;
	struct replay *replay;
	bool inlines;

	struct interner locations;
	VECTOR(struct named_location) names; // By location.
	struct arena arena;

	VECTOR(const struct pdata_frame *) stack;
	struct pdata_sample sample;
	size_t next_object;
	struct pdata_image image;
};

struct pdata_error *public_take_options(const struct pdata_replay_options *given,
					struct pdata_replay_options *ret)
{
	*ret = (struct pdata_replay_options){0};
	if (given)
		TRY(public_take_struct(given, offsetof(struct pdata_replay_options, symfs), ret,
				       sizeof(*ret)));
	return public_check_flags(ret->flags, PDATA_REPLAY_FILE_ONLY | PDATA_REPLAY_INLINES |
						      PDATA_REPLAY_NO_DEMANGLE);
}

struct object_options public_object_options(const struct pdata_replay_options *options,
					    const struct reader *reader)
{
	return (struct object_options){
		.file_only = options->flags & PDATA_REPLAY_FILE_ONLY,
		.no_demangle = options->flags & PDATA_REPLAY_NO_DEMANGLE,
		.symfs = options->symfs,
		.kallsyms = options->kallsyms,
		.vmlinux = options->vmlinux,
		.buildid_dir = options->buildid_dir,
		.folder = reader_container(reader)->folder,
	};
}

struct pdata_error *pdata_replay_open(struct pdata_reader *reader,
				      const struct pdata_replay_options *options,
				      struct pdata_replay **ret)
{
	struct pdata_replay_options given;
	TRY(public_take_options(options, &given));
	TRY(pdata_reader_rewind(reader));
	AUTO_FREE struct pdata_replay *replay = calloc(1, sizeof(*replay));
	if (!replay)
		return error_no_memory();
	replay->reader = reader;
	replay->inlines = given.flags & PDATA_REPLAY_INLINES;
	struct object_options objects = public_object_options(&given, reader->reader);
	TRY(replay_open(reader->reader, &(struct replay_options){.objects = objects, .threads = 1},
			&replay->replay));
	*ret = HAND_OVER(replay);
	return NULL;
}

void pdata_replay_close(struct pdata_replay *replay)
{
	if (!replay)
		return;
	replay->reader->current = NULL;
	replay_close(replay->replay);
	interner_deinit(&replay->locations);
	vector_deinit(&replay->names);
	vector_deinit(&replay->stack);
	arena_deinit(&replay->arena);
	free(replay);
}

static struct pdata_error *name_location(struct pdata_replay *replay, const struct frame *frame,
					 struct named_location *ret)
{
	struct location location = frame_location(frame);
	struct code_lookup lookup = code_look_up(
		&location,
		NAMING_ADDRESSES | (replay->inlines ? NAMING_LINES | NAMING_INLINES : 0));
	struct span build_id = frame->object ? frame->object->identity.build_id : span_of(NULL, 0);
	size_t count = lookup.inlined_count + 1;
	struct pdata_frame *frames = arena_array(&replay->arena, count, sizeof(*frames));
	if (!frames)
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct frame_name name = code_name(&lookup, i);
		frames[i] = (struct pdata_frame){
			.ip = frame->ip,
			.object = name.object ? name.path : NULL,
			.function = name.function,
			.offset = name.symbol ? name.address - name.symbol->address : 0,
			.file = name.file,
			.line = name.line,
			.is_inlined = name.inlined,
			.is_kernel = frame->mode == MODE_KERNEL || frame->mode == MODE_GUEST_KERNEL,
			.object_offset = frame->offset,
			.build_id = build_id.size ? build_id.data : NULL,
			.build_id_size = build_id.size,
		};
	}
	*ret = (struct named_location){frames, count};
	return objects_check(replay_objects(replay->replay));
}

static struct pdata_error *push_frame(struct pdata_replay *replay, const struct frame *frame)
{
	const uint64_t key[] = {(uintptr_t)frame->object, frame->offset, frame->ip,
				frame->mode << 1 | frame->is_return};
	uint32_t id;
	TRY(interner_add(&replay->locations, span_of(key, sizeof(key)), &id));
	if (id >= replay->names.count)
		TRY(vector_resize(&replay->names, id + 1));
	struct named_location *location = &replay->names.items[id];
	if (!location->count)
		TRY(name_location(replay, frame, location));
	for (size_t i = 0; i < location->count; i++)
		TRY(vector_append(&replay->stack, &location->frames[i]));
	return NULL;
}

struct pdata_error *pdata_replay_next(struct pdata_replay *replay, const struct pdata_sample **ret)
{
	const struct replayed_sample *sample;
	*ret = NULL;
	replay->reader->current = NULL;
	TRY(replay_next(replay->replay, &sample));
	if (!sample)
		return NULL;
	replay->reader->current = sample->record;
	replay->stack.count = 0;
	struct sample_stack stack = sample_stack_of(sample);
	for (size_t i = 0; i < stack.depth; i++)
		TRY(push_frame(replay, sample_stack_frame(&stack, i)));
	replay->sample = (struct pdata_sample){
		.event = sample->event->index,
		.pid = sample->thread->pid,
		.tid = sample->thread->tid,
		.cpu = sample->event->attr.sample_type & SAMPLE_CPU ? sample->fields->cpu : -1,
		.comm = sample->thread->comm,
		.time = sample->fields->time,
		.period = sample->period,
		.raw = sample->fields->raw.data,
		.raw_size = sample->fields->raw.size,
		.frames = replay->stack.items,
		.frame_count = replay->stack.count,
	};
	*ret = &replay->sample;
	return NULL;
}

struct pdata_error *pdata_replay_field(struct pdata_replay *replay, const char *name,
				       const struct pdata_value **ret)
{
	return pdata_reader_field(replay->reader, name, ret);
}

bool public_image(struct replay *replay, size_t index, struct pdata_image *ret)
{
	struct object *object = objects_get(replay_objects(replay), index);
	const struct generated_version *version =
		generated_code_version(replay_generated_code(replay), object);
	if (!version || object->identity.kind != OBJECT_BPF)
		return false;
	const struct symbol *symbol = object_symbol(object, object->identity.start);
	if (!symbol)
		return false;
	struct span code = object_code(object, symbol->address, symbol->size);
	*ret = (struct pdata_image){
		.name = symbol->name,
		.target = version->target,
		.address = symbol->address,
		.size = symbol->size,
		.from = object->identity.from,
		.until = object->identity.until,
		.code = code.size ? code.data : NULL,
	};
	return true;
}

struct pdata_error *pdata_replay_next_image(struct pdata_replay *replay,
					    const struct pdata_image **ret)
{
	struct objects *objects = replay_objects(replay->replay);
	*ret = NULL;
	while (!*ret && replay->next_object < objects_count(objects))
		if (public_image(replay->replay, replay->next_object++, &replay->image))
			*ret = &replay->image;
	return objects_check(objects);
}
