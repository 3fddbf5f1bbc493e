// Connects bpf-output events to the BPF maps that feed them.
//
// In order: load the objects, ask for the payload types, open the events on every CPU, connect
// them, enable them, attach. Destroying detaches and unloads everything.
#pragma once

#include "format/base/buffer.h"

struct bpf_outputs;

MUST_USE struct pdata_error *bpf_outputs_create(struct bpf_outputs **ret);
void bpf_outputs_destroy(struct bpf_outputs *outputs);
DEFINE_GUARD(bpf_outputs_guard, struct bpf_outputs, bpf_outputs_destroy)

// Load a BPF object, or a .c file through clang. The same path is loaded only once.
MUST_USE struct pdata_error *bpf_outputs_load(struct bpf_outputs *outputs, const char *path);

// A PERF_EVENT_ARRAY: the map `name` of the loaded object `path`, or without a name, the one
// that is pinned at `path`.
struct bpf_channel {
	const char *path, *name;
};

// Append a BTF blob whose type 1 is `type_name`, such as "struct event", as the programs that
// use the channel define it.
MUST_USE struct pdata_error *bpf_outputs_type(struct bpf_outputs *outputs,
					      const struct bpf_channel *channel,
					      const char *type_name, struct buffer *btf);

// Send what programs write to the channel on a CPU to the event, which was opened on that CPU.
MUST_USE struct pdata_error *bpf_outputs_connect(struct bpf_outputs *outputs,
						 const struct bpf_channel *channel, int cpu,
						 int event_fd);

// Attach the programs of every object, where their section names say.
MUST_USE struct pdata_error *bpf_outputs_attach(struct bpf_outputs *outputs);
