#include "samples/symbols/debuginfod.h"

#if HAVE_DW

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

typedef void *begin_fn(void);
typedef void end_fn(void *client);
typedef int find_fn(void *client, const char *id, int id_size, char **path);
typedef int find_source_fn(void *client, const char *id, int id_size, const char *source,
			   char **path);

struct pdata_error *debuginfod_fetch(enum debuginfod_kind kind, const char *hex_id,
				     const char *source, char **ret)
{
	static const char *const finders[] = {
		[DEBUGINFOD_EXECUTABLE] = "debuginfod_find_executable",
		[DEBUGINFOD_DEBUG_FILE] = "debuginfod_find_debuginfo",
		[DEBUGINFOD_SOURCE] = "debuginfod_find_source",
	};
	*ret = NULL;
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[0])
		return error_remedy(error_new(ERROR_USAGE, "--debuginfod has no server to ask"),
				    "Set DEBUGINFOD_URLS.");
	// It is never closed: the libraries that it brings along do not unload safely.
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	begin_fn *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	end_fn *end = library ? dlsym(library, "debuginfod_end") : NULL;
	void *find = library ? dlsym(library, finders[kind]) : NULL;
	if (!begin || !end || !find)
		return error_remedy(error_new(ERROR_UNSUPPORTED, "cannot load libdebuginfod.so.1"),
				    "Install elfutils' debuginfod client library.");
	void *client = begin();
	if (!client)
		return error_no_memory();
	// A size of 0 says that the id is in hexadecimal.
	int fd = kind == DEBUGINFOD_SOURCE
			 ? ((find_source_fn *)find)(client, hex_id, 0, source, ret)
			 : ((find_fn *)find)(client, hex_id, 0, ret);
	end(client);
	if (fd >= 0)
		close(fd);
	else if (fd != -ENOENT)
		return error_remedy(error_system(-fd, "cannot fetch %s from debuginfod", hex_id),
				    "Check DEBUGINFOD_URLS.");
	return NULL;
}

#else

struct pdata_error *debuginfod_fetch(enum debuginfod_kind kind, const char *hex_id,
				     const char *source, char **ret)
{
	return error_remedy(error_new(ERROR_UNSUPPORTED, "this build of pdata has no debuginfod"),
			    "Build it with libdw.");
}

#endif
