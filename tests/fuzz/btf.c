// The input is BTF, and also the bytes that are read as a value of each of its types.
#include "readers/btf/value.h"
#include "tests/fuzz/fuzz.h"

enum {
	TYPES_TRIED = 24,
};

static void count_nesting(void *context, const struct value *value)
{
	int *depth = context;
	*depth += value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY;
	*depth -= value->kind == VALUE_STRUCT_END || value->kind == VALUE_ARRAY_END;
}

static struct pdata_error *try_type(const struct btf_types *btf, uint32_t id, struct span bytes)
{
	int depth = 0;
	btf_value_walk(btf, id, bytes, count_nesting, &depth);

	AUTO(buffer_deinit) struct buffer blob = {0};
	AUTO(btf_types_deinit) struct btf_types extract = {0};
	TRY(btf_types_extract(btf, id, &blob));
	uint64_t size = 0, extracted_size = 0;
	if (depth || btf_types_init(&extract, buffer_span(&blob)) ||
	    btf_types_size(btf, id, &size) != btf_types_size(&extract, 1, &extracted_size) ||
	    size != extracted_size)
		abort();
	return NULL;
}

FUZZ(input)
{
	AUTO(btf_types_deinit) struct btf_types btf = {0};
	TRY(btf_types_init(&btf, input));
	btf_types_find(&btf, "struct event");
	for (uint32_t id = 1; id <= MIN(btf_types_count(&btf), TYPES_TRIED); id++)
		TRY(try_type(&btf, id, input));

	AUTO(buffer_deinit) struct buffer mirror = {0};
	buffer_put_span(&mirror, input);
	TRY(buffer_check(&mirror));
	return btf_swap(input, mirror.data);
}
