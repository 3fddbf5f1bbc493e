#include "format/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Reporting a lack of memory must need none. Nothing ever writes to this object.
static const struct pdata_error no_memory = {
	.code = ERROR_NO_MEMORY,
	.errnum = ENOMEM,
	.message = (char *)"out of memory",
};

struct pdata_error *error_no_memory(void)
{
	return (struct pdata_error *)&no_memory;
}

// The formatted text, then ": " and the suffix if there is one.
PRINTF_LIKE(2, 0) static char *compose(const char *suffix, const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		return NULL;
	if (!suffix)
		return text;

	char *joined;
	if (asprintf(&joined, "%s: %s", text, suffix) < 0)
		joined = NULL;
	free(text);
	return joined;
}

static struct pdata_error *wrap(enum error_code code, int errnum, char *message)
{
	struct pdata_error *error = message ? malloc(sizeof(*error)) : NULL;
	if (!error) {
		free(message);
		return error_no_memory();
	}
	*error = (struct pdata_error){.code = code, .errnum = errnum, .message = message};
	return error;
}

struct pdata_error *error_new(enum error_code code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *message = compose(NULL, format, arguments);
	va_end(arguments);
	return wrap(code, 0, message);
}

struct pdata_error *error_system(int errnum, const char *format, ...)
{
	char description[128];
	va_list arguments;
	va_start(arguments, format);
	char *message =
		compose(strerror_r(errnum, description, sizeof(description)), format, arguments);
	va_end(arguments);
	return wrap(ERROR_SYSTEM, errnum, message);
}

// An error may end up in a result, as a fault or a cause, so half of one is not passed on.
static struct pdata_error *replace(struct pdata_error *error, char **text, char *with)
{
	free(*text);
	*text = with;
	if (with)
		return error;
	error_destroy(error);
	return error_no_memory();
}

struct pdata_error *error_prefix(struct pdata_error *error, const char *format, ...)
{
	if (!error || error == &no_memory)
		return error;
	va_list arguments;
	va_start(arguments, format);
	error = replace(error, &error->message, compose(error->message, format, arguments));
	va_end(arguments);
	return error;
}

struct pdata_error *error_remedy(struct pdata_error *error, const char *format, ...)
{
	if (!error || error == &no_memory)
		return error;
	va_list arguments;
	va_start(arguments, format);
	error = replace(error, &error->remedy, compose(NULL, format, arguments));
	va_end(arguments);
	return error;
}

void error_destroy(struct pdata_error *error)
{
	if (!error || error == &no_memory)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}

struct pdata_error *error_forgive(struct pdata_error *error)
{
	if (error && error->code == ERROR_NO_MEMORY)
		return error;
	error_destroy(error);
	return NULL;
}
