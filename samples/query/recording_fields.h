// The fields that tell where and when a sample was recorded, for those who merge many recordings.
#pragma once

#include "samples/query/field.h"

extern const struct query_field recording_fields[];
