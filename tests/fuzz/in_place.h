// For targets whose input is held together by sizes and offsets, which most of libFuzzer's
// mutations break by moving bytes. Including this makes three in four leave every byte in its
// place.
#pragma once

#include "format/base/bytes.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	enum {
		WINDOW = 32,
	};
	if (size <= WINDOW || seed % 4 == 0)
		return LLVMFuzzerMutate(data, size, room);
	LLVMFuzzerMutate(data + seed / 4 % (size - WINDOW + 1), WINDOW, WINDOW);
	return size;
}
