// The two parts of a path. Together they are all of it.
#pragma once

#include "format/base/bytes.h"

// Up to and with the last slash; empty if there is none.
static inline struct span path_folder(struct span path)
{
	const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
	return span_of(path.data, slash ? slash + 1 - path.data : 0);
}

// What follows the last slash.
static inline struct span path_base(struct span path)
{
	size_t folder = path_folder(path).size;
	return folder ? span_of(path.data + folder, path.size - folder) : path;
}
