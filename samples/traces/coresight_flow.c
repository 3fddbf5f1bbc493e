// Turns the ranges of instructions that OpenCSD finds in a CoreSight trace into a path.
#include "samples/traces/coresight.h"

#if HAVE_OPENCSD

enum {
	EXCEPTION_CALL = 2, // As ETMv4 numbers them: svc, hvc or smc.
	FRAME_SIZE = 16,
};

static struct channel *channel_of(struct tree *tree, uint8_t id)
{
	unsigned number = tree->channel_numbers[id % TRACE_IDS];
	return &tree->channels.items[number ? number - 1 : 0];
}

// Without timestamps in the kernel's clock, all of a fragment has the time at which it ended.
static void settle(struct tree *tree, const struct channel *channel)
{
	if (tree->settled == channel)
		return;
	tree->settled = channel;
	const struct decoder *decoder = tree->decoder;
	const struct aux_stream *stream = tree->chunk->stream;
	const struct aux_piece *piece = aux_stream_piece(stream, tree->chunk->position);
	uint64_t time = decoder->has_clock && channel->ticks
				? traces_time(decoder->traces, channel->ticks)
				: 0;
	struct setting setting = {time, time ?: piece->moment, .cpu = channel->cpu};
	if (!decoder->has_clock && decoder->has_rough_clock && piece->moment != MOMENT_UNKNOWN)
		setting.time = piece->moment;
	struct turn turn = channel->has_tid
				   ? traces_thread(decoder->traces, channel->tid, setting.moment)
				   : traces_running(decoder->traces, stream, piece, time);
	setting.pid = turn.pid;
	setting.tid = turn.tid;
	walker_settle(tree->walker, setting, channel->set);
}

static void add_gap(struct tree *tree, struct channel *channel, enum gap_cause cause, uint64_t ip)
{
	settle(tree, channel);
	walker_add_gap(tree->walker, cause, ip);
	channel->is_in_flow = false;
}

// Add the pending range, now that it is known where it led: `to` is 0 if out of the trace.
static void add_pending(struct tree *tree, struct channel *channel, uint64_t to, uint16_t also)
{
	if (!channel->has_pending)
		return;
	channel->has_pending = false;
	settle(tree, channel);
	struct walker *walker = tree->walker;
	uint64_t ip = channel->pending.start, end = channel->pending.end;
	uint16_t kind = channel->pending.kind | also;
	if (ip == end) {
		walker_add_like(walker, &(struct stride){.kind = kind, .from = ip, .to = to});
		return;
	}
	while (!walker->has_stopped) {
		enum gap_cause why = GAP_MISMATCH;
		struct block *block = code_finder_block(&walker->code, ip, &why);
		uint64_t size = block ? block->offsets[block->count] : 0;
		if (block && end - ip > size) {
			walker_add(walker, &block->ways[0]);
			ip += size;
		} else if (!block || !walker_add_until(walker, block, end, kind, kind ? to : end)) {
			add_gap(tree, channel, block ? GAP_MISMATCH : why, ip);
			channel->is_astray = true;
			return;
		} else {
			return;
		}
	}
}

static void end_flow(struct tree *tree, struct channel *channel)
{
	add_pending(tree, channel, 0, KIND_BRANCH | KIND_TRACE_END);
	channel->is_in_flow = channel->is_astray = false;
}

static void arrive(struct tree *tree, struct channel *channel, uint64_t ip)
{
	add_pending(tree, channel, ip, 0);
	if (channel->is_in_flow || channel->is_astray)
		return;
	channel->is_in_flow = true;
	channel->last_gap = GAP_NONE;
	settle(tree, channel);
	walker_add_like(tree->walker,
			&(struct stride){.kind = KIND_BRANCH | KIND_TRACE_BEGIN, .to = ip});
}

static void set_pending(struct channel *channel, uint64_t start, uint64_t end, uint16_t kind)
{
	channel->has_pending = !channel->is_astray;
	channel->pending = (typeof(channel->pending)){start, end, kind};
}

static uint16_t kind_of_range(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec ||
	    (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return 0;
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return KIND_BRANCH | KIND_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return KIND_BRANCH | KIND_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return KIND_BRANCH | KIND_RETURN | KIND_INTERRUPT;
	default:
		return KIND_BRANCH | (range->last_instr_cond ? KIND_CONDITIONAL : 0);
	}
}

static void on_range(struct tree *tree, struct channel *channel,
		     const ocsd_generic_trace_elem *range)
{
	arrive(tree, channel, range->st_addr);
	struct instruction_set set = {range->isa == ocsd_isa_aarch64 ? ARCH_ARM64 : ARCH_ARM,
				      range->isa == ocsd_isa_thumb2};
	if (set.arch != channel->set.arch || set.thumb != channel->set.thumb)
		tree->settled = NULL;
	channel->set = set;
	if (range->st_addr < range->en_addr)
		set_pending(channel, range->st_addr, range->en_addr, kind_of_range(range));
}

static void on_exception(struct tree *tree, struct channel *channel,
			 const ocsd_generic_trace_elem *exception)
{
	bool follows_on = channel->has_pending && !channel->pending.kind;
	if (follows_on && exception->exception_number == EXCEPTION_CALL) {
		channel->pending.kind = KIND_BRANCH | KIND_CALL | KIND_SYSCALL;
		return;
	}
	if (!follows_on && !exception->excep_ret_addr) {
		end_flow(tree, channel);
		return;
	}
	uint64_t ip = exception->excep_ret_addr ? exception->en_addr : channel->pending.end;
	arrive(tree, channel, ip);
	set_pending(channel, ip, ip, KIND_BRANCH | KIND_CALL | KIND_ASYNC | KIND_INTERRUPT);
}

static void on_context(struct tree *tree, struct channel *channel, const ocsd_pe_context *context)
{
	if (!(channel->tid_is_vmid ? context->vmid_valid : context->ctxt_id_valid))
		return;
	int32_t tid = (int32_t)(channel->tid_is_vmid ? context->vmid : context->context_id);
	if (channel->has_tid && tid == channel->tid)
		return;
	if (channel->has_pending && !channel->pending.kind)
		add_pending(tree, channel, 0, 0);
	else if (channel->has_pending)
		end_flow(tree, channel);
	channel->has_tid = true;
	channel->tid = tid;
	tree->settled = NULL;
}

static void on_break(struct tree *tree, struct channel *channel, enum gap_cause cause)
{
	// After a gap, not even the end of tracing is known.
	if (cause && channel->has_pending)
		channel->pending.kind = 0;
	if (cause && channel->pending.start != channel->pending.end)
		add_pending(tree, channel, 0, 0);
	channel->has_pending &= !cause;
	end_flow(tree, channel);
	if (cause && cause != channel->last_gap) // OpenCSD tells of an overflow twice.
		add_gap(tree, channel, cause, 0);
	channel->last_gap = cause ?: channel->last_gap;
}

ocsd_datapath_resp_t coresight_on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
					  const ocsd_generic_trace_elem *element)
{
	struct tree *tree = (struct tree *)context;
	struct channel *channel = channel_of(tree, id);
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(tree, channel, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		on_exception(tree, channel, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		on_context(tree, channel, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		channel->ticks = element->timestamp;
		tree->settled = NULL;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		arrive(tree, channel, element->st_addr);
		add_gap(tree, channel, GAP_NO_CODE, element->st_addr);
		channel->is_astray = false;
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		on_break(tree, channel,
			 element->trace_on_reason == TRACE_ON_OVERFLOW ? GAP_OVERFLOW : GAP_NONE);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		on_break(tree, channel,
			 element->unsync_eot_info == UNSYNC_OVERFLOW	 ? GAP_OVERFLOW
			 : element->unsync_eot_info == UNSYNC_BAD_PACKET ? GAP_DAMAGED
									 : GAP_NONE);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

uint32_t coresight_read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			     uint8_t id, uint32_t size, uint8_t *bytes)
{
	struct tree *tree = (struct tree *)context;
	settle(tree, channel_of(tree, id));
	return code_finder_read(&tree->walker->code, address, bytes, size);
}

static ocsd_datapath_resp_t order(struct tree *tree, ocsd_datapath_op_t operation)
{
	return tree->library->ocsd_dt_process_data(tree->handle, operation, 0, 0, NULL, NULL);
}

static void restart(struct tree *tree)
{
	order(tree, OCSD_OP_RESET);
	vector_for_each(channel, &tree->channels)
		*channel =
			(struct channel){channel->cpu, channel->tid_is_vmid, .set = {ARCH_ARM64}};
	tree->settled = NULL;
}

static void feed(struct tree *tree, struct span bytes)
{
	size_t step = tree->chunk->stream->is_unformatted ? 1 : FRAME_SIZE;
	while (bytes.size >= step && !tree->walker->has_stopped) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response = tree->library->ocsd_dt_process_data(
			tree->handle, OCSD_OP_DATA, tree->index, bytes.size / step * step,
			bytes.data, &used);
		if (OCSD_DATA_RESP_IS_FATAL(response) || !used) {
			vector_for_each(channel, &tree->channels)
				if (channel->is_in_flow || channel == tree->channels.items)
					on_break(tree, channel, GAP_DAMAGED);
			restart(tree);
			used = ALIGN_UP(MAX(used, 1), step);
		}
		tree->index += used;
		bytes = span_slice(bytes, used, UINT64_MAX);
	}
}

struct pdata_error *coresight_decode(const struct decoder *decoder, const struct chunk *chunk,
				     struct walker *walker)
{
	struct tree *tree = chunk->state;
	tree->decoder = decoder;
	tree->chunk = chunk;
	tree->walker = walker;
	tree->settled = NULL;
	if (!tree->index)
		restart(tree);
	feed(tree, buffer_span(&chunk->bytes));
	if (chunk->end < aux_stream_piece(chunk->stream, chunk->position)->fragment_end)
		return NULL;
	order(tree, OCSD_OP_EOT);
	vector_for_each(channel, &tree->channels)
		end_flow(tree, channel);
	return NULL;
}

#endif
