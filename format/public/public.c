// The public interface: errors, and what a recording says of itself.
#include "format/public/handles.h"

_Static_assert((int)PDATA_ERROR_NO_MEMORY == ERROR_NO_MEMORY &&
		       (int)PDATA_ERROR_NOT_FOUND == ERROR_NOT_FOUND,
	       "the public error codes are the internal ones");

const char *pdata_version(void)
{
	return PDATA_VERSION;
}

enum pdata_error_code pdata_error_kind(const struct pdata_error *error)
{
	return (enum pdata_error_code)error->code;
}

int pdata_error_errno(const struct pdata_error *error)
{
	return error->errnum;
}

const char *pdata_error_message(const struct pdata_error *error)
{
	return error->message;
}

const char *pdata_error_remedy(const struct pdata_error *error)
{
	return error->remedy;
}

void pdata_error_destroy(struct pdata_error *error)
{
	error_destroy(error);
}

struct pdata_error *public_check_flags(unsigned flags, unsigned known)
{
	if (flags & ~known)
		return error_new(ERROR_USAGE, "libpdata " PDATA_VERSION " has no flag %#x",
				 flags & ~known);
	return NULL;
}

struct pdata_error *public_take_struct(const void *given, size_t least, void *ret, size_t size)
{
	size_t given_size = *(const size_t *)given;
	if (given_size < least)
		return error_new(ERROR_USAGE, "the options' size is not set");
	for (size_t i = size; i < given_size; i++)
		if (((const char *)given)[i])
			return error_new(ERROR_USAGE,
					 "an option is newer than libpdata " PDATA_VERSION);
	memset(ret, 0, size);
	memcpy(ret, given, MIN(given_size, size));
	return NULL;
}

struct pdata_error *public_check_complete(const struct pdata_reader *reader)
{
	if (reader->streams)
		return error_new(ERROR_USAGE,
				 "%s was opened as a stream, and can be read only once",
				 reader->recording->name);
	return NULL;
}

bool pdata_reader_is_big_endian(const struct pdata_reader *reader)
{
	return reader->recording->order == ORDER_BIG;
}

size_t pdata_reader_event_count(const struct pdata_reader *reader)
{
	return reader->recording->events.count;
}

const char *pdata_reader_event_name(const struct pdata_reader *reader, size_t event)
{
	if (event >= reader->recording->events.count)
		return NULL;
	return reader->recording->events.items[event]->name;
}

const void *pdata_reader_event_attr(const struct pdata_reader *reader, size_t event, size_t *size)
{
	if (event >= reader->recording->events.count)
		return NULL;
	*size = reader->recording->events.items[event]->attr_bytes.size;
	return reader->recording->events.items[event]->attr_bytes.data;
}

bool pdata_reader_event_id(const struct pdata_reader *reader, size_t event, size_t index,
			   uint64_t *ret)
{
	if (event >= reader->recording->events.count)
		return false;
	const struct list *ids = &reader->recording->events.items[event]->ids;
	if (index >= ids->count)
		return false;
	*ret = list_u64(ids, index);
	return true;
}

static struct pdata_value value_of_bytes(struct span bytes, uint64_t count)
{
	return (struct pdata_value){count, bytes.data ? (const void *)bytes.data : "", bytes.size};
}

static struct pdata_value value_of_field(const struct field *field, const void *decoded)
{
	const struct span *bytes = field_member(field, decoded);
	const struct list *list = field_member(field, decoded);
	switch (field->wire) {
	case WIRE_bytes:
	case WIRE_chars:
	case WIRE_cstr:
	case WIRE_hstr:
		return value_of_bytes(*bytes, 0);
	case WIRE_list:
	case WIRE_group:
		return value_of_bytes(list->bytes, list->count);
	default:
		return (struct pdata_value){.integer = field_integer(field, decoded)};
	}
}

static const struct pdata_value *find_field(struct pdata_reader *reader,
					    const struct layout *layout, const struct scope *scope,
					    const void *decoded, const char *name)
{
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];
		if (strcmp(field->name, name) == 0 &&
		    field_is_present(layout, field, scope, decoded)) {
			reader->value = value_of_field(field, decoded);
			return &reader->value;
		}
	}
	return NULL;
}

struct pdata_error *pdata_reader_field(struct pdata_reader *reader, const char *name,
				       const struct pdata_value **ret)
{
	*ret = NULL;
	if (!reader->current)
		return error_new(ERROR_USAGE, "there is no current record");
	layout_fn *layout = record_type_layout(reader->current->type);
	if (!layout)
		return NULL;
	struct record_parts parts;
	struct sample_id id;
	union any_value body;
	TRY(record_split(reader->recording, reader->current, &parts));
	TRY(record_decode(reader->recording, reader->current, &body, &id));
	*ret = find_field(reader, layout(), &parts.scope, &body, name);
	if (!*ret && parts.trailer.size)
		*ret = find_field(reader, sample_id_layout(), &parts.scope, &id, name);
	return NULL;
}

const struct pdata_value *pdata_reader_feature(struct pdata_reader *reader, unsigned bit,
					       const char *field)
{
	const struct recording *recording = reader->recording;
	if (bit >= FEATURE_BITS || !recording->features[bit].present)
		return NULL;
	if (!field) {
		reader->value = value_of_bytes(buffer_span(&recording->features[bit].bytes), 0);
		return &reader->value;
	}
	union any_value decoded;
	struct scope scope = feature_scope(recording);
	if (!feature_decode(recording, bit, &decoded))
		return NULL;
	return find_field(reader, feature_layout(recording, bit)(), &scope, &decoded, field);
}
