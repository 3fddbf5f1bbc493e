// Follows the packets of an Intel Processor Trace through the code.
//
// The trace tells only what the code cannot: whether a conditional branch was taken (TNT), where an
// indirect one went (TIP), and where an interrupt came (FUP). So each such packet lets the walk go
// on through direct branches, up to the instruction that it is about.
//
// libipt reads the packets. Its own walkers take one image for the whole trace, and can resume only
// at a sync point; this one looks code up by time, and resumes at the next whole address.
#include "samples/traces/intel_pt.h"

#if HAVE_IPT

#include <intel-pt.h>

DEFINE_GUARD(packets_guard, struct pt_packet_decoder, pt_pkt_free_decoder)

enum {
	RETURNS = 64,	    // How many calls the processor remembers, to compress their returns.
	MAPS_AWAITED = 256, // See await_map().
	INTERRUPT = KIND_BRANCH | KIND_CALL | KIND_ASYNC | KIND_INTERRUPT,
};

enum position {
	POSITION_BROKEN,      // Packets cannot be trusted until the next sync point.
	POSITION_UNKNOWN,     // Tracing is off, or the code that runs is missing.
	POSITION_KNOWN,	      // `ip` is the next instruction.
	POSITION_INTERRUPTED, // Likewise, but the next packet tells where control went instead.
};

struct flow_run {
	const struct intel_pt *pt;
	const struct chunk *chunk;
	struct walker *walker;
	struct pt_packet_decoder *packets;

	enum position position;
	uint64_t ip;
	struct stride *last; // The one that led to the ip, or NULL.
	uint64_t taken;	     // Outcomes of branches that are yet to be reached, in the low bits.
	unsigned taken_count;
	uint64_t returns[RETURNS]; // A ring.
	unsigned return_top, return_count;

	uint64_t last_ip; // Packets give only the bits in which their address differs from it.
	bool has_last_ip;
	bool in_header; // Of a sync point, whose packets tell the state and no events.
	uint64_t header_ip;
	bool fup_is_taken;     // The next FUP only tells where some other packet's event happened.
	bool has_just_resumed; // At the last FUP.
	bool in_guest, in_transaction, is_aborting;
	enum arch arch, next_arch;

	struct pt_clock clock;
	uint64_t settled; // The clock, when the walker was last told of it.
};

static const struct aux_piece *current_piece(const struct flow_run *run)
{
	uint64_t offset = 1;
	pt_pkt_get_offset(run->packets, &offset);
	return aux_stream_piece(run->chunk->stream, run->chunk->position + offset - 1);
}

// Tell the walker of the time and the mode, and perhaps of the thread.
static void settle(struct flow_run *run, bool may_have_switched)
{
	const struct decoder *decoder = &run->pt->decoder;
	struct setting now = run->walker->now;
	run->settled = run->clock.now;
	now.cpu = run->chunk->stream->cpu;
	now.in_transaction = run->in_transaction;
	if (decoder->has_clock && run->clock.now)
		now.time = traces_time(decoder->traces, run->clock.now);
	now.moment = now.time ? MAX(now.time, may_have_switched ? 0 : now.moment)
			      : current_piece(run)->moment;
	if (may_have_switched) {
		struct turn turn = traces_running(decoder->traces, run->chunk->stream,
						  current_piece(run), now.time);
		now.pid = turn.pid;
		now.tid = turn.tid;
	}
	walker_settle(run->walker, now, (struct instruction_set){run->arch});
}

// Call on reaching the instruction that a packet is about. Threads switch only in the kernel.
static inline void keep_time(struct flow_run *run)
{
	if (unlikely(run->clock.now != run->settled))
		settle(run, run->ip >= run->walker->code.locator.lowest_kernel_address);
}

static void lose_track(struct flow_run *run, enum gap_cause cause)
{
	bool is_known = run->position >= POSITION_KNOWN;
	settle(run, !is_known);
	walker_add_gap(run->walker, cause, is_known ? run->ip : 0);
	run->position =
		cause == GAP_MISMATCH || cause == GAP_DAMAGED ? POSITION_BROKEN : POSITION_UNKNOWN;
	run->taken_count = run->return_count = 0;
	run->has_last_ip = false;
}

static void jump(struct flow_run *run, uint64_t ip, struct stride *stride)
{
	run->ip = ip;
	run->last = stride;
}

// A coarse clock may stand at a time before the code that runs was mapped. It cannot have run
// sooner than that, so go on to the first moment at which something was there.
static bool await_map(struct flow_run *run)
{
	struct setting now = run->walker->now;
	struct locator ahead = run->walker->code.locator;
	uint64_t latest = current_piece(run)->moment;
	for (int i = 0; i < MAPS_AWAITED && ahead.view.lasts.until <= latest; i++) {
		now.moment = ahead.view.lasts.until;
		view_init(&ahead.view, ahead.machine, now.pid, now.tid, now.moment);
		if (locator_find_at(&ahead, run->ip, now.moment).object) {
			walker_settle(run->walker, now, (struct instruction_set){run->arch});
			return true;
		}
	}
	return false;
}

static struct block *find_block(struct flow_run *run)
{
	struct code_finder *code = &run->walker->code;
	enum gap_cause why = GAP_GUEST;
	struct block *block = run->in_guest ? NULL : code_finder_block(code, run->ip, &why);
	if (!block && why == GAP_UNMAPPED && run->pt->is_coarse && await_map(run))
		block = code_finder_block(code, run->ip, &why);
	if (!block)
		lose_track(run, why);
	else if (run->last && block->space)
		run->last->next = block;
	return block;
}

// The block at the ip, or NULL after a gap.
static inline struct block *current_block(struct flow_run *run)
{
	struct block *block = run->last ? run->last->next : NULL;
	return likely(block && block->space == run->walker->code.space) ? block : find_block(run);
}

static inline void take(struct flow_run *run, struct stride *stride)
{
	walker_add(run->walker, stride);
	jump(run, stride->to, stride);
}

static inline void note_call(struct flow_run *run, const struct block *block)
{
	if (!block->is_near_call)
		return;
	run->returns[++run->return_top % RETURNS] = block->ways[0].to;
	run->return_count += run->return_count < RETURNS;
}

// The address after the last call, or 0.
static inline uint64_t pop_call(struct flow_run *run)
{
	if (!run->return_count)
		return 0;
	run->return_count--;
	return run->returns[run->return_top-- % RETURNS];
}

// Finds a circle of direct branches by comparing each address with one from twice as far back.
struct circle_check {
	uint64_t steps, earlier;
};

// Go past the end of a block that needs nothing from the trace. False after a gap.
static inline bool pass(struct flow_run *run, struct block *block, struct circle_check *check)
{
	if (unlikely(check->steps && run->ip == check->earlier)) {
		lose_track(run, GAP_MISMATCH);
		return false;
	}
	check->steps++;
	if (!(check->steps & (check->steps - 1)))
		check->earlier = run->ip;
	note_call(run, block);
	take(run, &block->ways[block->exit == EXIT_DIRECT]);
	return true;
}

// The next block that the trace must lead out of, or NULL after a gap.
static inline struct block *walk_to_choice(struct flow_run *run)
{
	for (struct circle_check check = {0};;) {
		struct block *block = current_block(run);
		if (!block || block->exit > EXIT_DIRECT)
			return block;
		if (!pass(run, block, &check))
			return NULL;
	}
}

// False after a gap.
static bool walk_to_address(struct flow_run *run, uint64_t ip)
{
	for (struct circle_check check = {0}; run->ip != ip;) {
		struct block *block = current_block(run);
		if (!block)
			return false;
		bool is_inside = ip - block->start < block->offsets[block->count];
		if (is_inside && walker_add_until(run->walker, block, ip, 0, ip)) {
			jump(run, ip, NULL);
		} else if (block->exit > EXIT_DIRECT) {
			lose_track(run, GAP_MISMATCH);
			return false;
		} else if (!pass(run, block, &check)) {
			return false;
		}
	}
	return true;
}

static inline void leave_for(struct flow_run *run, struct block *block, uint64_t to)
{
	if (likely(block->last_way_out->to == to)) {
		take(run, block->last_way_out);
		return;
	}
	struct stride like = block->ways[1];
	like.to = to;
	struct stride *stride = walker_add_like(run->walker, &like);
	block->last_way_out = stride ?: block->last_way_out;
	jump(run, to, stride);
}

// Outcomes are left over if an indirect branch comes first, whose packet the processor has put off.
static void use_outcomes(struct flow_run *run)
{
	while (run->taken_count) {
		struct block *block = walk_to_choice(run);
		if (!block || block->exit == EXIT_INDIRECT)
			return;
		bool is_taken = run->taken >> --run->taken_count & 1;
		keep_time(run);
		if (block->exit == EXIT_CONDITIONAL) {
			take(run, &block->ways[is_taken]);
			continue;
		}
		uint64_t to = pop_call(run);
		if (is_taken && to)
			leave_for(run, block, to);
		else
			lose_track(run, GAP_MISMATCH);
	}
}

// Whether a packet about the flow can be followed. Only TIP may come with outcomes left over.
static bool can_follow(struct flow_run *run, bool is_expected)
{
	if (run->position >= POSITION_KNOWN && !is_expected)
		lose_track(run, GAP_MISMATCH);
	return run->position >= POSITION_KNOWN;
}

static bool is_walking(const struct flow_run *run)
{
	return run->position == POSITION_KNOWN && !run->taken_count;
}

static void on_outcomes(struct flow_run *run, const struct pt_packet_tnt *packet)
{
	if (!can_follow(run, is_walking(run)))
		return;
	run->taken = packet->payload;
	run->taken_count = packet->bit_size;
	use_outcomes(run);
}

// 0 if the packet has none, or too little of one.
static uint64_t read_address(struct flow_run *run, const struct pt_packet_ip *packet)
{
	static const uint8_t bits[] = {
		[pt_ipc_update_16] = 16, [pt_ipc_update_32] = 32, [pt_ipc_update_48] = 48};
	if (packet->ipc == pt_ipc_sext_48 || packet->ipc == pt_ipc_full) {
		run->last_ip = packet->ipc == pt_ipc_full ? packet->ip
							  : (uint64_t)sign_extend(packet->ip, 48);
		run->has_last_ip = true;
	} else if (packet->ipc == pt_ipc_suppressed || !run->has_last_ip) {
		return 0;
	} else {
		run->last_ip = (run->last_ip & ~(BIT(bits[packet->ipc]) - 1)) | packet->ip;
	}
	return run->last_ip;
}

static void resume(struct flow_run *run, uint64_t ip)
{
	run->position = POSITION_KNOWN;
	run->arch = run->next_arch;
	jump(run, ip, NULL);
	settle(run, true);
}

static void begin(struct flow_run *run, uint64_t ip)
{
	if (!ip)
		return;
	resume(run, ip);
	walker_add_like(run->walker,
			&(struct stride){.kind = KIND_BRANCH | KIND_TRACE_BEGIN, .to = ip});
}

static void interrupt(struct flow_run *run, uint64_t to, uint16_t also)
{
	uint16_t kind = run->is_aborting ? KIND_BRANCH | KIND_ABORT
			: to		 ? INTERRUPT
					 : KIND_BRANCH | KIND_ASYNC;
	run->is_aborting = false;
	// As in perf, an interrupt is no reason to take up the trail in code that is missing.
	if (run->has_just_resumed && !find_block(run))
		return;
	keep_time(run);
	walker_add_like(run->walker,
			&(struct stride){.kind = kind | also, .from = run->ip, .to = to});
	jump(run, to, NULL);
	run->position = POSITION_KNOWN;
}

static void on_target(struct flow_run *run, uint64_t to)
{
	if (run->position == POSITION_UNKNOWN) {
		run->fup_is_taken = run->is_aborting = false;
		begin(run, to);
		return;
	}
	if (!can_follow(run, to))
		return;
	if (run->position == POSITION_INTERRUPTED) {
		interrupt(run, to, 0);
	} else {
		struct block *block = walk_to_choice(run);
		if (!block || !can_follow(run, block->exit != EXIT_CONDITIONAL))
			return;
		keep_time(run);
		note_call(run, block);
		if (block->exit == EXIT_RETURN)
			pop_call(run);
		leave_for(run, block, to);
	}
	if (unlikely(run->arch != run->next_arch || run->in_guest) &&
	    run->position == POSITION_KNOWN)
		resume(run, to);
	use_outcomes(run);
}

// Some processors leave the address out when a direct branch leaves the filtered code.
static bool is_filtered_out(const struct flow_run *run, uint64_t ip)
{
	struct frame frame =
		locator_find_at(&run->walker->code.locator, ip, run->walker->now.moment);
	vector_for_each(filter, &run->pt->filters) {
		bool is_its_file =
			frame.object && span_equal(frame.object->identity.path, filter->path);
		if (filter->path.size ? is_its_file && frame.offset - filter->offset < filter->size
				      : ip - filter->offset < filter->size)
			return false;
	}
	return run->pt->filters.count;
}

// Whether tracing ended by this way out of a block, given the address that the trace tells, if any.
static bool ends_by(const struct flow_run *run, const struct stride *way, uint64_t to)
{
	return to ? way->to == to : is_filtered_out(run, way->to);
}

static void walk_to_end(struct flow_run *run, uint64_t to)
{
	struct block *block;
	for (struct circle_check check = {0};;) {
		block = current_block(run);
		if (!block)
			return;
		if (block->exit > EXIT_DIRECT || ends_by(run, &block->ways[block->exit], to))
			break;
		if (!pass(run, block, &check))
			return;
	}
	struct stride last = block->ways[1];
	if (block->exit == EXIT_CONDITIONAL && !ends_by(run, &last, to))
		last.kind = 0;
	last.kind |= KIND_BRANCH | KIND_TRACE_END;
	last.to = to ?: block->exit == EXIT_DIRECT ? last.to : 0;
	keep_time(run);
	note_call(run, block);
	if (block->exit == EXIT_RETURN)
		pop_call(run);
	walker_add_like(run->walker, &last);
}

static void on_end(struct flow_run *run, uint64_t to)
{
	if (!can_follow(run, !run->taken_count))
		return;
	if (run->position == POSITION_INTERRUPTED)
		interrupt(run, to, KIND_TRACE_END);
	else
		walk_to_end(run, to);
	run->position = MIN(run->position, POSITION_UNKNOWN);
}

static void on_source(struct flow_run *run, uint64_t ip)
{
	bool is_interrupt = !run->fup_is_taken;
	run->fup_is_taken = false;
	if (run->in_header) {
		run->header_ip = ip;
		return;
	}
	run->has_just_resumed = run->position == POSITION_UNKNOWN;
	if (run->has_just_resumed)
		begin(run, ip);
	if (!can_follow(run, ip && is_walking(run)) || !walk_to_address(run, ip))
		return;
	if (is_interrupt)
		run->position = POSITION_INTERRUPTED;
	else if (run->in_transaction != run->walker->now.in_transaction)
		settle(run, false);
}

static void on_mode(struct flow_run *run, const struct pt_packet_mode *mode)
{
	if (mode->leaf == pt_mol_exec) {
		run->next_arch = mode->bits.exec.csl ? ARCH_X86_64 : ARCH_I386;
		return;
	}
	run->in_transaction = mode->bits.tsx.intx;
	run->is_aborting = mode->bits.tsx.abrt && !run->in_header;
	run->fup_is_taken = !run->is_aborting && !run->in_header;
}

// Walk up to a sync point as the processor did, and start afresh from it as a new chunk would.
static void on_header_end(struct flow_run *run, bool ends_chunk)
{
	uint64_t ip = run->header_ip;
	if (ip && can_follow(run, is_walking(run)))
		walk_to_address(run, ip);
	run->position = POSITION_UNKNOWN;
	run->in_header = run->fup_is_taken = false;
	run->taken_count = run->return_count = 0;
	run->last_ip = ip;
	run->has_last_ip = true;
	if (ip && !ends_chunk)
		resume(run, ip);
}

static void on_timing(struct flow_run *run, const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_tsc:
		pt_clock_tsc(&run->clock, packet->payload.tsc.tsc, current_piece(run)->reference);
		break;
	case ppt_tma:
		pt_clock_tma(&run->clock, packet->payload.tma.ctc, packet->payload.tma.fc);
		break;
	case ppt_mtc:
		pt_clock_mtc(&run->clock, packet->payload.mtc.ctc);
		break;
	case ppt_cbr:
		pt_clock_cbr(&run->clock, packet->payload.cbr.ratio);
		break;
	case ppt_cyc:
		pt_clock_cyc(&run->clock, packet->payload.cyc.value);
		break;
	default:
		break;
	}
}

static inline void on_packet(struct flow_run *run, const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		on_outcomes(run, &packet->payload.tnt);
		break;
	case ppt_tip:
		on_target(run, read_address(run, &packet->payload.ip));
		break;
	case ppt_tip_pge:
		run->taken_count = run->fup_is_taken = 0;
		begin(run, read_address(run, &packet->payload.ip));
		break;
	case ppt_tip_pgd:
		on_end(run, read_address(run, &packet->payload.ip));
		break;
	case ppt_fup:
		on_source(run, read_address(run, &packet->payload.ip));
		break;
	case ppt_mode:
		on_mode(run, &packet->payload.mode);
		break;
	case ppt_pip:
		run->in_guest = packet->payload.pip.nr;
		break;
	case ppt_ptw:
		run->fup_is_taken = packet->payload.ptw.ip;
		break;
	case ppt_exstop:
		run->fup_is_taken = packet->payload.exstop.ip;
		break;
	case ppt_ovf:
		lose_track(run, GAP_OVERFLOW);
		run->in_header = run->clock.is_aligned = false;
		run->fup_is_taken = true;
		break;
	default:
		on_timing(run, packet);
	}
}

// Follow packets from a sync point until the trail breaks or the chunk ends; tell where that was.
static size_t follow(struct flow_run *run, size_t offset)
{
	size_t end = run->chunk->end - run->chunk->position, header = offset;
	pt_pkt_sync_set(run->packets, offset);
	run->position = POSITION_UNKNOWN;
	while (run->position != POSITION_BROKEN && !run->walker->has_stopped) {
		struct pt_packet packet;
		int size = pt_pkt_next(run->packets, &packet, sizeof(packet));
		if (unlikely(size <= 0)) {
			if (size == -pte_eos || header >= end)
				return SIZE_MAX;
			lose_track(run, GAP_DAMAGED);
			return offset + 1;
		}
		if (unlikely(packet.type == ppt_psb)) {
			header = offset;
			run->in_header = run->has_last_ip = true;
			run->header_ip = run->last_ip = 0;
		} else if (unlikely(packet.type == ppt_psbend)) {
			on_header_end(run, header >= end);
		} else if (unlikely(offset >= end && header < end)) {
			// The chunk was cut for its length, or this packet ran into the sync point.
			bool is_sync =
				pt_find_sync_point(buffer_span(&run->chunk->bytes), end) == end;
			lose_track(run, is_sync ? GAP_DAMAGED : GAP_TOO_LONG);
			return SIZE_MAX;
		} else if (header < end || packet.type != ppt_ovf) {
			on_packet(run, &packet);
		}
		if (unlikely(header >= end) && (!run->in_header || packet.type == ppt_ovf))
			return SIZE_MAX;
		offset += size;
	}
	return run->walker->has_stopped ? SIZE_MAX : offset;
}

struct pdata_error *pt_decode(const struct decoder *decoder, const struct chunk *chunk,
			      struct walker *walker)
{
	const struct intel_pt *pt = CONTAINER_OF(decoder, struct intel_pt, decoder);
	struct pt_config config;
	pt_config_init(&config);
	config.begin = chunk->bytes.data;
	config.end = config.begin + chunk->bytes.size;
	AUTO(packets_guard) struct pt_packet_decoder *packets = pt_pkt_alloc_decoder(&config);
	if (!packets)
		return error_no_memory();
	struct flow_run run = {
		.pt = pt,
		.chunk = chunk,
		.walker = walker,
		.packets = packets,
		.arch = ARCH_X86_64,
		.next_arch = ARCH_X86_64,
		.clock = {pt->rates},
	};
	size_t offset = 0;
	while ((offset = pt_find_sync_point(buffer_span(&chunk->bytes), offset)) <
	       chunk->end - chunk->position)
		offset = follow(&run, offset);
	return NULL;
}

#endif
