// The code that a kernel generates: BPF functions, trampolines, dispatchers and stubs.
//
// Names and addresses are reused and live code is patched, so each body of code is an object of
// its own, with an interval. This finds the one that held an address at a time.
#pragma once

#include "samples/bpf/version.h"

struct generated_code;

// The recording and the objects must outlast it, and once it is destroyed its objects must be
// asked nothing more.
MUST_USE struct pdata_error *generated_code_create(const struct recording *recording,
						   struct objects *objects,
						   struct generated_code **ret);
void generated_code_destroy(struct generated_code *code);
DEFINE_GUARD(generated_code_guard, struct generated_code, generated_code_destroy)

// Note a KSYMBOL, BPF_EVENT or TEXT_POKE, in any order. Other records are ignored.
MUST_USE struct pdata_error *generated_code_add(struct generated_code *code,
						const struct record *record);

// Make the objects, sampled or not, from the records so far and the recording's features and
// sections. A live stream may call this again and again: it costs nothing unless something is
// new, and a version keeps its object.
MUST_USE struct pdata_error *generated_code_update(struct generated_code *code);

// For a live stream: no time before this one will be asked about again.
void generated_code_forget(struct generated_code *code, uint64_t time);

// Between updates, any thread may call these without a lock.

// False if generated code is never at this address.
bool generated_code_may_hold(const struct generated_code *code, uint64_t address);
// The object at a kernel address, or NULL. Its offsets are run-time addresses.
struct object *generated_code_find(const struct generated_code *code, uint64_t address,
				   uint64_t time);

// NULL for an object that is not generated code.
const struct generated_version *generated_code_version(const struct generated_code *code,
						       const struct object *object);
