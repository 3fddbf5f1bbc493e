// The fields of a sample that touched memory.
#pragma once

#include "samples/query/field.h"

extern const struct query_field memory_fields[];
