// Turns the registers and stack bytes that a sample saved into a call chain.
//
// It follows each object's unwind rows, and the frame pointer through code that has none. x86-64,
// i386, arm64, Arm and RISC-V recordings unwind on any host. An unwinder belongs to one thread; it
// remembers every row that it has used, so keep it for as long as there are samples.
#pragma once

#include "samples/symbols/object.h"

struct unwound_frame {
	struct object *object; // NULL where nothing was mapped; the offset is then the ip.
	uint64_t offset;
	uint64_t ip;
	bool is_return; // False for the first frame, and for one that a signal interrupted.
};

enum unwind_end {
	UNWIND_COMPLETE,     // At the outermost frame, or at the depth that was asked for.
	UNWIND_OUT_OF_STACK, // The sample saved too few bytes.
	UNWIND_NO_ROW,	     // The last frame has no row, and no usable frame pointer.
	UNWIND_LOST,	    // A row led to no mapped code, or needed a register that was not saved.
	UNWIND_UNSUPPORTED, // Not an architecture that pdata unwinds; there are no frames.
};

struct unwound_stack {
	const struct unwound_frame *frames; // Innermost first, from the saved user ip on.
	size_t depth;			    // 0 if the sample has no user registers.
	enum unwind_end end;
};

struct unwind_request {
	const struct attr *attr;
	const struct sample *sample;
	unsigned max_depth; // 0 for no limit.

	// The object mapped at an ip of the sample's process at the sample's time, or NULL.
	struct object *(*locate)(void *context, uint64_t ip, uint64_t *offset);
	void *context;
};

struct unwinder;

// `arch` is the recording's. Its 32-bit processes unwind as i386 or Arm.
MUST_USE struct pdata_error *unwinder_create(enum arch arch, struct unwinder **ret);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_GUARD(unwinder_guard, struct unwinder, unwinder_destroy)

// The frames are borrowed until the next call. Fails only for lack of memory.
MUST_USE struct pdata_error *unwinder_run(struct unwinder *unwinder,
					  const struct unwind_request *request,
					  struct unwound_stack *ret);

// On arm64, a function that has made no frame record leaves its caller out of the kernel's chain.
// `perf record -g` saves the link register for this reason.
static inline bool attr_saves_link_register(const struct attr *attr, enum arch arch)
{
	return arch == ARCH_ARM64 && attr->sample_type & SAMPLE_REGS_USER &&
	       attr->sample_regs_user & BIT(30) && attr->sample_type & SAMPLE_CALLCHAIN;
}

// The caller of the first user frame, if that frame's row says that the return address is still in
// the link register. Otherwise ret->object is NULL.
MUST_USE struct pdata_error *unwinder_find_linked_caller(struct unwinder *unwinder,
							 const struct unwind_request *request,
							 const struct unwound_frame *leaf,
							 struct unwound_frame *ret);
