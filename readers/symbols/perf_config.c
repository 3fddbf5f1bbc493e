#include "readers/symbols/perf_config.h"

#include <strings.h>

#include "readers/file.h"
#include "readers/symbols/saved_text.h"

#define LIMIT_CONFIG_SIZE MIB(1)

// The value in a line `dir = VALUE`, without quotes or a comment; or NULL.
static char *folder_in(char *line)
{
	if (strncasecmp(line, "dir", 3) != 0 || *(line = skip_blanks(line + 3)) != '=')
		return NULL;
	char *value = skip_blanks(line + 1);
	bool is_quoted = *value == '"';
	value += is_quoted;
	char *end = value + strcspn(value, is_quoted ? "\"" : "#;");
	while (!is_quoted && end > value && is_blank(end[-1]))
		end--;
	*end = '\0';
	return value;
}

static struct pdata_error *read_config(const char *folder, const char *name, char **ret)
{
	AUTO(buffer_deinit) struct buffer path = {0};
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO_CLOSE int fd = -1;
	buffer_printf(&path, "%s%s", folder, name);
	buffer_string(&path);
	TRY(buffer_check(&path));
	TRY(file_open_regular(buffer_string(&path), &fd, NULL));
	TRY(file_read_all(fd, name, LIMIT_CONFIG_SIZE, &text));
	TRY(saved_text_decode(&text));
	bool in_section = false;
	size_t at = 0;
	for (char *line, *value; (line = saved_text_line(&text, &at));) {
		if (*line == '[')
			in_section = strncasecmp(line, "[buildid]", strlen("[buildid]")) == 0;
		if (!in_section || !(value = folder_in(line)))
			continue;
		free(*ret);
		if (!(*ret = strdup(value)))
			return error_no_memory();
	}
	return NULL;
}

struct pdata_error *perf_config_find_cache(char **ret)
{
	*ret = NULL;
	const char *only = getenv("PERF_CONFIG"), *home = getenv("HOME");
	if (only)
		return error_forgive(read_config("", only, ret));
	TRY(error_forgive(read_config("/etc", "/perfconfig", ret)));
	return home ? error_forgive(read_config(home, "/.perfconfig", ret)) : NULL;
}
