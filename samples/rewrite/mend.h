// Supplies the features that perf cannot do without, from what the events say.
#pragma once

#include "format/recording.h"
#include "samples/rewrite/warnings.h"

// Give each tracepoint whose format is missing a marked stand-in, and warn of it.
MUST_USE struct pdata_error *mend_tracing_data(struct recording *recording,
					       struct warnings *warnings);

// A perf of the other byte order ignores all features unless there is a host name.
MUST_USE struct pdata_error *mend_host_name(struct recording *recording);

// Both of those, the features that only restate the events, and attrs no larger than they need be.
MUST_USE struct pdata_error *mend_features(struct recording *recording, struct warnings *warnings);
