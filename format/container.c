#include "format/container.h"

DEFINE_LAYOUT(file_header, FILE_HEADER_FIELDS)
DEFINE_LAYOUT(extent, EXTENT_FIELDS)
