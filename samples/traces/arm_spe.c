// Arm's Statistical Profiling Extension. Its trace is a row of records, each made of packets that
// tell of one sampled operation.
#include "format/base/cursor.h"
#include "samples/memory/data_source.h"
#include "samples/traces/decoder.h"

#define CHUNK_SIZE KIB(128)

// In a struct data_source.
enum {
	SNOOP_NONE = 1 << 1,
	TLB_WALKER = 1 << 5,
	NUMBER_RAM = 13,
	NUMBER_NOT_TOLD = 15,
};

enum packet_type {
	PACKET_DAMAGED,
	PACKET_CUT_SHORT,
	PACKET_PADDING,
	PACKET_END,
	PACKET_TIMESTAMP, // Also ends a record.
	PACKET_EVENTS,
	PACKET_SOURCE,
	PACKET_CONTEXT,
	PACKET_OPERATION,
	PACKET_ADDRESS,
	PACKET_COUNTER,
};

// The indices of packets.
enum {
	ADDRESS_INSTRUCTION,
	ADDRESS_TARGET,
	ADDRESS_DATA,
	ADDRESS_PHYSICAL,
	COUNTER_TOTAL_LATENCY = 0,
	CLASS_MEMORY = 1,
	CLASS_BRANCH = 2,
};

struct packet {
	enum packet_type type;
	unsigned index;
	uint64_t payload;
};

struct arm_spe {
	struct decoder decoder;
	bool has_known_sources; // The meaning of a source packet depends on the core.
};

// A record as its packets come.
struct spe_record {
	struct operation operation;
	unsigned access; // OPERATION_LOAD, OPERATION_STORE or 0.
	uint64_t source, ticks;
	bool has_context, is_damaged;
	int32_t tid;
};

static struct packet read_packet(struct cursor *c)
{
	static const struct {
		uint8_t mask, value, index_mask;
		enum packet_type type;
	} headers[] = {
		{0xf8, 0xb0, 7, PACKET_ADDRESS},   {0xf8, 0x98, 7, PACKET_COUNTER},
		{0xcf, 0x42, 0, PACKET_EVENTS},	   {0xcf, 0x43, 0, PACKET_SOURCE},
		{0xfc, 0x48, 3, PACKET_OPERATION}, {0xfc, 0x64, 3, PACKET_CONTEXT},
		{0xff, 0x71, 0, PACKET_TIMESTAMP},
	};
	uint8_t header = cursor_u8(c);
	unsigned high_index = 0;
	if ((header & 0xfc) == 0x20) { // An extended header.
		high_index = (header & 3) << 3;
		header = cursor_u8(c);
	}
	struct packet packet = {header == 0   ? PACKET_PADDING
				: header == 1 ? PACKET_END
					      : PACKET_DAMAGED};
	for (size_t i = 0; !packet.type && i < ARRAY_SIZE(headers); i++)
		if ((header & headers[i].mask) == headers[i].value)
			packet = (struct packet){headers[i].type,
						 high_index | (header & headers[i].index_mask),
						 cursor_uint(c, 1 << (header >> 4 & 3))};
	return c->overrun ? (struct packet){PACKET_CUT_SHORT} : packet;
}

static bool ends_record(const struct packet *packet)
{
	return packet->type == PACKET_END || packet->type == PACKET_TIMESTAMP;
}

static struct pdata_error *cut(struct decoder *decoder, struct chunk *chunk)
{
	uint64_t stretch_end = aux_stream_piece(chunk->stream, chunk->position)->stretch_end;
	chunk->end = MIN(stretch_end, chunk->position + CHUNK_SIZE);
	TRY(aux_stream_read(chunk->stream, chunk->position, chunk->end, &chunk->bytes));
	if (chunk->end == stretch_end)
		return NULL;
	size_t whole = 0;
	for (struct cursor c = cursor_over(buffer_span(&chunk->bytes), ORDER_LITTLE); !c.overrun;) {
		struct packet packet = read_packet(&c);
		if (ends_record(&packet))
			whole = cursor_offset(&c);
	}
	chunk->bytes.size = whole ?: chunk->bytes.size;
	chunk->end = chunk->position + chunk->bytes.size;
	return NULL;
}

// The top byte holds a tag or the privilege, and is all ones in the kernel's addresses.
static uint64_t whole_address(uint64_t payload)
{
	return sign_extend(payload, 56);
}

static void take_address(struct operation *operation, const struct packet *packet)
{
	if (packet->index == ADDRESS_INSTRUCTION)
		operation->ip = whole_address(packet->payload);
	else if (packet->index == ADDRESS_TARGET)
		operation->target = whole_address(packet->payload);
	else if (packet->index == ADDRESS_DATA)
		operation->address = whole_address(packet->payload);
	else if (packet->index == ADDRESS_PHYSICAL)
		operation->physical_address = packet->payload & (BIT(56) - 1);
}

static void take_packet(struct spe_record *record, const struct packet *packet)
{
	struct operation *operation = &record->operation;
	switch (packet->type) {
	case PACKET_ADDRESS:
		take_address(operation, packet);
		break;
	case PACKET_COUNTER:
		if (packet->index == COUNTER_TOTAL_LATENCY)
			operation->latency = packet->payload;
		break;
	case PACKET_OPERATION:
		if (packet->index == CLASS_MEMORY)
			record->access = packet->payload & 1 ? OPERATION_STORE : OPERATION_LOAD;
		else if (packet->index == CLASS_BRANCH)
			operation->kind =
				KIND_BRANCH | (packet->payload & 1 ? KIND_CONDITIONAL : 0);
		break;
	case PACKET_EVENTS:
		operation->events = packet->payload;
		break;
	case PACKET_SOURCE:
		record->source = packet->payload;
		break;
	case PACKET_CONTEXT:
		record->has_context = true;
		record->tid = (int32_t)packet->payload;
		break;
	case PACKET_TIMESTAMP:
		record->ticks = packet->payload;
		break;
	default:
		break;
	}
}

// From the source packet, as Arm's own cores number the sources. It says nothing of stores.
static struct data_source level_from_source(const struct spe_record *record)
{
	static const struct data_source levels[16] = {
		[0x0] = {.levels = LEVEL_L1 | OUTCOME_HIT, SNOOP_NONE, .level_number = 1},
		[0x8] = {.levels = LEVEL_L2 | OUTCOME_HIT, SNOOP_NONE, .level_number = 2},
		// Another core, this cluster, the system's cache, and another cluster.
		[0x9] = {.levels = LEVEL_L2 | OUTCOME_HIT, SNOOP_PEER, .level_number = 2},
		[0xa] = {.levels = LEVEL_L3 | OUTCOME_HIT, SNOOP_PEER, .level_number = 3},
		[0xb] = {.levels = LEVEL_L3 | OUTCOME_HIT, SNOOP_HIT, .level_number = 3},
		[0xc] = {.levels = LEVEL_L3 | OUTCOME_HIT, SNOOP_PEER, .level_number = 3},
		[0xd] = {.levels = NOT_TOLD,
			 SNOOP_PEER,
			 .level_number = NUMBER_NOT_TOLD,
			 .is_remote = true},
		[0xe] = {.levels = LEVEL_LOCAL_RAM | OUTCOME_HIT,
			 SNOOP_NONE,
			 .level_number = NUMBER_RAM},
	};
	if (record->access == OPERATION_STORE)
		return (struct data_source){
			.levels = NOT_TOLD, NOT_TOLD, .level_number = NUMBER_NOT_TOLD};
	return record->source < ARRAY_SIZE(levels) ? levels[record->source]
						   : (struct data_source){0};
}

static unsigned outcome(uint32_t events, uint32_t access, uint32_t miss, unsigned where)
{
	return events & miss ? where | OUTCOME_MISS : events & access ? where | OUTCOME_HIT : 0;
}

static struct data_source level_from_events(uint32_t events)
{
	unsigned levels =
		outcome(events, OPERATION_LLC_ACCESS, OPERATION_LLC_MISS, LEVEL_L3)
			?: outcome(events, OPERATION_L1D_ACCESS, OPERATION_L1D_MISS, LEVEL_L1);
	return (struct data_source){.levels = levels, .is_remote = events & OPERATION_REMOTE};
}

static uint64_t data_source(const struct arm_spe *spe, const struct spe_record *record)
{
	uint32_t events = record->operation.events;
	struct data_source source =
		spe->has_known_sources ? level_from_source(record) : level_from_events(events);
	source.operation = record->access;
	source.tlb = outcome(events, OPERATION_TLB_ACCESS, OPERATION_TLB_MISS, TLB_WALKER);
	return record->access ? data_source_encode(&source) : 0;
}

static void settle(const struct decoder *decoder, const struct chunk *chunk, size_t offset,
		   const struct spe_record *record, struct walker *walker)
{
	const struct traces *traces = decoder->traces;
	const struct aux_piece *piece =
		aux_stream_piece(chunk->stream, chunk->position + offset - 1);
	uint64_t time =
		decoder->has_clock && record->ticks ? traces_time(traces, record->ticks) : 0;
	uint64_t moment = time ?: piece->moment;
	struct turn turn = record->has_context ? traces_thread(traces, record->tid, moment)
					       : traces_running(traces, chunk->stream, piece, time);
	walker_settle(walker,
		      (struct setting){time, moment, turn.pid, turn.tid, chunk->stream->cpu},
		      (struct instruction_set){ARCH_ARM64});
}

static struct pdata_error *decode(const struct decoder *decoder, const struct chunk *chunk,
				  struct walker *walker)
{
	const struct arm_spe *spe = CONTAINER_OF(decoder, struct arm_spe, decoder);
	struct spe_record record = {0};
	struct cursor c = cursor_over(buffer_span(&chunk->bytes), ORDER_LITTLE);
	while (cursor_left(&c) && !c.overrun) {
		struct packet packet = read_packet(&c);
		take_packet(&record, &packet);
		record.is_damaged |= packet.type == PACKET_DAMAGED;
		if (!ends_record(&packet))
			continue;
		if (record.is_damaged) { // Not even its time can be trusted.
			if (!walker->path->marks.count)
				settle(decoder, chunk, 1, &(struct spe_record){0}, walker);
			walker_add_gap(walker, GAP_DAMAGED, 0);
		} else if (record.operation.ip) {
			settle(decoder, chunk, cursor_offset(&c), &record, walker);
			record.operation.data_source = data_source(spe, &record);
			walker_add_operation(walker, &record.operation);
		}
		record = (struct spe_record){0};
	}
	if (record.is_damaged)
		walker_add_gap(walker, GAP_DAMAGED, 0);
	return NULL;
}

// The CPUID feature holds the core's MIDR register.
static bool is_arms_own_core(const struct recording *recording)
{
	// Neoverse N1, V1, N2, V2 and V3, and Cortex X1C, X3, A720, X925 and A725.
	static const uint16_t parts[] = {0xd0c, 0xd40, 0xd49, 0xd4f, 0xd84,
					 0xd4c, 0xd4e, 0xd81, 0xd85, 0xd87};
	char text[32] = "";
	struct span id = span_slice(feature_text(recording, FEATURE_CPUID), 0, sizeof(text) - 1);
	if (id.size)
		memcpy(text, id.data, id.size);
	uint64_t midr = strtoull(text, NULL, 16);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if ((midr >> 24 & 0xff) == 'A' && (midr >> 4 & 0xfff) == parts[i])
			return true;
	return false;
}

static void destroy(struct decoder *decoder)
{
	free(CONTAINER_OF(decoder, struct arm_spe, decoder));
}

struct pdata_error *arm_spe_create(struct traces *traces, struct decoder **ret)
{
	struct arm_spe *spe = calloc(1, sizeof(*spe));
	if (!spe)
		return error_no_memory();
	spe->decoder = (struct decoder){
		.traces = traces,
		.has_clock = traces->clock.time_mult,
		.has_operations = true,
		.cut = cut,
		.decode = decode,
		.destroy = destroy,
	};
	spe->has_known_sources = is_arms_own_core(replay_recording(traces->replay));
	*ret = &spe->decoder;
	return NULL;
}
