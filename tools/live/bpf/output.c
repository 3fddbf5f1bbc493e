#include "tools/live/bpf/output.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "readers/file.h"
#include "tools/live/bpf/compile.h"
#include "tools/live/bpf/libbpf_log.h"
#include "tools/live/bpf/loaded.h"
#include "tools/output/console.h"

enum {
	LOG_LINES = 60, // The verifier gives its reason last.
};

// A loaded object, or else a pinned map. The kernel empties a map when its descriptor is closed.
struct source {
	char *path;
	struct buffer image;
	struct bpf_object *object;
	int map;
};

struct bpf_outputs {
	VECTOR(struct source) sources;
	VECTOR(struct bpf_link *) links;
	struct buffer log;
};

DEFINE_GUARD(bpf_object_guard, struct bpf_object, bpf_object__close)

struct pdata_error *bpf_outputs_create(struct bpf_outputs **ret)
{
	return (*ret = calloc(1, sizeof(**ret))) ? NULL : error_no_memory();
}

void bpf_outputs_destroy(struct bpf_outputs *outputs)
{
	if (!outputs)
		return;
	libbpf_log_to(NULL);
	vector_for_each(link, &outputs->links)
		bpf_link__destroy(*link);
	vector_for_each(source, &outputs->sources) {
		bpf_object__close(source->object);
		fd_guard(&source->map);
		buffer_deinit(&source->image);
		free(source->path);
	}
	vector_deinit(&outputs->links);
	vector_deinit(&outputs->sources);
	buffer_deinit(&outputs->log);
	free(outputs);
}

static void start_log(struct bpf_outputs *outputs)
{
	outputs->log.size = 0;
	libbpf_log_to(&outputs->log);
}

static const char *remedy_for(const char *log, int errnum)
{
	if (strstr(log, "legacy map definitions"))
		return "It defines a map in the old style, in SEC(\"maps\"); write instead\n"
		       "    struct {\n"
		       "        __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);\n"
		       "        __uint(key_size, sizeof(int));\n"
		       "        __uint(value_size, sizeof(int));\n"
		       "    } channel SEC(\".maps\");\n"
		       "  with <bpf/bpf_helpers.h>, and compile with -g.";
	if (strstr(log, "BTF is required"))
		return "Compile it with clang -g.";
	if (strstr(log, "missing BPF prog type") || strstr(log, "failed to guess program type"))
		return "Name each program's section as libbpf does, such as SEC(\"kprobe/ksys_write\").";
	if (strstr(log, "BEGIN PROG LOAD LOG"))
		return "The kernel's verifier rejected the program; the end of its log says why.";
	return errnum == EPERM || errnum == EACCES ? "Run as root, or with CAP_BPF and CAP_PERFMON."
						   : NULL;
}

// An error that ends with what libbpf had to say.
static struct pdata_error *libbpf_failure(struct bpf_outputs *outputs, int errnum, const char *path,
					  const char *what)
{
	struct buffer *log = &outputs->log;
	while (log->size && log->data[log->size - 1] == '\n')
		log->size--;
	const char *text = buffer_string(log), *tail = text + strlen(text);
	for (int lines = 0; tail > text && lines < LOG_LINES;)
		lines += *--tail == '\n';

	char cause[128];
	libbpf_strerror(errnum, cause, sizeof(cause));
	struct pdata_error *error =
		error_new(ERROR_SYSTEM, "%s: cannot %s: %s%s%s", path, what, cause,
			  tail > text ? "\n..."
			  : *tail     ? "\n"
				      : "",
			  tail);
	const char *remedy = remedy_for(text, errnum);
	return remedy ? error_remedy(error, "%s", remedy) : error;
}

static struct source *find_source(const struct bpf_outputs *outputs, const char *path)
{
	vector_for_each(source, &outputs->sources)
		if (source->path && !strcmp(source->path, path))
			return source;
	return NULL;
}

static struct pdata_error *add_source(struct bpf_outputs *outputs, const char *path,
				      struct source **ret)
{
	TRY(vector_append(&outputs->sources, (struct source){strdup(path), .map = -1}));
	*ret = vector_last(&outputs->sources);
	return (*ret)->path ? NULL : error_no_memory();
}

static bool is_c_file(const char *path)
{
	const char *extension = strrchr(path, '.');
	return extension && !strcmp(extension, ".c");
}

static struct pdata_error *open_object(struct bpf_outputs *outputs, const char *path,
				       const struct buffer *image, struct bpf_object **ret)
{
	char name[BPF_OBJ_NAME_LEN] = {0};
	const char *file = basename(path);
	memcpy(name, file, MIN(strcspn(file, "."), sizeof(name) - 1));
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = name);
	start_log(outputs);
	*ret = bpf_object__open_mem(image->data, image->size, &options);
	return *ret ? NULL : libbpf_failure(outputs, errno, path, "read it as a BPF object");
}

struct pdata_error *bpf_outputs_load(struct bpf_outputs *outputs, const char *path)
{
	struct source *source = find_source(outputs, path);
	if (source)
		return NULL;
	TRY(add_source(outputs, path, &source));
	if (is_c_file(path)) {
		TRY(bpf_compile(path, NULL, &source->image));
	} else {
		AUTO_CLOSE int fd = -1;
		TRY(file_open_regular(path, &fd, NULL));
		TRY(file_read_all(fd, path, LIMIT_BPF_OBJECT_SIZE, &source->image));
	}
	TRY(open_object(outputs, path, &source->image, &source->object));
	return bpf_object__load(source->object) ? libbpf_failure(outputs, errno, path, "load it")
						: NULL;
}

static struct pdata_error *no_such_map(const struct source *source, const char *name)
{
	AUTO(buffer_deinit) struct buffer names = {0};
	for (const struct bpf_map *map = NULL; (map = bpf_object__next_map(source->object, map));)
		if (bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY)
			buffer_printf(&names, "%s%s", names.size ? ", " : "", bpf_map__name(map));
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "%s has no map called %s", source->path, name),
		"Its maps of type PERF_EVENT_ARRAY are: %s.",
		names.size ? buffer_string(&names) : "none");
}

static struct pdata_error *find_map(struct bpf_outputs *outputs, const struct bpf_channel *channel,
				    int *fd, struct bpf_map_info *info)
{
	struct source *source = find_source(outputs, channel->path);
	if (!source) {
		TRY(add_source(outputs, channel->path, &source));
		if ((source->map = bpf_obj_get(channel->path)) < 0)
			return error_remedy(
				error_system(errno, "cannot open the pinned map %s", channel->path),
				"`bpftool -f map` lists the pinned maps; opening one takes root.");
	}
	*fd = source->object ? bpf_object__find_map_fd_by_name(source->object, channel->name ?: "")
			     : source->map;
	if (*fd < 0 && source->object)
		return no_such_map(source, channel->name ?: "");

	uint32_t size = sizeof(*info);

	if (bpf_obj_get_info_by_fd(*fd, info, &size) || info->type != BPF_MAP_TYPE_PERF_EVENT_ARRAY)
		return error_new(ERROR_USAGE, "%s is not a map of type PERF_EVENT_ARRAY",
				 channel->name ?: channel->path);
	return NULL;
}

// Leaves `out` empty if the type is not there.
static struct pdata_error *extract_type(struct span blob, const char *type_name, struct buffer *out)
{
	AUTO(btf_types_deinit) struct btf_types btf = {0};
	TRY(error_forgive(btf_types_init(&btf, blob)));
	uint32_t id = btf_types_find(&btf, type_name);
	return id ? btf_types_extract(&btf, id, out) : NULL;
}

static struct pdata_error *type_from_object(const struct bpf_object *object, const char *type_name,
					    struct buffer *out)
{
	const struct btf *btf = bpf_object__btf(object);
	uint32_t size = 0;
	const void *blob = btf ? btf__raw_data(btf, &size) : NULL;
	return extract_type(span_of(blob, size), type_name, out);
}

// clang leaves out of BTF a type that only local variables have.
static struct pdata_error *type_from_c_file(struct bpf_outputs *outputs, const char *path,
					    const char *type_name, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer image = {0};
	AUTO(bpf_object_guard) struct bpf_object *object = NULL;
	TRY(error_prefix(bpf_compile(path, type_name, &image), "no type %s", type_name));
	TRY(open_object(outputs, path, &image, &object));
	return type_from_object(object, type_name, out);
}

static struct pdata_error *type_from_users(uint32_t map_id, const char *type_name,
					   struct buffer *out)
{
	size_t start = out->size;
	for (uint32_t id = 0; out->size == start && (id = loaded_program_after(id));) {
		AUTO(loaded_program_deinit) struct loaded_program loaded = {0};
		TRY(loaded_program_read(id, CODE_OMITTED, NULL, &loaded));
		const struct list *maps = &loaded.program.contents.arrays[BPF_ARRAY_MAP_IDS];
		for (size_t i = 0; i < maps->count; i++)
			if (load_u32(maps->bytes.data + 4 * i, ORDER_HOST) == map_id)
				TRY(extract_type(loaded.btf_blob, type_name, out));
	}
	return NULL;
}

struct pdata_error *bpf_outputs_type(struct bpf_outputs *outputs, const struct bpf_channel *channel,
				     const char *type_name, struct buffer *btf)
{
	int fd = -1;
	struct bpf_map_info map = {0};
	size_t start = btf->size;
	TRY(find_map(outputs, channel, &fd, &map));
	const struct bpf_object *object = find_source(outputs, channel->path)->object;
	TRY(object ? type_from_object(object, type_name, btf)
		   : type_from_users(map.id, type_name, btf));
	if (btf->size == start && object && is_c_file(channel->path))
		TRY(type_from_c_file(outputs, channel->path, type_name, btf));
	if (btf->size > start)
		return NULL;
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "%s is not in the BTF of %s%s", type_name,
			  object ? "" : "the programs that use ", channel->path),
		"The compiler leaves out a type that only local variables have; add the line `%s *unused;` to the program, and compile it with -g.",
		type_name);
}

struct pdata_error *bpf_outputs_connect(struct bpf_outputs *outputs,
					const struct bpf_channel *channel, int cpu, int event_fd)
{
	int fd = -1;
	struct bpf_map_info map = {0};
	const char *name = channel->name ?: channel->path;
	TRY(find_map(outputs, channel, &fd, &map));
	if ((uint32_t)cpu >= map.max_entries)
		return error_remedy(
			error_new(ERROR_USAGE, "the map %s has %u entries, so none for CPU %d",
				  name, map.max_entries, cpu),
			"Leave out its max_entries, and libbpf gives it one for each CPU.");
	if (bpf_map_update_elem(fd, &cpu, &event_fd, BPF_ANY))
		return error_system(errno, "cannot connect the map %s to the event on CPU %d", name,
				    cpu);
	return NULL;
}

static struct pdata_error *attach_object(struct bpf_outputs *outputs, const struct source *source)
{
	for (struct bpf_program *program = NULL;
	     (program = bpf_object__next_program(source->object, program));) {
		if (bpf_program__fd(program) < 0)
			continue;
		TRY(vector_reserve(&outputs->links, outputs->links.count + 1));
		start_log(outputs);
		struct bpf_link *link = bpf_program__attach(program);
		if (link)
			outputs->links.items[outputs->links.count++] = link;
		else if (errno == EOPNOTSUPP && !outputs->log.size)
			console_warn(
				"%s: %s is loaded but not attached, since its section \"%s\" does not say where",
				source->path, bpf_program__name(program),
				bpf_program__section_name(program));
		else
			return libbpf_failure(outputs, errno, source->path, "attach it");
	}
	return NULL;
}

struct pdata_error *bpf_outputs_attach(struct bpf_outputs *outputs)
{
	vector_for_each(source, &outputs->sources)
		if (source->object)
			TRY(attach_object(outputs, source));
	return NULL;
}

#else

static struct pdata_error *unsupported(void)
{
	return error_remedy(
		error_new(ERROR_UNSUPPORTED,
			  "this pdata was built without libbpf, which BPF objects and maps need"),
		"Install libbpf's headers and build again.");
}

struct pdata_error *bpf_outputs_create(struct bpf_outputs **ret)
{
	return unsupported();
}

void bpf_outputs_destroy(struct bpf_outputs *outputs)
{
}

struct pdata_error *bpf_outputs_load(struct bpf_outputs *outputs, const char *path)
{
	return unsupported();
}

struct pdata_error *bpf_outputs_type(struct bpf_outputs *outputs, const struct bpf_channel *channel,
				     const char *type_name, struct buffer *btf)
{
	return unsupported();
}

struct pdata_error *bpf_outputs_connect(struct bpf_outputs *outputs,
					const struct bpf_channel *channel, int cpu, int event_fd)
{
	return unsupported();
}

struct pdata_error *bpf_outputs_attach(struct bpf_outputs *outputs)
{
	return unsupported();
}

#endif
