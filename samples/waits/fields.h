// The fields of the samples that this folder's stages make.
#pragma once

#include "samples/query/field.h"

extern const struct query_field wait_fields[], turn_fields[], syscall_fields[], lock_fields[];
