#include "samples/redact/aliases.h"

#include <ctype.h>

#include "format/base/buffer.h"
#include "format/base/path.h"
#include "format/sections/redaction.h"
#include "samples/replay/anonymous.h"

enum {
	LONGEST_PROCESS_NAME = 15,
};

void aliases_deinit(struct aliases *aliases)
{
	interner_deinit(&aliases->processes);
	interner_deinit(&aliases->symbols);
	interner_deinit(&aliases->folders);
	interner_deinit(&aliases->files);
	interner_deinit(&aliases->results);
}

static uint32_t number_of(struct aliases *aliases, struct interner *known, struct span name)
{
	uint32_t id = 0;
	AUTO(error_guard) struct pdata_error *error = interner_add(known, name, &id);
	aliases->failed |= error != NULL;
	return id + 1;
}

PRINTF_LIKE(2, 3) static struct span result(struct aliases *aliases, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);

	const char *kept =
		text.failed ? NULL : interner_string(&aliases->results, buffer_span(&text));
	aliases->failed |= !kept;
	return span_of_string(kept ?: "");
}

struct span alias_of_process(struct aliases *aliases, struct span name)
{
	if (!(aliases->removed & REDACTED_PROCESS_NAMES))
		return result(aliases, "%.*s", SPAN_ARGS(name));
	return result(aliases, "process_%u", number_of(aliases, &aliases->processes, name));
}

// The first of the prefixes, which end with NULL, that the text has; or NULL.
static const char *prefix_of(struct span text, const char *const *prefixes)
{
	while (*prefixes && !span_starts_with(text, span_of_string(*prefixes)))
		prefixes++;
	return *prefixes;
}

// The names that the kernel and recorders give to what is no file. None says anything private.
static bool is_stock_name(struct span path)
{
	static const char *const stock[] = {
		"",
		"//anon",
		"[vdso]",
		"[vdso32]",
		"[vdsox32]",
		"[vsyscall]",
		"[vectors]",
		"[heap]",
		"[uprobes]",
		"[stack]",
		"[sigpage]",
		"[kernel.kallsyms]",
		"[kernel.kallsyms]_text",
		"[kernel.kallsyms]_stext",
		"[guest.kernel.kallsyms]",
		"[guest.kernel.kallsyms]_text",
	};
	for (size_t i = 0; i < ARRAY_SIZE(stock); i++) {
		if (span_is(path, stock[i]))
			return true;
	}
	static const char jit_map[] = "/tmp/perf-";
	if (!span_starts_with(path, span_of_string(jit_map)))
		return false;
	size_t at = strlen(jit_map);
	while (at < path.size && path.data[at] >= '0' && path.data[at] <= '9')
		at++;
	return span_is(span_slice(path, at, path.size), ".map");
}

static bool is_system_folder(struct span folder)
{
	static const char *const system[] = {
		"/bin/",	 "/sbin/",	  "/lib/",	"/lib32/",     "/lib64/",
		"/usr/bin/",	 "/usr/sbin/",	  "/usr/lib/",	"/usr/lib32/", "/usr/lib64/",
		"/usr/libexec/", "/usr/include/", "/redacted/", NULL,
	};
	return span_is(folder, "/") ||
	       (prefix_of(folder, system) && !memmem(folder.data, folder.size, "..", strlen("..")));
}

bool path_is_impersonal(struct span path)
{
	return is_stock_name(path) || !path_folder(path).size ||
	       is_system_folder(path_folder(path));
}

static struct span anonymous_path(struct aliases *aliases, struct span path)
{
	uint32_t number = number_of(aliases, &aliases->files, path);
	if (path.data[0] == '[')
		return result(aliases, "[module_%u]", number);
	bool is_module = memmem(path.data, path.size, ".ko", strlen(".ko"));
	return result(aliases, "/redacted/file_%u%s", number, is_module ? ".ko" : "");
}

struct span alias_of_path(struct aliases *aliases, struct span path)
{
	if (is_stock_name(path))
		return result(aliases, "%.*s", SPAN_ARGS(path));
	// A program may call its anonymous memory anything.
	if (path_is_anonymous(path))
		return span_of_string("//anon");

	struct span folder = path_folder(path);
	struct span file = path_base(path);
	uint32_t process;
	if ((aliases->removed & REDACTED_SYMBOL_NAMES) ||
	    interner_find(&aliases->processes, span_slice(file, 0, LONGEST_PROCESS_NAME), &process))
		return anonymous_path(aliases, path);
	if (path_is_impersonal(path))
		return result(aliases, "%.*s", SPAN_ARGS(path));
	return result(aliases, "/redacted/%u/%.*s", number_of(aliases, &aliases->folders, folder),
		      SPAN_ARGS(file));
}

struct span folder_within(struct span name)
{
	// As in "JS:*run /home/me/app.js:1:2" and "py::run:/home/me/app.py", but not
	// "java/util/Map".
	static const char name_ends[] = {';', '>', ')', ']'};
	for (size_t at = 0; at < name.size; at++) {
		uint8_t before = at ? name.data[at - 1] : ' ';
		if (name.data[at] == '/' && !isalnum(before) &&
		    !memchr(name_ends, before, sizeof(name_ends)))
			return path_folder(span_slice(name, at, name.size));
	}
	return span_of(NULL, 0);
}

struct span alias_of_symbol(struct aliases *aliases, struct span name)
{
	if (aliases->removed & REDACTED_SYMBOL_NAMES) {
		// Readers tell the kinds of generated code by these.
		static const char *const kinds[] = {"bpf_prog_", "bpf_trampoline_",
						    "bpf_dispatcher_", NULL};
		return result(aliases, "%s%u", prefix_of(name, kinds) ?: "function_",
			      number_of(aliases, &aliases->symbols, name));
	}
	struct span folder = folder_within(name);
	if (path_is_impersonal(folder))
		return result(aliases, "%.*s", SPAN_ARGS(name));
	struct span before = span_of(name.data, folder.data - name.data);
	struct span after = span_slice(name, before.size + folder.size, name.size);
	return result(aliases, "%.*s/redacted/%u/%.*s", SPAN_ARGS(before),
		      number_of(aliases, &aliases->folders, folder), SPAN_ARGS(after));
}
