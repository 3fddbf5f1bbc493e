#include "samples/tracepoints/printer.h"

#if HAVE_TRACEEVENT

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <traceevent/event-parse.h>

#include "samples/tracepoints/syntax.h"

enum {
	LIMIT_PRINT_COUNT = 4096, // An index, a width, or a number of items.
	// The library reads wherever a payload's offsets and sizes lead. All are 16 bits, so a copy
	// in this much room keeps it within bounds.
	PAYLOAD_ROOM = 4 * 65536,
};

// The library's parser keeps its state in global variables.
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

// The library reports few of its failed allocations, and after the rest it prints less. Only errno
// tells of them all, so it is cleared before a call and this is asked afterwards.
static bool ran_out_of_memory(void)
{
	return errno == ENOMEM;
}

// A field that the format divides by or counts with.
struct guard {
	struct tep_format_field *field;
	uint64_t lowest, highest;
};

struct trace_print {
	struct tep_event *event;
	VECTOR(struct guard) guards;
	struct pdata_error *error; // From adding a guard.
};

struct trace_printer {
	struct tep_handle *tep;
	struct trace_seq text;
	kernel_symbol_fn *find_symbol;
	void *context;
	uint8_t *payload; // PAYLOAD_ROOM bytes, all zero between uses.
	VECTOR(struct trace_print *) prints;
	struct arena arena;
};

static char *resolve_function(void *context, unsigned long long *address, char **module)
{
	const struct trace_printer *printer = context;
	uint64_t start = 0;
	int errnum = errno;
	const char *name = printer->find_symbol(printer->context, *address, &start);
	errno = errnum;
	if (name)
		*address = start;
	*module = NULL;
	return (char *)name;
}

static unsigned long long builtin_expect(struct trace_seq *text, unsigned long long *arguments)
{
	return arguments[0];
}

// Lines such as `0xffffffff81e0a2b0 : "Start context switch"`, for fields that point to text.
static struct pdata_error *register_strings(struct tep_handle *tep, struct span lines)
{
	AUTO_FREE char *copy = strndup(lines.size ? (const char *)lines.data : "", lines.size);
	if (!copy)
		return error_no_memory();
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		unsigned long long address = strtoull(line, &line, 16);
		if (strncmp(line, " : \"", 4) == 0 && strlen(line) > 6 &&
		    tep_register_print_string(tep, line + 3, address) < 0)
			return error_no_memory();
	}
	return NULL;
}

DEFINE_GUARD(printer_guard, struct trace_printer, trace_printer_destroy)

struct pdata_error *trace_printer_create(const struct tracing_data *data,
					 kernel_symbol_fn *find_symbol, void *context,
					 struct trace_printer **ret)
{
	AUTO(printer_guard) struct trace_printer *printer = malloc(sizeof(*printer));
	if (!printer)
		return error_no_memory();
	errno = 0;
	*printer = (struct trace_printer){.tep = tep_alloc(),
					  .find_symbol = find_symbol,
					  .context = context,
					  .payload = calloc(1, PAYLOAD_ROOM)};
	trace_seq_init(&printer->text);
	struct tep_handle *tep = printer->tep;
	if (!tep || !printer->payload ||
	    (find_symbol && tep_set_function_resolver(tep, resolve_function, printer) < 0) ||
	    tep_register_print_function(tep, builtin_expect, TEP_FUNC_ARG_LONG,
					(char *)"__builtin_expect", TEP_FUNC_ARG_LONG,
					TEP_FUNC_ARG_LONG, TEP_FUNC_ARG_VOID) < 0 ||
	    ran_out_of_memory())
		return error_no_memory();
	tep_set_file_bigendian(tep, data->order == ORDER_BIG ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, data->long_size == 4 ? 4 : 8);
	TRY(register_strings(tep, data->printk_formats));
	*ret = HAND_OVER(printer);
	return NULL;
}

void trace_printer_destroy(struct trace_printer *printer)
{
	if (!printer)
		return;
	vector_for_each(print, &printer->prints)
		vector_deinit(&(*print)->guards);
	vector_deinit(&printer->prints);
	arena_deinit(&printer->arena);
	trace_seq_destroy(&printer->text);
	tep_free(printer->tep);
	free(printer->payload);
	free(printer);
}

// Whether a value is certain to lie in a range, given a guard on the field that holds it.
static bool is_within(struct trace_print *print, const struct tep_print_arg *value, uint64_t lowest,
		      uint64_t highest)
{
	switch (value->type) {
	case TEP_PRINT_ATOM: {
		uint64_t constant = strtoull(value->atom.atom, NULL, 0);
		return constant >= lowest && constant <= highest;
	}
	case TEP_PRINT_FIELD: {
		struct guard guard = {tep_find_any_field(print->event, value->field.name), lowest,
				      highest};
		return guard.field && !(print->error = vector_append(&print->guards, guard));
	}
	case TEP_PRINT_TYPE: // A cast only drops high bits, and none is narrower than a byte.
		return is_within(print, value->typecast.item, lowest, lowest ? UINT8_MAX : highest);
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return !lowest;
	default:
		return false;
	}
}

static bool is_count(struct trace_print *print, const struct tep_print_arg *value)
{
	// The usual length of a dynamic array: its size over that of an item.
	if (value->type == TEP_PRINT_OP && strcmp(value->op.op, "/") == 0)
		return is_count(print, value->op.left) &&
		       is_within(print, value->op.right, 1, UINT64_MAX);
	return is_within(print, value, 0, LIMIT_PRINT_COUNT);
}

static bool is_array(const struct tep_print_arg *value)
{
	while (value->type == TEP_PRINT_TYPE)
		value = value->typecast.item;
	return value->type == TEP_PRINT_FIELD || value->type == TEP_PRINT_DYNAMIC_ARRAY;
}

static bool is_safe(struct trace_print *print, const struct tep_print_arg *value);

static bool operation_is_safe(struct trace_print *print, const struct tep_print_arg_op *operation)
{
	const struct tep_print_arg *right = operation->right;
	if (!is_safe(print, operation->left) || !right)
		return false;
	switch (operation->op[0]) {
	case '/':
	case '%':
		return is_within(print, right, 1, UINT64_MAX);
	case '[':
		return is_array(operation->left) && is_count(print, right);
	case '?':
		return right->type == TEP_PRINT_OP && right->op.op[0] == ':' &&
		       is_safe(print, right->op.left) && is_safe(print, right->op.right);
	case ':': // Parted from its question mark by the library's notion of precedence.
		return false;
	default:
		return is_safe(print, right);
	}
}

static bool is_safe(struct trace_print *print, const struct tep_print_arg *value)
{
	if (!value)
		return false;
	switch (value->type) {
	case TEP_PRINT_OP:
		return operation_is_safe(print, &value->op);
	case TEP_PRINT_TYPE:
		return is_safe(print, value->typecast.item);
	case TEP_PRINT_FLAGS:
		return is_safe(print, value->flags.field);
	case TEP_PRINT_SYMBOL:
		return is_safe(print, value->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_array(value->hex.field) && is_count(print, value->hex.size);
	case TEP_PRINT_INT_ARRAY:
		return is_array(value->int_array.field) &&
		       is_count(print, value->int_array.count) &&
		       is_within(print, value->int_array.el_size, 1, 8);
	case TEP_PRINT_FUNC:
		return is_safe(print, value->func.args) && is_safe(print, value->func.args->next);
	default:
		return true;
	}
}

// Step over the flags, width and precision of a conversion, and the argument of a star.
static bool take_width(struct trace_print *print, const char **text,
		       const struct tep_print_arg **argument)
{
	const char *start = *text;
	bool starred = false;
	for (; **text && strchr("#+-. *0123456789hlLzZ", **text); ++*text) {
		if (isdigit((uint8_t) * *text) && strtoul(*text, NULL, 10) > LIMIT_PRINT_COUNT)
			return false;
		if (**text != '*')
			continue;
		if (starred || !*argument || !is_count(print, *argument))
			return false;
		*argument = (*argument)->next;
		starred = true;
	}
	return *text - start < 12;
}

// Each conversion must be one that the library knows, and have an argument.
static bool conversions_are_safe(struct trace_print *print)
{
	const struct tep_print_arg *argument = print->event->print_fmt.args;
	for (const char *text = print->event->print_fmt.format; *text; text++) {
		if (*text == '\\' && (!*++text || *text == '%'))
			return false;
		if (*text != '%' || *++text == '%')
			continue;
		if (!take_width(print, &text, &argument) || !*text || !strchr("cdiouxXps", *text) ||
		    !is_safe(print, argument))
			return false;
		argument = argument->next;
	}
	return true;
}

// The format as the kernel would write it, so that the library sees only what was checked.
static void put_format(struct buffer *text, const struct trace_format *format)
{
	buffer_printf(text, "name: event\nID: %u\nformat:\n", (unsigned)format->id);
	bool among_common = true;
	vector_for_each(field, &format->fields) {
		if (among_common && !field->is_common) {
			buffer_put_byte(text, '\n');
			among_common = false;
		}
		buffer_printf(text, "\tfield:%.*s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
			      SPAN_ARGS(field->declaration), field->offset, field->size,
			      field->is_signed);
	}
	buffer_printf(text, "%s\nprint fmt: %.*s\n", among_common ? "\n" : "",
		      SPAN_ARGS(format->print_format));
}

// The event is NULL if the library refuses the format.
static struct pdata_error *parse(struct tep_handle *tep, const struct trace_format *format,
				 struct tep_event **ret)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	put_format(&text, format);
	TRY(buffer_check(&text));
	struct tep_event *event = NULL;
	pthread_mutex_lock(&parser_lock);
	errno = 0;
	enum tep_errno status =
		tep_parse_format(tep, &event, (const char *)text.data, text.size, "system");
	pthread_mutex_unlock(&parser_lock);
	*ret = status || !event || event->flags & TEP_EVENT_FL_FAILED ? NULL : event;
	return ran_out_of_memory() ? error_no_memory() : NULL;
}

struct pdata_error *trace_printer_prepare(struct trace_printer *printer,
					  const struct trace_format *format,
					  struct trace_print **ret)
{
	*ret = NULL;
	if (!trace_syntax_is_safe(format))
		return NULL;
	struct trace_print *print = arena_new(&printer->arena, struct trace_print);
	if (!print)
		return error_no_memory();
	TRY(vector_append(&printer->prints, print));
	TRY(parse(printer->tep, format, &print->event));
	if (print->event && conversions_are_safe(print))
		*ret = print;
	return HAND_OVER(print->error);
}

static bool guards_hold(const struct trace_print *print, const uint8_t *payload)
{
	vector_for_each(guard, &print->guards) {
		unsigned long long value;
		if (tep_read_number_field(guard->field, payload, &value) < 0 ||
		    value < guard->lowest || value > guard->highest)
			return false;
	}
	return true;
}

bool trace_printer_print(struct trace_printer *printer, const struct trace_print *print,
			 struct span raw, struct buffer *out)
{
	if (!raw.size || raw.size > UINT16_MAX)
		return false;
	memcpy(printer->payload, raw.data, raw.size);
	struct tep_record record = {.data = printer->payload, .size = (int)raw.size};
	// The library chooses the format by the payload's first field.
	bool safe = tep_find_event_by_record(printer->tep, &record) == print->event &&
		    guards_hold(print, printer->payload);
	if (safe) {
		trace_seq_reset(&printer->text);
		errno = 0;
		tep_print_event(printer->tep, &printer->text, &record, "%s", TEP_PRINT_INFO);
		out->failed |= ran_out_of_memory();
		buffer_put(out, printer->text.buffer, printer->text.len);
	}
	memset(printer->payload, 0, raw.size);
	return safe;
}

#else

struct pdata_error *trace_printer_create(const struct tracing_data *data,
					 kernel_symbol_fn *find_symbol, void *context,
					 struct trace_printer **ret)
{
	*ret = NULL;
	return NULL;
}

void trace_printer_destroy(struct trace_printer *printer)
{
}

struct pdata_error *trace_printer_prepare(struct trace_printer *printer,
					  const struct trace_format *format,
					  struct trace_print **ret)
{
	*ret = NULL;
	return NULL;
}

bool trace_printer_print(struct trace_printer *printer, const struct trace_print *print,
			 struct span raw, struct buffer *out)
{
	return false;
}

#endif
