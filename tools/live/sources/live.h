// The running system as a source of names and code, for `capture`, `top` and `archive`.
//
// A file is taken hold of when it is mapped, so that it can still be read after its process, its
// container or the file itself has gone; so are a module's names. Nothing else is read until an
// object asks for it, and nothing of the kernel unless this is the boot that was recorded.
#pragma once

#include "samples/embed/embed.h"

struct live;

// For a recording that is being made here and now. Holds files on a thread of its own.
MUST_USE struct pdata_error *live_create(struct live **ret);
// For a finished recording, which may come from anywhere. `path` is where it is kept.
MUST_USE struct pdata_error *live_create_for(const struct recording *recording, const char *path,
					     struct live **ret);
void live_destroy(struct live *live);
DEFINE_GUARD(live_guard, struct live, live_destroy)

// Add the ORIGIN section that names this boot.
MUST_USE struct pdata_error *live_describe_origin(struct recording *recording);

// Show it whole records of the kernel's types, in the host's order. It only queues the maps among
// them, so it may be called while draining a ring.
MUST_USE struct pdata_error *live_notice(struct live *live, struct span records);

// Wait until the modules among those records may be unloaded without losing their names.
void live_settle(struct live *live);

// Make the objects of a replay that is yet to be opened ask the running system. Close the replay
// before destroying `live`.
void live_connect(struct live *live, struct object_options *options);

// While a recording is being made: give each sampled process's generated code what the process has
// written since the last call. Later samples then get the newest names. *growth rises by one for
// each file that had grown, and by one more for each 64 KiB.
MUST_USE struct pdata_error *live_update_generated(struct live *live, struct objects *objects,
						   size_t *growth);

// Why this is not known to be the recorded boot, or NULL if it is.
const char *live_doubt(const struct live *live);

// Add to `out` the sampled BPF code that a finished recording lacks, where it is still loaded.
MUST_USE struct pdata_error *live_add_bpf(struct live *live, const struct profile *profile,
					  struct recording *out);

// End a capture: read the stream so far, a file or a pipe's bytes, from offset 0 of `fd`, and add
// what its samples need to `recording`, for writer_finish() to write. Warns of what is missing.
MUST_USE struct pdata_error *live_embed(struct live *live, int fd, const char *name,
					const struct embed_options *options,
					struct recording *recording);
