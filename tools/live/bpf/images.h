// Reads the bytes of trampolines, dispatchers and stubs while they live.
//
// The kernel announces an image before it writes it, and may free it at any moment. So a read is
// repeated until it is whole and stable, and counts only if the next look at the kernel's records
// shows that the image was still there: the owner calls images_read(), passes on all the records
// that have come since, and only then calls images_commit().
#pragma once

#include "tools/live/bpf/journal.h"
#include "tools/live/bpf/kallsyms.h"
#include "tools/live/bpf/kernel_memory.h"
#include "tools/live/bpf/loaded.h"

// Set the pointers, which stay the caller's, and zero the rest.
struct images {
	struct journal *journal;
	struct attach_targets *targets;
	struct kernel_memory *memory; // NULL leaves the code out.
	VECTOR(struct watched_image) all;
};

void images_deinit(struct images *images);

// A symbol was registered at `time`; or if it is `whole`, was found later. Those that are not
// images are ignored.
MUST_USE struct pdata_error *images_add(struct images *images, uint64_t owner,
					const struct listed_symbol *symbol, uint64_t time,
					bool whole);
MUST_USE struct pdata_error *images_remove(struct images *images, uint64_t owner);
MUST_USE struct pdata_error *images_note_poke(struct images *images,
					      const struct text_poke_record *poke, uint64_t time);

// Read those that are due, or with `last` all that still lack bytes. Gives the nanoseconds until
// there is more to do: 0 if anything was read, and UINT64_MAX for never.
MUST_USE struct pdata_error *images_read(struct images *images, bool last, uint64_t *wait);
MUST_USE struct pdata_error *images_commit(struct images *images);

// Replace `code` with that at an address, cut to its true length; empty if it is not whole.
MUST_USE struct pdata_error *image_read_code(struct kernel_memory *memory, uint64_t address,
					     size_t room, struct buffer *code);
