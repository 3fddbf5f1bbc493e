// The BTF in a recording's feature BPF_BTF, parsed, by the id that programs know it by.
#pragma once

#include "format/recording.h"
#include "readers/btf/btf.h"

// Zeroed, it is empty. Everything is copied from the recording, and then never moves.
struct btf_blobs {
	struct table by_id;
	size_t feature_size; // When it was last read; a stream's grows.
	struct arena arena;
};

void btf_blobs_deinit(struct btf_blobs *blobs);

// Take what the recording has gained since the last call. Damaged BTF has no types.
MUST_USE struct pdata_error *btf_blobs_update(struct btf_blobs *blobs,
					      const struct recording *recording);

// NULL if there is none.
const struct btf_types *btf_blobs_find(const struct btf_blobs *blobs, uint32_t id);
