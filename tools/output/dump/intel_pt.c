// The packets of an Intel Processor Trace, in the words of `perf report -D`.
#include "tools/output/dump/dumper.h"

#if HAVE_IPT

#include <intel-pt.h>
#include <inttypes.h>

#include "format/text/text.h"

DEFINE_GUARD(decoder_guard, struct pt_packet_decoder, pt_pkt_free_decoder)

static const char *const names[] = {
	[ppt_pad] = "PAD",	   [ppt_psb] = "PSB",	[ppt_psbend] = "PSBEND",
	[ppt_fup] = "FUP",	   [ppt_tip] = "TIP",	[ppt_tip_pge] = "TIP.PGE",
	[ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT", [ppt_tnt_64] = "TNT",
	[ppt_mode] = "MODE",	   [ppt_pip] = "PIP",	[ppt_vmcs] = "VMCS",
	[ppt_cbr] = "CBR",	   [ppt_tsc] = "TSC",	[ppt_tma] = "TMA",
	[ppt_mtc] = "MTC",	   [ppt_cyc] = "CYC",	[ppt_stop] = "TraceSTOP",
	[ppt_ovf] = "OVF",	   [ppt_mnt] = "MNT",	[ppt_exstop] = "EXSTOP",
	[ppt_mwait] = "MWAIT",	   [ppt_pwre] = "PWRE", [ppt_pwrx] = "PWRX",
	[ppt_ptw] = "PTWRITE",
};

static void describe_mode(struct buffer *out, const struct pt_packet_mode *mode, struct span bytes)
{
	if (mode->leaf == pt_mol_tsx)
		buffer_printf(out, ".TSX TXAbort:%d InTX:%d", mode->bits.tsx.abrt,
			      mode->bits.tsx.intx);
	else
		buffer_printf(out, ".Exec IF:%d %d", bytes.data[1] >> 2 & 1,
			      mode->bits.exec.csl   ? 64
			      : mode->bits.exec.csd ? 32
						    : 16);
}

static void describe_branches(struct buffer *out, const struct pt_packet_tnt *tnt)
{
	buffer_put_byte(out, ' ');
	for (unsigned i = tnt->bit_size; i--;)
		buffer_put_byte(out, tnt->payload >> i & 1 ? 'T' : 'N');
	buffer_printf(out, " (%u)", tnt->bit_size);
}

static void describe_power(struct buffer *out, const struct pt_packet *packet, struct span bytes)
{
	uint64_t word = 0; // All that follows the opcode.
	for (size_t i = bytes.size; i > 2; i--)
		word = word << 8 | bytes.data[i - 1];
	buffer_printf(out, " 0x%" PRIx64, word);
	if (packet->type == ppt_mwait)
		buffer_printf(out, " Hints 0x%x Extensions 0x%x",
			      packet->payload.mwait.hints & 0xff, packet->payload.mwait.ext & 3);
	else if (packet->type == ppt_pwre)
		buffer_printf(out, " HW:%d CState:%u Sub-CState:%u", packet->payload.pwre.hw,
			      packet->payload.pwre.state, packet->payload.pwre.sub_state);
	else
		buffer_printf(out, " Last CState:%u Deepest CState:%u Wake Reason 0x%x",
			      packet->payload.pwrx.last, packet->payload.pwrx.deepest,
			      (unsigned)(word >> 8 & 0xf));
}

static void describe_number(struct buffer *out, uint64_t number)
{
	buffer_put_byte(out, ' ');
	text_address(out, number);
}

static void describe(struct buffer *out, const struct pt_packet *packet, struct span bytes)
{
	bool named = packet->type < ARRAY_SIZE(names) && names[packet->type];
	buffer_put_string(out, named ? names[packet->type] : "Bad packet!");
	switch (packet->type) {
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		if (packet->payload.ip.ipc == pt_ipc_suppressed)
			buffer_put_string(out, " no ip");
		else
			describe_number(out, packet->payload.ip.ip);
		break;
	case ppt_tnt_8:
	case ppt_tnt_64:
		describe_branches(out, &packet->payload.tnt);
		break;
	case ppt_mode:
		describe_mode(out, &packet->payload.mode, bytes);
		break;
	case ppt_pip:
		describe_number(out, packet->payload.pip.cr3 >> 5);
		buffer_printf(out, " (NR=%d)", packet->payload.pip.nr);
		break;
	case ppt_tma:
		buffer_printf(out, " CTC 0x%x FC 0x%x", packet->payload.tma.ctc,
			      packet->payload.tma.fc);
		break;
	case ppt_vmcs:
		describe_number(out, packet->payload.vmcs.base >> 12);
		break;
	case ppt_cbr:
		describe_number(out, packet->payload.cbr.ratio);
		break;
	case ppt_tsc:
		describe_number(out, packet->payload.tsc.tsc);
		break;
	case ppt_mtc:
		describe_number(out, packet->payload.mtc.ctc);
		break;
	case ppt_cyc:
		describe_number(out, packet->payload.cyc.value);
		break;
	case ppt_mnt:
		describe_number(out, packet->payload.mnt.payload);
		break;
	case ppt_ptw:
		describe_number(out, packet->payload.ptw.payload);
		buffer_printf(out, " IP:%d", packet->payload.ptw.ip);
		break;
	case ppt_exstop:
		buffer_printf(out, " IP:%d", packet->payload.exstop.ip);
		break;
	case ppt_mwait:
	case ppt_pwre:
	case ppt_pwrx:
		describe_power(out, packet, bytes);
		break;
	default:
		break;
	}
}

static struct pt_packet packet_at(struct pt_packet_decoder *decoder, size_t offset)
{
	struct pt_packet packet;
	if (pt_pkt_sync_set(decoder, offset) < 0 ||
	    pt_pkt_next(decoder, &packet, sizeof(packet)) <= 0)
		return (struct pt_packet){.type = ppt_invalid, .size = 1};
	return packet;
}

// Like perf, count padding to the packet before it, up to 8 bytes in all.
static size_t with_padding(struct span trace, size_t offset, size_t size)
{
	while (size < 8 && offset + size < trace.size && !trace.data[offset + size])
		size++;
	return size;
}

void dump_intel_pt(struct dumper *dumper, struct span trace)
{
	struct listing *listing = &dumper->listing;
	struct pt_config config;
	pt_config_init(&config);
	config.begin = (uint8_t *)trace.data;
	config.end = config.begin + trace.size;
	AUTO(decoder_guard) struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	AUTO(buffer_deinit) struct buffer text = {0};

	listing_open_table(listing, "packets");
	for (size_t offset = 0; decoder && offset < trace.size && !dumper->error;) {
		struct pt_packet packet = packet_at(decoder, offset);
		text.size = 0;
		describe(&text, &packet, span_slice(trace, offset, packet.size));
		size_t size =
			packet.type == ppt_invalid ? 1 : with_padding(trace, offset, packet.size);
		listing_open_row(listing, NULL, NULL);
		listing_unsigned(listing, "offset", offset);
		listing_bytes(listing, "bytes", span_slice(trace, offset, size));
		listing_label(listing, "text", buffer_string(&text));
		listing_close_row(listing);
		dumper_check(dumper, buffer_check(&text) ?: dumper_spill(dumper));
		offset += size;
	}
	listing_close_table(listing);
}

#else

void dump_intel_pt(struct dumper *dumper, struct span trace)
{
	struct pdata_error *error = error_new(
		ERROR_UNSUPPORTED, "this pdata was built without libipt, which --aux needs");
	dumper_check(dumper, error_remedy(error, "Install libipt-dev and build it again."));
}

#endif
