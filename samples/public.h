// What the public replay shares with the public tables.
#pragma once

#include "format/public/handles.h"
#include "samples/replay/replay.h"

// `given` may be NULL.
MUST_USE struct pdata_error *public_take_options(const struct pdata_replay_options *given,
						 struct pdata_replay_options *ret);
struct object_options public_object_options(const struct pdata_replay_options *options,
					    const struct reader *reader);

// False unless the replay's object of that index is a BPF image.
bool public_image(struct replay *replay, size_t index, struct pdata_image *ret);
