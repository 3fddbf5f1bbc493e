// The part of a selection that needs a sample's names or fields: --where, --symbols and --dsos.
#pragma once

#include "samples/replay/replay.h"

struct sample_filter;

// Gives NULL if the selection has none of those. To learn which functions there are, this may run
// the replay.
MUST_USE struct pdata_error *sample_filter_create(struct replay *replay,
						  const struct selection *selection,
						  struct sample_filter **ret);
void sample_filter_destroy(struct sample_filter *filter);
DEFINE_GUARD(sample_filter_guard, struct sample_filter, sample_filter_destroy)

// Have a visitor ask for what the filter needs.
void sample_filter_prepare(const struct sample_filter *filter, struct visitor *visitor);

// A lack of memory is kept until the filter is checked.
bool sample_filter_takes(struct sample_filter *filter, unsigned worker,
			 const struct replayed_sample *sample);
MUST_USE struct pdata_error *sample_filter_check(const struct sample_filter *filter);
