// Prints the payload of a bpf-output sample, which is its `raw`. Any thread may call these.
#pragma once

#include "format/text/json.h"
#include "samples/bpf/payload.h"

// On one line, with no newline: `ktime=12 cpu=0 comm="sh"` where the type is known, otherwise
// `"some text"` or the bytes in hex.
void payload_print(struct buffer *out, const struct payload_types *types, const struct event *event,
		   struct span payload);

// Add the member "fields" where the type is known, or else "text" if the payload is text.
void payload_print_json(struct json *json, const struct payload_types *types,
			const struct event *event, struct span payload);
