// The fields that any recording may have.
#pragma once

#include "samples/query/field.h"

extern const struct query_field sample_fields[], code_fields[];
