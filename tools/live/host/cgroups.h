// The cgroups that perf events know of.
#pragma once

#include "format/recording.h"
#include "tools/live/host/files.h"

// The folder where their hierarchy is mounted.
MUST_USE struct pdata_error *cgroups_find(struct host_text *ret);

// Append a CGROUP record, with the event's trailer, for each that exists.
MUST_USE struct pdata_error *cgroups_describe(const struct event *event, struct buffer *out);
