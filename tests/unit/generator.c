#include "tests/unit/generator.h"

#include "tests/unit/test.h"

enum {
	MOST_ITEMS = 24,
	MOST_BYTES = 512,
	ATTEMPTS = 100000,
};

void instance_deinit(struct instance *instance)
{
	buffer_deinit(&instance->bytes[ORDER_LITTLE]);
	buffer_deinit(&instance->bytes[ORDER_BIG]);
}

static struct instance empty_instance(void)
{
	return (struct instance){{{.order = ORDER_LITTLE}, {.order = ORDER_BIG}}};
}

static void put_integer(struct instance *out, size_t width, uint64_t value)
{
	for (int order = 0; width && order < 2; order++)
		buffer_put_uint(&out->bytes[order], width, value);
}

static void put_bytes(struct instance *out, size_t count, uint8_t lowest, uint64_t *seed)
{
	while (count--)
		put_integer(out, 1, seed ? lowest + test_random(seed) % (256 - lowest) : 0);
}

// Any integer may be a count, a size or a version, so those are all likely.
static uint64_t random_integer(uint64_t *seed)
{
	static const uint16_t likely_ones[] = {0, 0, 1, 1, 2, 2, 3, 4, 8, 15, 16, 17, 232, 256};
	uint64_t choice = test_random(seed) % (ARRAY_SIZE(likely_ones) + 7);
	return choice < ARRAY_SIZE(likely_ones) ? likely_ones[choice] : test_random(seed);
}

// A big-endian compiler places the parts of a bit-field from the top down.
static uint64_t from_the_top(const struct field *field, uint64_t value)
{
	uint64_t word = 0;
	unsigned low = 0, high = 8 * field_width(field);
	for (const struct bit_range *range = field->bits; range->width; low += range++->width) {
		high -= range->width;
		word |= (value >> low & (BIT(range->width) - 1)) << high;
	}
	return word;
}

static void generate_integer(const struct field *field, uint64_t *seed, struct instance *out)
{
	uint64_t value = random_integer(seed);
	if (field->bitfield) { // Only the bits that have a name, whose place is known.
		uint64_t named = 0;
		unsigned low = 0;
		for (const struct bit_range *range = field->bits; range->width;
		     low += range++->width)
			named |= range->name ? (BIT(range->width) - 1) << low : 0;
		value &= named;
	}
	for (int order = 0; order < 2; order++) {
		struct buffer *bytes = &out->bytes[order];
		if (field->wire == WIRE_uleb)
			buffer_put_uleb128(bytes, value);
		else if (field->wire == WIRE_sleb)
			buffer_put_sleb128(bytes, (int64_t)value);
		else
			buffer_put_uint(bytes, field_width(field),
					field->bitfield && order ? from_the_top(field, value)
								 : value);
	}
}

static bool generate(layout_fn *layout, struct scope scope, bool may_stop, uint64_t *seed,
		     struct instance *out);

static bool generate_group(const struct field *field, const struct scope *scope, uint64_t size,
			   uint64_t *seed, struct instance *out)
{
	AUTO(instance_deinit) struct instance group = empty_instance();
	if (!generate(field->of, *scope, false, seed, &group))
		return false;
	size_t natural = group.bytes[0].size;
	if (field->count || field->count_of) {
		if (size < natural)
			return false;
		put_bytes(&group, size - natural, 0, NULL);
	}
	put_integer(out, field->prefix, natural);
	for (int order = 0; order < 2; order++) {
		if (field->size_at && group.bytes[order].data)
			store_u32(group.bytes[order].data + field->size_at, natural, order);
		buffer_put_span(&out->bytes[order], buffer_span(&group.bytes[order]));
	}
	return true;
}

static void generate_text(struct instance *out, size_t size, size_t length, uint64_t *seed)
{
	put_bytes(out, length, 1, seed);
	put_bytes(out, size - length, 0, NULL);
}

static bool generate_field(const struct field *field, const struct scope *scope, const void *value,
			   uint64_t *seed, struct instance *out)
{
	bool is_fixed = field->count || field->count_of;
	uint64_t count = field->count_of ? field->count_of(scope, value)
					 : field->count ?: test_random(seed) % 5;
	size_t length = test_random(seed) % 70;
	if (count > (field->wire == WIRE_list ? MOST_ITEMS : MOST_BYTES))
		return false;
	switch (field->wire) {
	case WIRE_bytes:
		put_integer(out, field->prefix, count);
		put_bytes(out, count, 0, seed);
		return true;
	case WIRE_chars:
		generate_text(out, is_fixed ? count : length,
			      is_fixed ? MIN(length, count) : length, seed);
		return true;
	case WIRE_cstr:
		generate_text(out, ALIGN_UP(length + 1, 8), length, seed);
		return true;
	case WIRE_hstr:
		put_integer(out, 4, ALIGN_UP(length + 1, 64));
		generate_text(out, ALIGN_UP(length + 1, 64), length, seed);
		return true;
	case WIRE_group:
		return generate_group(field, scope, count, seed, out);
	case WIRE_list:
		put_integer(out, field->prefix, count);
		while (count && generate(field->of, *scope, false, seed, out))
			count--;
		return count == 0;
	default:
		generate_integer(field, seed, out);
		return true;
	}
}

static bool generate(layout_fn *layout, struct scope scope, bool may_stop, uint64_t *seed,
		     struct instance *out)
{
	const struct layout *described = layout();
	union any_value value = {.bytes = {0}};
	for (size_t i = 0; i < described->field_count; i++) {
		const struct field *field = &described->fields[i];
		if (!field_is_present(described, field, &scope, &value))
			continue;
		if (field->optional && may_stop && test_random(seed) % 8 == 0)
			break;
		size_t start = out->bytes[0].size;
		if (!generate_field(field, &scope, &value, seed, out))
			return false;
		// Later fields depend only on the integers and sizes of earlier ones.
		struct span bytes = span_slice(buffer_span(&out->bytes[0]), start, SIZE_MAX);
		struct cursor c = cursor_over(bytes, ORDER_LITTLE);
		CHECK(field_decode(field, &scope, &c, &value));
		if (field->is_version)
			scope.version = field_integer(field, &value);
	}
	return true;
}

struct instance instance_generate(layout_fn *layout, const struct scope *scope, uint64_t *seed)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct instance instance = empty_instance();
		if (generate(layout, *scope, true, seed, &instance))
			return instance;
		instance_deinit(&instance);
	}
	test_fail(__FILE__, __LINE__, "no instance of %s was found", layout()->name);
}
