// Turns a recording to the other byte order. Doing so twice gives the same bytes back.
//
// Tracing data and tracepoint payloads stay as they are, since they state their own order, and so
// do pdata's sections. Bytes of unknown structure stay too, with a warning.
#pragma once

#include "format/recording.h"
#include "samples/bpf/payload.h"
#include "samples/rewrite/warnings.h"

struct swapper {
	const struct recording *from;
	struct payload_types payload_types;
	struct warnings *warnings;
	struct buffer bytes;
	struct record record;
};

void swapper_deinit(struct swapper *swapper);

// Fill an empty recording.
MUST_USE struct pdata_error *swap_recording(struct swapper *swapper, struct recording *ret);

// Replace a record with one that is valid until the next call.
MUST_USE struct pdata_error *swap_record(struct swapper *swapper, const struct record **record);
