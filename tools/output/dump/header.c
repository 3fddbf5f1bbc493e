// All of a recording but its records: the container, the events, the features and the sections.
#include <stdio.h>

#include "format/sections/object.h"
#include "tools/output/dump/dumper.h"

static bool dump_build_id(struct dumper *dumper, struct span id, bool has_size, uint8_t size)
{
	listing_bytes(&dumper->listing, "build_id", has_size ? span_slice(id, 0, size) : id);
	return true;
}

bool touch_mmap2(struct dumper *dumper, const struct field *field, const struct scope *scope,
		 const void *value)
{
	const struct mmap2_record *map = value;
	return FIELD_IS(field, mmap2_record, build_id) &&
	       dump_build_id(dumper, map->build_id, true, map->build_id_size);
}

bool touch_build_id_entry(struct dumper *dumper, const struct field *field,
			  const struct scope *scope, const void *value)
{
	const struct build_id_entry *entry = value;
	return FIELD_IS(field, build_id_entry, build_id) &&
	       dump_build_id(dumper, entry->build_id, entry->misc & MISC_BUILD_ID_SIZE,
			     entry->build_id_size);
}

static void dump_format(struct dumper *dumper, const struct format_file *file,
			enum byte_order order)
{
	struct listing *listing = &dumper->listing;
	AUTO(trace_format_deinit) struct trace_format format;
	bool damaged = dumper_is_damage(dumper, trace_format_parse(file, order, &format));
	listing_open_row(listing, NULL, "format");
	listing_text(listing, "system", file->system);
	listing_text(listing, "name", format.name);
	listing_id(listing, "id", format.id);
	listing_flag(listing, "damaged", damaged);
	if (dumper->verbose || listing->is_json) {
		listing_open_table(listing, "fields");
		vector_for_each(field, &format.fields) {
			listing_open_row(listing, NULL, "field");
			listing_text(listing, "declaration", field->declaration);
			listing_unsigned(listing, "offset", field->offset);
			listing_unsigned(listing, "size", field->size);
			listing_flag(listing, "signed", field->is_signed);
			listing_close_row(listing);
		}
		listing_close_table(listing);
		listing_text(listing, "print_format", format.print_format);
	}
	listing_close_row(listing);
}

bool touch_tracing_data(struct dumper *dumper, const struct field *field, const struct scope *scope,
			const void *value)
{
	struct listing *listing = &dumper->listing;
	const struct tracing_data_feature *feature = value;
	AUTO(tracing_data_deinit) struct tracing_data data;
	bool damaged = dumper_is_damage(dumper, tracing_data_decode(feature->data, &data));
	listing_flag(listing, "damaged", damaged);
	listing_string(listing, "byte_order", data.order == ORDER_BIG ? "big" : "little");
	listing_unsigned(listing, "long_size", data.long_size);
	listing_unsigned(listing, "page_size", data.page_size);
	listing_unsigned(listing, "kallsyms_size", data.kallsyms.size);
	listing_unsigned(listing, "printk_formats_size", data.printk_formats.size);
	listing_unsigned(listing, "saved_cmdlines_size", data.saved_cmdlines.size);
	listing_open_table(listing, "formats");
	vector_for_each(file, &data.files)
		dump_format(dumper, file, data.order);
	listing_close_table(listing);
	return true;
}

// An object's lists run to thousands of items, so they are only counted unless asked for.
bool touch_object_section(struct dumper *dumper, const struct field *field,
			  const struct scope *scope, const void *value)
{
	if (field->wire != WIRE_list || dumper->verbose)
		return false;
	const struct list *list = field_member(field, value);
	char name[64];
	snprintf(name, sizeof(name), "%s_count", field->name);
	listing_unsigned(&dumper->listing, name, list->count);
	return true;
}

static void dump_container(struct dumper *dumper, const struct container *container)
{
	struct listing *listing = &dumper->listing;
	listing_open_row(listing, "container", "container");
	listing_string(listing, "form",
		       container->pipe	      ? "pipe"
		       : container->directory ? "directory"
					      : "file");
	listing_string(listing, "byte_order",
		       dumper->recording->order == ORDER_BIG ? "big" : "little");
	if (container->wrapper)
		listing_string(listing, "wrapper", container->wrapper);
	if (container->size)
		listing_unsigned(listing, "file_size", container->size);
	listing_flag(listing, "unfinished", container->unfinished);
	dump_fields(dumper, file_header_layout, NULL, &container->header);
	listing_close_row(listing);
}

static void dump_events(struct dumper *dumper)
{
	struct listing *listing = &dumper->listing;
	listing_open_table(listing, "events");
	vector_for_each(each, &dumper->recording->events) {
		const struct event *event = *each;
		listing_open_row(listing, NULL, "event");
		listing_label(listing, "name", event->name);
		dump_list(dumper, "ids", item_id_layout, NULL, &event->ids);
		listing_open_row(listing, "attr", "attr");
		dump_encoded(dumper, attr_layout, NULL, event->attr_bytes,
			     dumper->recording->order);
		listing_close_row(listing);
		listing_close_row(listing);
	}
	listing_close_table(listing);
}

// A feature or a section. One without a name is called PREFIX_<number>.
static void open_part(struct listing *listing, const char *title, const char *name,
		      const char *prefix, uint32_t number, size_t size)
{
	char unnamed[32];
	snprintf(unnamed, sizeof(unnamed), "%s_%u", prefix, number);
	listing_open_row(listing, NULL, title);
	listing_label(listing, "name", name ?: unnamed);
	if (listing->is_json) {
		listing_unsigned(listing, "number", number);
		listing_unsigned(listing, "size", size);
		listing_open_object(listing, "data");
	}
}

static void close_part(struct listing *listing)
{
	if (listing->is_json)
		listing_close_object(listing);
	listing_close_row(listing);
}

static struct pdata_error *dump_features(struct dumper *dumper)
{
	const struct recording *recording = dumper->recording;
	struct listing *listing = &dumper->listing;
	struct scope scope = feature_scope(recording);
	listing_open_table(listing, "features");
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		struct span bytes = buffer_span(&recording->features[bit].bytes);
		if (!recording->features[bit].present)
			continue;
		open_part(listing, "feature", feature_name(bit), "FEATURE", bit, bytes.size);
		dump_encoded(dumper, feature_layout(recording, bit), &scope, bytes,
			     recording->order);
		close_part(listing);
		TRY(dumper_spill(dumper));
	}
	listing_close_table(listing);

	listing_open_table(listing, "sections");
	vector_for_each(section, &recording->sections) {
		open_part(listing, "section", section_name(section->kind), "SECTION", section->kind,
			  section->bytes.size);
		dump_encoded(dumper, section_layout(section->kind), NULL, section->bytes,
			     ORDER_LITTLE);
		close_part(listing);
		TRY(dumper_spill(dumper));
	}
	listing_close_table(listing);
	return NULL;
}

struct pdata_error *dump_header(struct dumper *dumper, const struct container *container)
{
	struct listing *listing = &dumper->listing;
	if (listing->is_json)
		listing_open_row(listing, NULL, NULL);
	dump_container(dumper, container);
	dump_events(dumper);
	TRY(dump_features(dumper));
	if (listing->is_json)
		listing_close_row(listing);
	return NULL;
}
