// A consumer may move any node out of an exported tree and keep it, so each owns what it points to.
#include "samples/tables/arrow.h"

static const struct {
	const char *format;
	unsigned buffer_count;
} types[] = {
	[ARROW_BOOL] = {"b", 2},   [ARROW_SIGNED] = {"l", 2},	  [ARROW_UNSIGNED] = {"L", 2},
	[ARROW_REAL] = {"g", 2},   [ARROW_DATE] = {"tsn:UTC", 2}, [ARROW_BYTES] = {"z", 3},
	[ARROW_NAME] = {"i", 2},   [ARROW_STACK] = {"+l", 2},	  [ARROW_TEXT] = {"u", 3},
	[ARROW_BATCH] = {"+s", 1},
};

struct pdata_error *arrow_array_create(enum arrow_type type, size_t length,
				       struct arrow_array *parent, struct arrow_array **ret)
{
	AUTO_FREE struct arrow_array *array = calloc(1, sizeof(*array));
	if (!array)
		return error_no_memory();
	*array = (struct arrow_array){1, type, length};
	if (parent)
		TRY(vector_append(&parent->parts, array));
	*ret = HAND_OVER(array);
	return NULL;
}

void arrow_array_drop(struct arrow_array *array)
{
	if (--array->references)
		return;
	vector_for_each(part, &array->parts)
		arrow_array_drop(*part);
	vector_deinit(&array->parts);
	buffer_deinit(&array->validity);
	buffer_deinit(&array->values);
	buffer_deinit(&array->bytes);
	free(array);
}

struct array_node {
	struct arrow_array *array;
	const void *buffers[3];
	struct ArrowArray **pointers;
	struct ArrowArray parts[];
};

static void release_array(struct ArrowArray *exported)
{
	struct array_node *node = exported->private_data;
	for (size_t i = 0; i < node->array->parts.count; i++)
		if (node->parts[i].release)
			node->parts[i].release(&node->parts[i]);
	arrow_array_drop(node->array);
	free(node);
	exported->release = NULL;
}

// Some consumers take no null pointer, even for no bytes.
static const void *start_of(const struct buffer *buffer)
{
	static const uint64_t nothing = 0;
	return buffer->data ?: (const void *)&nothing;
}

struct pdata_error *arrow_export_array(struct arrow_array *array, struct ArrowArray *ret)
{
	size_t count = array->parts.count;
	struct array_node *node =
		calloc(1, sizeof(*node) + count * (sizeof(*node->parts) + sizeof(void *)));
	if (!node)
		return error_no_memory();
	array->references++;
	node->array = array;
	node->buffers[0] = array->null_count ? array->validity.data : NULL;
	node->buffers[1] = start_of(&array->values);
	node->buffers[2] = start_of(&array->bytes);
	node->pointers = (struct ArrowArray **)(node->parts + count);
	bool is_name = array->type == ARROW_NAME;
	*ret = (struct ArrowArray){
		.length = (int64_t)array->length,
		.null_count = (int64_t)array->null_count,
		.n_buffers = types[array->type].buffer_count,
		.n_children = is_name ? 0 : (int64_t)count,
		.buffers = node->buffers,
		.children = node->pointers,
		.dictionary = is_name ? node->parts : NULL,
		.release = release_array,
		.private_data = node,
	};
	struct pdata_error *error = NULL;
	for (size_t i = 0; i < count && !error; i++) {
		node->pointers[i] = &node->parts[i];
		error = arrow_export_array(array->parts.items[i], &node->parts[i]);
	}
	if (error)
		release_array(ret);
	return error;
}

struct schema_node {
	size_t count;
	struct ArrowSchema parts[]; // Then the pointers to them, and the name.
};

static void release_schema(struct ArrowSchema *exported)
{
	struct schema_node *node = exported->private_data;
	for (size_t i = 0; i < node->count; i++)
		if (node->parts[i].release)
			node->parts[i].release(&node->parts[i]);
	free(node);
	exported->release = NULL;
}

static struct pdata_error *export_schema(const struct arrow_array *array, const char *name,
					 const char *names, struct ArrowSchema *ret)
{
	size_t count = array->parts.count, size = strlen(name) + 1;
	struct schema_node *node =
		calloc(1, sizeof(*node) + count * (sizeof(*node->parts) + sizeof(void *)) + size);
	if (!node)
		return error_no_memory();
	node->count = count;
	struct ArrowSchema **pointers = (struct ArrowSchema **)(node->parts + count);
	bool is_name = array->type == ARROW_NAME;
	*ret = (struct ArrowSchema){
		.format = types[array->type].format,
		.name = memcpy(pointers + count, name, size),
		.flags = names ? 0 : ARROW_FLAG_NULLABLE,
		.n_children = is_name ? 0 : (int64_t)count,
		.children = pointers,
		.dictionary = is_name ? node->parts : NULL,
		.release = release_schema,
		.private_data = node,
	};
	struct pdata_error *error = NULL;
	for (size_t i = 0; i < count && !error; i++) {
		pointers[i] = &node->parts[i];
		error = export_schema(array->parts.items[i], names ?: "item", NULL, pointers[i]);
		if (names)
			names += strlen(names) + 1;
	}
	if (error)
		release_schema(ret);
	return error;
}

struct pdata_error *arrow_export_schema(const struct arrow_array *batch, const char *names,
					struct ArrowSchema *ret)
{
	return export_schema(batch, "", names, ret);
}
