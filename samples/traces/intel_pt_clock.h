// The time stamp counter, as the timing packets of an Intel Processor Trace tell it.
//
// TSC gives its value now and then. In between, MTC counts the ticks of a slower crystal, which
// TMA ties to it; and between those, CYC counts cycles of the core, at the rate that CBR gives.
#pragma once

#include "format/base/macros.h"

// What is the same throughout a recording.
struct pt_rates {
	unsigned mtc_shift;		   // An MTC comes every 2^shift ticks of the crystal.
	uint32_t tsc_ticks, crystal_ticks; // In the same time. 0 if unknown.
	uint32_t nominal_ratio;		   // The CBR at which a cycle is a tick.
};

// Set the rates and zero the rest.
struct pt_clock {
	struct pt_rates rates;
	uint64_t now; // 0 until the first TSC. It never goes back.

	uint64_t last_tsc;
	bool is_aligned;	 // A TMA has followed it.
	uint64_t crystal_origin; // The counter at the last MTC before that,
	uint64_t mtc_periods;	 // and how many have been since.
	uint8_t last_mtc, known_mtc_bits;

	uint64_t cycle_origin, cycles;
	uint8_t core_ratio;
};

// `reference` is a reading from about the same time, since the packet lacks the top byte.
void pt_clock_tsc(struct pt_clock *clock, uint64_t tsc, uint64_t reference);
void pt_clock_tma(struct pt_clock *clock, uint16_t crystal, uint16_t ticks_since);
void pt_clock_mtc(struct pt_clock *clock, uint8_t mtc);
void pt_clock_cbr(struct pt_clock *clock, uint8_t ratio);
void pt_clock_cyc(struct pt_clock *clock, uint64_t cycles);
