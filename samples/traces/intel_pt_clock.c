#include "samples/traces/intel_pt_clock.h"

enum {
	TSC_BITS = 56,
	TMA_BITS = 16,
	MTC_BITS = 8,
};

static void reach(struct pt_clock *clock, uint64_t ticks)
{
	clock->now = MAX(clock->now, ticks);
	clock->cycle_origin = ticks;
	clock->cycles = 0;
}

static uint64_t ticks_of_crystal(const struct pt_clock *clock, uint64_t crystal)
{
	return crystal * clock->rates.tsc_ticks / clock->rates.crystal_ticks;
}

void pt_clock_tsc(struct pt_clock *clock, uint64_t tsc, uint64_t reference)
{
	if (reference >= BIT(TSC_BITS - 1)) { // Take the nearest value with these low bits.
		uint64_t ahead = (tsc - reference) & (BIT(TSC_BITS) - 1);
		tsc = reference + ahead - (ahead >= BIT(TSC_BITS - 1) ? BIT(TSC_BITS) : 0);
	}
	clock->last_tsc = tsc;
	clock->is_aligned = false;
	reach(clock, tsc);
}

void pt_clock_tma(struct pt_clock *clock, uint16_t crystal, uint16_t ticks_since)
{
	unsigned shift = clock->rates.mtc_shift;
	if (!clock->last_tsc || !clock->rates.crystal_ticks)
		return;
	clock->is_aligned = true;
	clock->crystal_origin =
		clock->last_tsc - ticks_since - ticks_of_crystal(clock, crystal & (BIT(shift) - 1));
	clock->mtc_periods = 0;
	clock->last_mtc = crystal >> shift;
	clock->known_mtc_bits = MIN(MTC_BITS, TMA_BITS - shift);
}

void pt_clock_mtc(struct pt_clock *clock, uint8_t mtc)
{
	if (!clock->is_aligned)
		return;
	unsigned cycle = 1U << clock->known_mtc_bits;
	clock->mtc_periods += (uint8_t)(mtc - clock->last_mtc) % cycle ?: cycle;
	clock->last_mtc = mtc;
	clock->known_mtc_bits = MTC_BITS;
	reach(clock, clock->crystal_origin +
			     ticks_of_crystal(clock, clock->mtc_periods << clock->rates.mtc_shift));
}

void pt_clock_cbr(struct pt_clock *clock, uint8_t ratio)
{
	if (ratio != clock->core_ratio)
		reach(clock, clock->now);
	clock->core_ratio = ratio;
}

void pt_clock_cyc(struct pt_clock *clock, uint64_t cycles)
{
	if (!clock->now || !clock->core_ratio)
		return;
	clock->cycles += cycles;
	uint64_t ticks = clock->cycles * clock->rates.nominal_ratio / clock->core_ratio;
	clock->now = MAX(clock->now, clock->cycle_origin + ticks);
}
