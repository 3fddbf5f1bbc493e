// Which names in a map stand for memory with no file behind it.
#pragma once

#include "format/base/bytes.h"

static inline bool path_is_anonymous(struct span path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon",  "/dev/zero", "/anon_hugepage",
		"/SYSV",  "[stack", "[heap]",	 "/memfd:doublemapper",
	};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (span_starts_with(path, span_of_string(prefixes[i])))
			return true;
	return !path.size;
}
