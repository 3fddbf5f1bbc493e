// What the two halves of the CoreSight decoder share. Private to samples/traces/.
#pragma once

#include "samples/traces/decoder.h"

#if HAVE_OPENCSD

// OpenCSD has a constant of the same name as one of ours.
#define ARCH_UNKNOWN OCSD_ARCH_UNKNOWN
#include <opencsd/c_api/opencsd_c_api.h>
#undef ARCH_UNKNOWN

enum {
	TRACE_IDS = 128,
};

#define OPENCSD_FUNCTIONS(F) \
	F(ocsd_def_errlog_init) \
	F(ocsd_create_dcd_tree) \
	F(ocsd_destroy_dcd_tree) \
	F(ocsd_dt_create_decoder) \
	F(ocsd_dt_set_gen_elem_outfn) \
	F(ocsd_dt_add_callback_trcid_mem_acc) \
	F(ocsd_dt_process_data)

#define AS_FUNCTION_POINTER(name) typeof(name) *name;
struct opencsd {
	OPENCSD_FUNCTIONS(AS_FUNCTION_POINTER)
};

// One CPU's part of a stream, which a sink may share among several.
struct channel {
	int32_t cpu;
	bool tid_is_vmid; // A kernel that runs at EL2 puts its threads' ids there.

	bool has_tid;
	int32_t tid;
	uint64_t ticks; // Of the last timestamp, or 0.
	struct instruction_set set;
	bool is_in_flow;	 // What comes next follows from what came last.
	enum gap_cause last_gap; // Since it was last in flow.
	bool is_astray;		 // OpenCSD follows code that is not to be trusted.

	// A range is known to have ended in a branch before it is known where that went.
	bool has_pending;
	struct {
		uint64_t start, end; // Equal for an interrupt.
		uint16_t kind;
	} pending;
};

// An OpenCSD decode tree, which serves one fragment of one stream at a time.
struct tree {
	const struct opencsd *library;
	dcd_tree_handle_t handle;
	struct tree *next_idle;
	bool is_busy;
	uint32_t index; // How many bytes it has had.
	uint8_t channel_numbers[TRACE_IDS];
	VECTOR(struct channel) channels;

	// While it decodes.
	const struct decoder *decoder;
	const struct chunk *chunk;
	struct walker *walker;
	const struct channel *settled; // The one that the walker is set for, or NULL.
};

// OpenCSD's callbacks. The context is the tree.
ocsd_datapath_resp_t coresight_on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
					  const ocsd_generic_trace_elem *element);
uint32_t coresight_read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			     uint8_t id, uint32_t size, uint8_t *bytes);

// The chunk's state is its tree.
MUST_USE struct pdata_error *coresight_decode(const struct decoder *decoder,
					      const struct chunk *chunk, struct walker *walker);

#endif
