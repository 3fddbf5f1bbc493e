// Pairs each bpf-output event with the BPF maps that feed it.
#pragma once

#include "tools/live/bpf/output.h"
#include "tools/live/session/counters.h"

struct channel {
	const struct capture_event *event;
	struct bpf_channel map;
};

// Zeroed, there are none.
struct channels {
	VECTOR(struct channel) all;
	struct bpf_outputs *outputs; // NULL if no BPF object or map was named.
};

// Check the pairs, and load the list's BPF objects.
MUST_USE struct pdata_error *channels_load(struct channels *channels,
					   const struct event_list *list);
// Detaches and unloads the programs.
void channels_deinit(struct channels *channels);

// Append the BTF of an event's payload_type, and give the type's id in it.
MUST_USE struct pdata_error *channels_payload_type(const struct channels *channels,
						   const struct capture_event *event,
						   struct buffer *btf, uint32_t *id);

// Put the counters from `first` on in their maps.
MUST_USE struct pdata_error *channels_connect(const struct channels *channels,
					      const struct counters *counters, size_t first);

// Put the events in their maps, and attach the programs.
MUST_USE struct pdata_error *channels_start(const struct channels *channels,
					    const struct counters *counters);
