// Supplies the features that perf cannot do without, from what the events say.
#pragma once

#include "format/recording.h"
#include "samples/rewrite/warnings.h"

// Give each tracepoint whose format is missing a marked stand-in, and warn of it.
MUST_USE struct pdata_error *mend_tracing_data(struct recording *recording,
					       struct warnings *warnings);

// A perf of the other byte order ignores all features unless there is a host name.
MUST_USE struct pdata_error *mend_host_name(struct recording *recording);

// Make plain events of the tracepoints that sample no payload, as simpleperf's and those that pdata
// 1.0.0 redacted.
MUST_USE struct pdata_error *mend_bare_tracepoints(struct recording *recording,
						   struct warnings *warnings);

// All of those, the last only after redaction, and the features that only restate the events.
MUST_USE struct pdata_error *mend_features(struct recording *recording, struct warnings *warnings);
