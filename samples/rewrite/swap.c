#include "samples/rewrite/swap.h"

#include "format/container.h"
#include "readers/btf/btf.h"

enum {
	BPF_INSTRUCTION_SIZE = 8,
};

#define OPAQUE "opaque, so left in the old byte order: "

void swapper_deinit(struct swapper *swapper)
{
	payload_types_deinit(&swapper->payload_types);
	buffer_deinit(&swapper->bytes);
}

static void swap_integer(uint8_t *at, size_t width)
{
	store_uint(at, width, load_uint(at, width, ORDER_LITTLE), ORDER_BIG);
}

// Make the swapper's bytes a copy of `original`, to be turned in place.
static struct pdata_error *start_mirror(struct swapper *swapper, struct span original)
{
	swapper->bytes.size = 0;
	buffer_put_span(&swapper->bytes, original);
	return buffer_check(&swapper->bytes);
}

static uint8_t *mirror_of(const struct swapper *swapper, struct span original, struct span part)
{
	return swapper->bytes.data + (part.data - original.data);
}

// Whether the layout knows all of `part`. Fields that are plain bytes stay as they are.
static bool swap_part(struct swapper *swapper, layout_fn *layout, const struct scope *scope,
		      struct span original, struct span part)
{
	if (!part.size)
		return true;
	struct cursor c = cursor_over(part, swapper->from->order);
	bool has_unknown = false;
	if (!layout ||
	    !layout_swap(layout, scope, &c, mirror_of(swapper, original, part), &has_unknown) ||
	    has_unknown)
		return false;
	// Less than a word is padding, whatever it holds.
	bool is_padding = true;
	for (bool is_short = cursor_left(&c) < 8; cursor_left(&c);)
		is_padding &= cursor_u8(&c) == 0 || is_short;
	return is_padding;
}

static void swap_words(uint8_t *bytes, size_t size, size_t width)
{
	for (size_t at = 0; at + width <= size; at += width)
		swap_integer(bytes + at, width);
}

static void swap_instructions(uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + BPF_INSTRUCTION_SIZE <= size; at += BPF_INSTRUCTION_SIZE) {
		uint8_t *registers = bytes + at + 1;
		*registers = *registers << 4 | *registers >> 4;
		swap_integer(bytes + at + 2, 2);
		swap_integer(bytes + at + 4, 4);
	}
}

static void swap_bpf_arrays(struct swapper *swapper, struct span original)
{
	static const uint8_t word_sizes[BPF_ARRAYS] = {
		[BPF_ARRAY_MAP_IDS] = 4,	  [BPF_ARRAY_FUNCTION_ADDRESSES] = 8,
		[BPF_ARRAY_FUNCTION_LENGTHS] = 4, [BPF_ARRAY_FUNCTION_INFO] = 4,
		[BPF_ARRAY_LINE_INFO] = 4,	  [BPF_ARRAY_LINE_ADDRESSES] = 8,
	};
	struct bpf_programs_feature feature;
	struct bpf_entry entry;
	if (!feature_decode(swapper->from, FEATURE_BPF_PROG_INFO, &feature))
		return;
	for (struct list_items it = list_items(&feature.programs, bpf_entry_layout, NULL);
	     list_next(&it, &entry);) {
		struct bpf_contents contents;
		bpf_entry_contents(&entry, &contents);
		for (unsigned i = 0; i < BPF_ARRAYS; i++) {
			struct span array = contents.arrays[i].bytes;
			if (array.size && i == BPF_ARRAY_XLATED_CODE)
				swap_instructions(mirror_of(swapper, original, array), array.size);
			else if (array.size && word_sizes[i])
				swap_words(mirror_of(swapper, original, array), array.size,
					   word_sizes[i]);
		}
	}
}

static struct pdata_error *swap_btf_blobs(struct swapper *swapper, struct span original)
{
	struct btf_feature feature;
	struct btf_entry entry;
	if (!feature_decode(swapper->from, FEATURE_BPF_BTF, &feature))
		return NULL;
	for (struct list_items it = list_items(&feature.blobs, btf_entry_layout, NULL);
	     list_next(&it, &entry);) {
		struct pdata_error *error =
			btf_swap(entry.data, mirror_of(swapper, original, entry.data));
		if (error) {
			TRY(error_forgive(error));
			TRY(warnings_add(swapper->warnings, OPAQUE "BTF that could not be read"));
		}
	}
	return NULL;
}

static struct pdata_error *swap_feature(struct swapper *swapper, unsigned bit, struct recording *to)
{
	struct span original = buffer_span(&swapper->from->features[bit].bytes);
	struct scope scope = feature_scope(swapper->from);
	TRY(start_mirror(swapper, original));
	if (!swap_part(swapper, feature_layout(swapper->from, bit), &scope, original, original))
		TRY(warnings_add(swapper->warnings, OPAQUE "what is unknown of feature %u", bit));
	if (bit == FEATURE_BPF_PROG_INFO)
		swap_bpf_arrays(swapper, original);
	else if (bit == FEATURE_BPF_BTF)
		TRY(swap_btf_blobs(swapper, original));
	return recording_set_feature(to, bit, buffer_span(&swapper->bytes));
}

static struct pdata_error *swap_event(struct swapper *swapper, const struct event *event,
				      struct recording *to)
{
	TRY(start_mirror(swapper, event->attr_bytes));
	if (!swap_part(swapper, attr_layout, NULL, event->attr_bytes, event->attr_bytes))
		TRY(warnings_add(swapper->warnings, OPAQUE "the newest fields of an event's attr"));
	TRY(recording_add_stored_event(to, buffer_span(&swapper->bytes), event->ids));
	if (!event->named)
		return NULL;
	return recording_name_event(to, *vector_last(&to->events), span_of_string(event->name));
}

static struct pdata_error *swap_event_types(struct span original, struct recording *to)
{
	uint8_t *types = arena_copy(&to->arena, original);
	if (!types)
		return error_no_memory();
	for (size_t at = 0; at + OLD_EVENT_TYPE_SIZE <= original.size; at += OLD_EVENT_TYPE_SIZE)
		swap_integer(types + at, 8);
	to->event_types = span_of(types, original.size);
	return NULL;
}

struct pdata_error *swap_recording(struct swapper *swapper, struct recording *ret)
{
	const struct recording *from = swapper->from;
	ret->name = from->name;
	ret->order = order_opposite(from->order);
	vector_for_each(event, &from->events)
		TRY(swap_event(swapper, *event, ret));
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		if (from->features[bit].present)
			TRY(swap_feature(swapper, bit, ret));
	}
	vector_for_each(section, &from->sections)
		TRY(recording_add_section(ret, section->kind, section->bytes));
	TRY(payload_types_load(&swapper->payload_types, from));
	TRY(swap_event_types(from->event_types, ret));
	return recording_apply_features(ret);
}

static bool raw_states_its_order(const struct swapper *swapper, const struct event *event,
				 struct span raw)
{
	if (event->attr.type == ATTR_TYPE_TRACEPOINT)
		return swapper->from->features[FEATURE_TRACING_DATA].present;
	return payload_type_of(&swapper->payload_types, event, raw);
}

// The payload is a pid and a tid, and then whole words.
static void swap_off_cpu_payload(uint8_t *payload, size_t size)
{
	swap_words(payload, 8, 4);
	swap_words(payload + 8, size - 8, 8);
}

// What the sample's layout knows only as bytes.
static struct pdata_error *swap_opaque_fields(struct swapper *swapper, const struct record *record)
{
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(swapper->from, record, &sample, &event));
	// A sample without raw data has four bytes of padding in its place.
	bool has_raw = sample.raw.size > 4 ||
		       (sample.raw.size == 4 && load_u32(sample.raw.data, ORDER_HOST));
	if (event->plan.is_off_cpu)
		swap_off_cpu_payload(mirror_of(swapper, record->bytes, sample.raw),
				     sample.raw.size);
	else if (has_raw && !raw_states_its_order(swapper, event, sample.raw))
		TRY(warnings_add(swapper->warnings, OPAQUE "the raw data of %s", event->name));
	if (sample.stack_user.size)
		TRY(warnings_add(swapper->warnings, OPAQUE "the stack copy of %s", event->name));
	return NULL;
}

struct pdata_error *swap_record(struct swapper *swapper, const struct record **record)
{
	const struct record *original = *record;
	layout_fn *layout = record_layout(swapper->from, original);
	struct record_parts parts = {.body = record_body(original)};
	if (layout)
		TRY(record_split(swapper->from, original, &parts));

	TRY(start_mirror(swapper, original->bytes));
	swap_integer(swapper->bytes.data, 4);
	swap_words(swapper->bytes.data + 4, 4, 2);
	bool whole = swap_part(swapper, layout, &parts.scope, original->bytes, parts.body);
	whole &= swap_part(swapper, sample_id_layout, &parts.scope, original->bytes, parts.trailer);
	if (layout == sample_layout)
		TRY(swap_opaque_fields(swapper, original));
	if (!whole)
		TRY(warnings_add(swapper->warnings, OPAQUE "what is unknown of a record of type %u",
				 original->type));

	swapper->record = *original;
	swapper->record.bytes = buffer_span(&swapper->bytes);
	*record = &swapper->record;
	return NULL;
}
