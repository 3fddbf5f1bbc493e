// The input is a series of pieces, each a kind, a 16-bit size and that many bytes: a record, a
// feature, a section, or a point at which a live stream would update.
#include "samples/bpf/generated_code.h"
#include "samples/bpf/image_length.h"
#include "tests/fuzz/fuzz.h"

enum piece {
	PIECE_RECORD,
	PIECE_PROGRAM_INFO,
	PIECE_BTF,
	PIECE_IMAGE,
	PIECE_PROGRAM,
	PIECE_ARCH,
	PIECE_UPDATE,
};

DEFINE_GUARD(objects_owner, struct objects, objects_destroy)

static struct pdata_error *take_piece(struct recording *recording, struct generated_code *code,
				      enum piece kind, struct span bytes)
{
	switch (kind) {
	case PIECE_RECORD:
		if (bytes.size < RECORD_HEADER_SIZE)
			return NULL;
		return generated_code_add(
			code, &(struct record){load_u32(bytes.data, ORDER_LITTLE), .bytes = bytes});
	case PIECE_PROGRAM_INFO:
		return recording_set_feature(recording, FEATURE_BPF_PROG_INFO, bytes);
	case PIECE_BTF:
		return recording_set_feature(recording, FEATURE_BPF_BTF, bytes);
	case PIECE_IMAGE:
		return recording_add_section(recording, SECTION_IMAGE, bytes);
	case PIECE_PROGRAM:
		return recording_add_section(recording, SECTION_PROGRAM, bytes);
	case PIECE_ARCH:
		return feature_set_text(recording, FEATURE_ARCH, bytes);
	default:
		generated_code_forget(code, bytes.size);
		return generated_code_update(code);
	}
}

static void ask_everything(const struct generated_code *code, struct object *object)
{
	const struct object_identity *identity = &object->identity;
	const struct generated_version *version = generated_code_version(code, object);
	generated_code_find(code, identity->start + identity->size / 2, version->time);
	generated_version_map_name(version, 1);
	object_data_name(object, UINT64_C(0xffff888000000000));
	object_shortfall(object, NEED_CODE);
	object_shortfall(object, NEED_LINES);
	image_length((struct code){object_arch(object), .address = identity->start,
				   .bytes = object_code(object, identity->start, identity->size)});
	for (size_t i = 0; i < version->run_count; i++) {
		const struct source_frame *frame;
		if (object_frames(object, version->runs[i].address, &frame))
			object_source_text(object, frame->file, frame->line);
	}
}

FUZZ(input)
{
	AUTO(recording_deinit) struct recording recording = {.name = "input"};
	AUTO(objects_owner) struct objects *objects = NULL;
	AUTO(generated_code_guard) struct generated_code *code = NULL;
	struct attr attr = {.sample_type = SAMPLE_TIME, .flags = ATTR_SAMPLE_ID_ALL};
	TRY(recording_add_event(&recording, &attr, (struct list){0}, NULL));
	TRY(objects_create(&recording, &(struct object_options){.file_only = true}, &objects));
	TRY(generated_code_create(&recording, objects, &code));

	for (struct cursor c = cursor_over(input, ORDER_LITTLE); cursor_left(&c) && !c.overrun;) {
		enum piece kind = cursor_u8(&c);
		TRY(error_forgive(
			take_piece(&recording, code, kind, cursor_span(&c, cursor_u16(&c)))));
	}
	TRY(generated_code_update(code));
	for (size_t i = 0; i < objects_count(objects); i++)
		ask_everything(code, objects_get(objects, i));
	return NULL;
}
