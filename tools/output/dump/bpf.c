// BPF programs with their arrays, BTF, and pdata's sections about both.
#include "format/sections/event.h"
#include "format/sections/program.h"
#include "tools/output/dump/dumper.h"

// The BTF that a program's function and line records refer to; without any, no names are shown.
static const struct btf_types *find_btf(struct dumper *dumper, uint32_t id)
{
	dumper_check(dumper, btf_blobs_update(&dumper->btf, dumper->recording));
	return btf_blobs_find(&dumper->btf, id) ?: &no_btf;
}

// Item i of an array whose items have a size of their own.
static struct cursor item_of(const struct list *array, size_t i)
{
	size_t size = array->bytes.size / array->count;
	return cursor_over(span_slice(array->bytes, (uint64_t)i * size, size), array->order);
}

static void dump_name(struct listing *listing, const char *key, const char *name)
{
	if (*name)
		listing_string(listing, key, name);
}

static void dump_functions(struct listing *listing, const struct list *arrays,
			   const struct btf_types *btf)
{
	const struct list *addresses = &arrays[BPF_ARRAY_FUNCTION_ADDRESSES];
	const struct list *lengths = &arrays[BPF_ARRAY_FUNCTION_LENGTHS];
	const struct list *infos = &arrays[BPF_ARRAY_FUNCTION_INFO];
	const struct list *tags = &arrays[BPF_ARRAY_TAGS];
	uint64_t count = MAX(MAX(addresses->count, lengths->count), MAX(infos->count, tags->count));
	listing_open_table(listing, "functions");
	for (size_t i = 0; i < count; i++) {
		listing_open_row(listing, NULL, "function");
		if (i < infos->count) {
			struct cursor info = item_of(infos, i);
			listing_unsigned(listing, "insn_off", cursor_u32(&info));
			uint32_t type = cursor_u32(&info);
			listing_unsigned(listing, "type_id", type);
			dump_name(listing, "name", btf_types_get(btf, type).name);
		}
		if (i < addresses->count)
			listing_hex(listing, "address", list_u64(addresses, i));
		if (i < lengths->count) {
			struct cursor length = item_of(lengths, i);
			listing_unsigned(listing, "length", cursor_u32(&length));
		}
		if (i < tags->count)
			listing_bytes(listing, "tag", span_slice(tags->bytes, (uint64_t)i * 8, 8));
		listing_close_row(listing);
	}
	listing_close_table(listing);
}

static void dump_lines(struct listing *listing, const struct list *arrays,
		       const struct btf_types *btf)
{
	const struct list *lines = &arrays[BPF_ARRAY_LINE_INFO];
	const struct list *addresses = &arrays[BPF_ARRAY_LINE_ADDRESSES];
	listing_open_table(listing, "lines");
	for (size_t i = 0; i < lines->count; i++) {
		listing_open_row(listing, NULL, "line");
		struct cursor line = item_of(lines, i);
		listing_unsigned(listing, "insn_off", cursor_u32(&line));
		if (i < addresses->count) {
			struct cursor address = item_of(addresses, i);
			listing_hex(listing, "address", cursor_u64(&address));
		}
		dump_name(listing, "file", btf_types_string(btf, cursor_u32(&line)));
		const char *source = btf_types_string(btf, cursor_u32(&line));
		uint32_t place = cursor_u32(&line);
		listing_unsigned(listing, "line", place >> 10);
		listing_unsigned(listing, "column", place & 0x3ff);
		dump_name(listing, "source", source);
		listing_close_row(listing);
	}
	listing_close_table(listing);
}

bool touch_bpf_entry(struct dumper *dumper, const struct field *field, const struct scope *scope,
		     const void *value)
{
	if (!FIELD_IS(field, bpf_entry, data))
		return false;
	struct bpf_contents contents;
	bpf_entry_contents(value, &contents);
	const struct list *arrays = contents.arrays;
	if (arrays[BPF_ARRAY_MAP_IDS].count)
		dump_list(dumper, "map_ids", item_u32_layout, NULL, &arrays[BPF_ARRAY_MAP_IDS]);
	if (arrays[BPF_ARRAY_JITED_CODE].count)
		dump_bytes(dumper, "jited_code", arrays[BPF_ARRAY_JITED_CODE].bytes);
	if (arrays[BPF_ARRAY_XLATED_CODE].count)
		dump_bytes(dumper, "xlated_code", arrays[BPF_ARRAY_XLATED_CODE].bytes);

	const struct btf_types *btf = find_btf(dumper, contents.info.btf_id);
	dump_functions(&dumper->listing, arrays, btf);
	if (dumper->verbose || dumper->listing.is_json)
		dump_lines(&dumper->listing, arrays, btf);
	return true;
}

static void dump_members(struct listing *listing, const struct btf_types *btf, uint32_t id,
			 const struct type_info *type)
{
	listing_open_table(listing, "members");
	for (uint32_t i = 0; i < type->member_count; i++) {
		struct type_member member = btf_types_member(btf, id, i);
		listing_open_row(listing, NULL, NULL);
		listing_string(listing, "name", member.name);
		if (type->kind == TYPE_ENUM || type->kind == TYPE_ENUM64) {
			if (type->is_signed)
				listing_signed(listing, "value", (int64_t)member.value);
			else
				listing_unsigned(listing, "value", member.value);
		} else {
			listing_unsigned(listing, "type_id", member.type);
			if (type->kind != TYPE_PROTOTYPE)
				listing_unsigned(listing, "bit_offset", member.bit_offset);
			if (member.bits)
				listing_unsigned(listing, "bits", member.bits);
		}
		listing_close_row(listing);
	}
	listing_close_table(listing);
}

static void dump_type(struct listing *listing, const struct btf_types *btf, uint32_t id)
{
	struct type_info type = btf_types_get(btf, id);
	listing_open_row(listing, NULL, NULL);
	listing_unsigned(listing, "id", id);
	listing_label(listing, "kind", type_kind_name(type.kind));
	dump_name(listing, "name", type.name);
	if (type.size)
		listing_unsigned(listing, "size", type.size);
	if (type.type)
		listing_unsigned(listing, "type_id", type.type);
	if (type.kind == TYPE_ARRAY)
		listing_unsigned(listing, "length", type.length);
	if (type.kind == TYPE_INT)
		listing_unsigned(listing, "bits", type.bits);
	listing_flag(listing, "signed", type.is_signed);
	if (type.member_count)
		dump_members(listing, btf, id, &type);
	listing_close_row(listing);
}

static void dump_btf(struct dumper *dumper, struct span blob)
{
	struct listing *listing = &dumper->listing;
	AUTO(btf_types_deinit) struct btf_types btf = {0};
	bool damaged = dumper_is_damage(dumper, btf_types_init(&btf, blob));
	listing_unsigned(listing, "btf_size", blob.size);
	if (damaged) {
		dump_bytes(dumper, "undecoded", blob);
		return;
	}
	listing_unsigned(listing, "type_count", btf_types_count(&btf));
	if (!dumper->verbose && !listing->is_json)
		return;
	listing_open_table(listing, "types");
	for (uint32_t id = 1; id <= btf_types_count(&btf) && !dumper->error; id++) {
		dump_type(listing, &btf, id);
		dumper_check(dumper, dumper_spill(dumper));
	}
	listing_close_table(listing);
}

bool touch_btf_entry(struct dumper *dumper, const struct field *field, const struct scope *scope,
		     const void *value)
{
	const struct btf_entry *entry = value;
	if (FIELD_IS(field, btf_entry, data))
		dump_btf(dumper, entry->data);
	return false;
}

bool touch_event_section(struct dumper *dumper, const struct field *field,
			 const struct scope *scope, const void *value)
{
	const struct event_section *section = value;
	if (FIELD_IS(field, event_section, btf) && section->btf.size)
		dump_btf(dumper, section->btf);
	return false;
}

bool touch_image_section(struct dumper *dumper, const struct field *field,
			 const struct scope *scope, const void *value)
{
	const struct image_section *image = value;
	if (FIELD_IS(field, image_section, kind))
		listing_string(&dumper->listing, field->name, image_kind_name(image->kind));
	else if (FIELD_IS(field, image_section, status))
		listing_string(&dumper->listing, field->name, code_status_name(image->status));
	else
		return false;
	return true;
}

bool touch_program_section(struct dumper *dumper, const struct field *field,
			   const struct scope *scope, const void *value)
{
	const struct program_section *program = value;
	if (!FIELD_IS(field, program_section, status))
		return false;
	listing_string(&dumper->listing, field->name, code_status_name(program->status));
	return true;
}
