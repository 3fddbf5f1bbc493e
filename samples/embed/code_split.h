// The form in which much x86 code is stored. The distances in its calls, jumps and references
// differ everywhere and break up what would repeat. So they are taken out of the code, and become
// the addresses that they lead to. It then compresses a fifth better.
#pragma once

#include "format/base/buffer.h"
#include "format/base/cursor.h"

// The streams of an OBJECT section; SPEC.md says what each holds.
enum split_stream {
	SPLIT_REST,
	SPLIT_CHOICES,
	SPLIT_NEAR,
	SPLIT_FAR,
	SPLIT_STREAMS,
};

// Append a function to the streams. Any bytes will do.
void code_split(struct span code, uint64_t address, struct buffer streams[SPLIT_STREAMS]);
// Take the next function from them. False if they do not hold one of this size.
bool code_join(struct cursor streams[SPLIT_STREAMS], uint64_t address, uint8_t *code, size_t size);

// Restore code of the older form, OBJECT_CODE_FILTERED, which has the addresses in place.
void code_unfilter(uint8_t *code, size_t size, uint64_t address);
