// The fields of the samples that the branch stage makes.
#pragma once

#include "samples/query/field.h"

extern const struct query_field branch_fields[];
