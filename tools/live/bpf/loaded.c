#include "tools/live/bpf/loaded.h"

#include <errno.h>

#include "readers/file.h"
#include "tools/live/bpf/libbpf_log.h"
#include "tools/live/bpf/refusal.h"

void loaded_program_deinit(struct loaded_program *loaded)
{
	buffer_deinit(&loaded->entry);
	buffer_deinit(&loaded->section);
	btf_types_deinit(&loaded->btf);
	arena_deinit(&loaded->arena);
}

void loaded_program_put_btf(const struct loaded_program *loaded, struct buffer *out)
{
	if (!loaded->btf_blob.size)
		return;
	buffer_put_uint(out, 4, 1);
	struct btf_entry entry = {.id = loaded->program.contents.info.btf_id,
				  .data = loaded->btf_blob};
	layout_encode(btf_entry_layout, NULL, &entry, out);
}

static struct pdata_error *put_section(struct loaded_program *loaded,
				       struct program_section section)
{
	section.id = loaded->program.id;
	loaded->program.status = section.status;
	layout_encode(program_section_layout, NULL, &section, &loaded->section);
	return buffer_check(&loaded->section);
}

static struct pdata_error *put_absence(struct loaded_program *loaded, enum code_status status,
				       const char *reason)
{
	return put_section(loaded, (struct program_section){.status = status,
							    .reason = span_of_string(reason)});
}

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/btf.h>

enum {
	KEY_IN_KERNEL =
		1U << 31, // The high half of a trampoline's key is a BTF's id, not a program's.
};

// The kernel's struct, at the size that a recording stores whatever the build host's headers say.
union raw_info {
	struct bpf_prog_info fields;
	uint8_t bytes[BPF_INFO_SIZE];
};

static bool get_info(int fd, void *info, uint32_t size)
{
	return !bpf_obj_get_info_by_fd(fd, info, &size);
}

static struct bpf_info decode_info(const union raw_info *raw)
{
	struct bpf_info info = {0};
	struct cursor c = cursor_over(span_of(raw->bytes, BPF_INFO_SIZE), ORDER_HOST);
	return layout_decode(bpf_info_layout, NULL, &c, &info) ? info : (struct bpf_info){0};
}

void attach_targets_prepare(struct attach_targets *targets)
{
	libbpf_log_to(NULL);
	if (!targets->kernel)
		targets->kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");
}

void attach_targets_deinit(struct attach_targets *targets)
{
	btf__free(targets->other);
	btf__free(targets->kernel);
}

// Old kernels give their own BTF no id.
static const struct btf *btf_with_id(struct attach_targets *targets, uint32_t id)
{
	if (id && id == targets->other_id)
		return targets->other;
	char name[64] = "vmlinux";
	struct bpf_btf_info info = {
		.name = (uintptr_t)name, .name_len = sizeof(name), .kernel_btf = true};
	AUTO_CLOSE int fd = id ? bpf_btf_get_fd_by_id(id) : -1;
	if (id && !get_info(fd, &info, sizeof(info)))
		return NULL;

	if (info.kernel_btf)
		attach_targets_prepare(targets);
	if (info.kernel_btf && !strcmp(name, "vmlinux"))
		return targets->kernel;
	btf__free(targets->other);
	targets->other =
		btf__load_from_kernel_by_id_split(id, info.kernel_btf ? targets->kernel : NULL);
	targets->other_id = id;
	return targets->other;
}

static const char *attach_target(struct attach_targets *targets, uint32_t btf_id, uint32_t type_id)
{
	const struct btf *btf = type_id ? btf_with_id(targets, btf_id) : NULL;
	const struct btf_type *type = btf ? btf__type_by_id(btf, type_id) : NULL;
	return (type ? btf__name_by_offset(btf, type->name_off) : NULL) ?: "";
}

static const char *function_of_program(struct attach_targets *targets, uint32_t id,
				       uint32_t type_id)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	struct bpf_prog_info info = {0};
	return get_info(fd, &info, sizeof(info)) && info.btf_id
		       ? attach_target(targets, info.btf_id, type_id)
		       : "";
}

// A program for another program's function names no BTF once it is attached. Only its link still
// knows the other program.
static const char *attach_target_of_program(struct attach_targets *targets,
					    const struct bpf_info *program)
{
	if (!program->attach_btf_id || program->attach_btf_obj_id)
		return attach_target(targets, program->attach_btf_obj_id, program->attach_btf_id);
	for (uint32_t id = 0; !bpf_link_get_next_id(id, &id);) {
		AUTO_CLOSE int fd = bpf_link_get_fd_by_id(id);
		struct bpf_link_info link = {0};
		if (get_info(fd, &link, sizeof(link)) && link.type == BPF_LINK_TYPE_TRACING &&
		    link.prog_id == program->id)
			return function_of_program(targets, link.tracing.target_obj_id,
						   link.tracing.target_btf_id);
	}
	return "";
}

const char *attach_target_of_trampoline(struct attach_targets *targets, const char *name)
{
	uint64_t key = strtoull(name + strlen("bpf_trampoline_"), NULL, 10);
	uint32_t owner = key >> 32;
	if (owner && !(key & KEY_IN_KERNEL))
		return function_of_program(targets, owner, (uint32_t)key);
	return attach_target(targets, owner, (uint32_t)key & ~KEY_IN_KERNEL);
}

uint32_t loaded_program_after(uint32_t id)
{
	return bpf_prog_get_next_id(id, &id) ? 0 : id;
}

// The first query gives the sizes of the arrays, and the second their contents. The kernel zeroes
// the pointer of an array that it withholds.
static struct pdata_error *read_contents(int fd, struct loaded_program *loaded)
{
	union raw_info *raw = arena_new(&loaded->arena, union raw_info);
	if (!raw)
		return error_no_memory();
	struct bpf_prog_info sizes = {0}, *info = &raw->fields;
	if (!get_info(fd, &sizes, sizeof(sizes)))
		return NULL;
	info->func_info_rec_size = sizes.func_info_rec_size;
	info->line_info_rec_size = sizes.line_info_rec_size;
	info->jited_line_info_rec_size = sizes.jited_line_info_rec_size;

#define ARRAY(pointer, count, width) \
	{ \
		&info->pointer, &info->count, sizes.count, width \
	}
	const struct {
		__u64 *pointer;
		__u32 *count;
		uint32_t wanted, width;
	} arrays[BPF_ARRAYS] = {
		[BPF_ARRAY_JITED_CODE] = ARRAY(jited_prog_insns, jited_prog_len, 1),
		[BPF_ARRAY_XLATED_CODE] = ARRAY(xlated_prog_insns, xlated_prog_len, 1),
		[BPF_ARRAY_MAP_IDS] = ARRAY(map_ids, nr_map_ids, 4),
		[BPF_ARRAY_FUNCTION_ADDRESSES] = ARRAY(jited_ksyms, nr_jited_ksyms, 8),
		[BPF_ARRAY_FUNCTION_LENGTHS] = ARRAY(jited_func_lens, nr_jited_func_lens, 4),
		[BPF_ARRAY_FUNCTION_INFO] =
			ARRAY(func_info, nr_func_info, sizes.func_info_rec_size),
		[BPF_ARRAY_LINE_INFO] = ARRAY(line_info, nr_line_info, sizes.line_info_rec_size),
		[BPF_ARRAY_LINE_ADDRESSES] =
			ARRAY(jited_line_info, nr_jited_line_info, sizes.jited_line_info_rec_size),
		[BPF_ARRAY_TAGS] = ARRAY(prog_tags, nr_prog_tags, BPF_TAG_SIZE),
	};
#undef ARRAY
	void *room[BPF_ARRAYS];
	for (size_t i = 0; i < BPF_ARRAYS; i++) {
		if (!(room[i] = arena_array(&loaded->arena, arrays[i].wanted + 1,
					    arrays[i].width ?: 1)))
			return error_no_memory();
		*arrays[i].count = arrays[i].wanted;
		*arrays[i].pointer = (uintptr_t)room[i];
	}
	if (!get_info(fd, raw, BPF_INFO_SIZE))
		return NULL;
	// Many kernels stop where they withhold a hardened program's bytecode, and the later arrays
	// only look as if they were filled in.
	if (!info->xlated_prog_insns) {
		info->xlated_prog_len = 0;
		if (!get_info(fd, raw, BPF_INFO_SIZE))
			return NULL;
	}

	struct bpf_contents *contents = &loaded->program.contents;
	contents->info = decode_info(raw);
	for (size_t i = 0; i < BPF_ARRAYS; i++) {
		size_t count = *arrays[i].pointer ? MIN(*arrays[i].count, arrays[i].wanted) : 0;
		contents->arrays[i] =
			(struct list){span_of(room[i], count * arrays[i].width), count, ORDER_HOST};
	}
	program_set_tag(&loaded->program, contents->info.tag);
	loaded->program.described = true;
	return NULL;
}

static struct pdata_error *read_btf(struct loaded_program *loaded)
{
	uint32_t id = loaded->program.contents.info.btf_id;
	AUTO_CLOSE int fd = id ? bpf_btf_get_fd_by_id(id) : -1;
	struct bpf_btf_info info = {0};
	if (fd < 0 || !get_info(fd, &info, sizeof(info)))
		return NULL;
	void *blob = arena_array(&loaded->arena, info.btf_size, 1);
	if (!blob)
		return error_no_memory();
	info = (struct bpf_btf_info){.btf = (uintptr_t)blob, .btf_size = info.btf_size};
	if (!get_info(fd, &info, sizeof(info)))
		return NULL;
	loaded->btf_blob = span_of(blob, info.btf_size);
	loaded->program.btf = &loaded->btf;
	return error_forgive(btf_types_init(&loaded->btf, loaded->btf_blob));
}

static struct list describe_maps(const struct list *ids, struct buffer *items)
{
	size_t count = 0;
	for (size_t i = 0; i < ids->count; i++) {
		AUTO_CLOSE int fd =
			bpf_map_get_fd_by_id(load_u32(ids->bytes.data + 4 * i, ORDER_HOST));
		struct bpf_map_info info = {0};
		if (!get_info(fd, &info, sizeof(info)))
			continue;
		struct program_map map = {
			.id = info.id, .type = info.type, .name = span_of_string(info.name)};
		layout_encode(program_map_layout, NULL, &map, items);
		count++;
	}
	return list_of_buffer(items, count);
}

static struct pdata_error *describe(struct loaded_program *loaded, enum code_status status,
				    struct attach_targets *targets)
{
	const struct bpf_contents *contents = &loaded->program.contents;
	loaded->entry.order = ORDER_HOST;
	buffer_put_uint(&loaded->entry, 4, 1);
	bpf_entry_put(&loaded->entry, contents);
	TRY(buffer_check(&loaded->entry));

	AUTO(buffer_deinit) struct buffer maps = {0};
	const struct bpf_info *info = &contents->info;
	struct program_section section = {
		.status = status,
		.target = span_of_string(attach_target_of_program(targets, info)),
		.maps = describe_maps(&contents->arrays[BPF_ARRAY_MAP_IDS], &maps),
	};
	TRY(buffer_check(&maps));
	if (info->jited_prog_len && !contents->arrays[BPF_ARRAY_JITED_CODE].count) {
		section.status = CODE_WITHHELD;
		section.reason = span_of_string(refusal_of_addresses());
	}
	return put_section(loaded, section);
}

struct pdata_error *loaded_program_read(uint32_t id, enum code_status status,
					struct attach_targets *targets, struct loaded_program *ret)
{
	libbpf_log_to(NULL);
	*ret = (struct loaded_program){.program.id = id};
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	if (fd < 0 && errno == ENOENT)
		return put_absence(ret, CODE_MISSED, NULL);
	if (fd < 0 && errno == EPERM)
		return put_absence(ret, CODE_WITHHELD, "reading BPF programs needs CAP_SYS_ADMIN");
	if (fd >= 0)
		TRY(read_contents(fd, ret));
	if (!ret->program.described)
		return put_absence(ret, CODE_UNREADABLE, strerror(errno));

	TRY(read_btf(ret));
	TRY(program_split(&ret->program, &ret->arena));
	return status == CODE_OMITTED ? put_absence(ret, status, NULL)
				      : describe(ret, status, targets);
}

#else

void attach_targets_prepare(struct attach_targets *targets)
{
}

void attach_targets_deinit(struct attach_targets *targets)
{
}

const char *attach_target_of_trampoline(struct attach_targets *targets, const char *name)
{
	return "";
}

uint32_t loaded_program_after(uint32_t id)
{
	return 0;
}

struct pdata_error *loaded_program_read(uint32_t id, enum code_status status,
					struct attach_targets *targets, struct loaded_program *ret)
{
	*ret = (struct loaded_program){.program.id = id};
	return put_absence(ret, CODE_UNREADABLE, "the recorder was built without libbpf");
}

#endif
