// An annotated function as JSON.
#pragma once

#include "format/text/json.h"
#include "samples/annotate/annotation.h"

// One entry of "symbols", as docs/annotate.md describes it, as the next value of an array.
void annotation_json(struct json *json, const struct annotation *annotation);
