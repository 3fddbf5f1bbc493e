#include "samples/traces/itrace.h"

#include <ctype.h>
#include <string.h>

#define AS_LETTER(constant, letter) letter,

enum {
	USUAL_PERIOD = 100000, // In nanoseconds.
	USUAL_BRANCH_DEPTH = 64,
	NO_SAMPLES = WANT_CALL_STACKS | WANT_LAST_BRANCHES | WANT_SKIP | WANT_TIMELESS,
};

static bool take_number(const char **text, uint64_t *ret)
{
	if (!isdigit((unsigned char)**text))
		return false;
	char *end;
	*ret = strtoull(*text, &end, 10);
	*text = end;
	return true;
}

static void take_period(const char **text, struct itrace *itrace)
{
	static const struct {
		char suffix[3];
		enum period_unit unit;
		uint64_t scale;
	} units[] = {
		{"i", PERIOD_INSTRUCTIONS, 1},	     {"t", PERIOD_TICKS, 1},
		{"ms", PERIOD_NANOSECONDS, 1000000}, {"us", PERIOD_NANOSECONDS, 1000},
		{"ns", PERIOD_NANOSECONDS, 1},	     {"", PERIOD_NANOSECONDS, 1},
	};
	uint64_t count;
	if (!take_number(text, &count))
		return;
	size_t at = 0;
	while (strncmp(*text, units[at].suffix, strlen(units[at].suffix)) != 0)
		at++;
	*text += strlen(units[at].suffix);
	itrace->unit = count ? units[at].unit : PERIOD_INSTRUCTIONS;
	itrace->period = count ? MIN(count, UINT64_MAX / units[at].scale) * units[at].scale : 1;
}

static struct pdata_error *take_depth(const char **text, uint64_t *ret)
{
	if (take_number(text, ret) && (!*ret || *ret > ITRACE_DEEPEST))
		return error_new(ERROR_USAGE, "a stack's size must be from 1 to %d",
				 ITRACE_DEEPEST);
	return NULL;
}

static struct pdata_error *take_letter(const char **text, struct itrace *itrace)
{
	static const char letters[] = {ITRACE_LETTERS(AS_LETTER) 0};
	const char *found = strchr(letters, **text);
	if (!found)
		return error_remedy(error_new(ERROR_USAGE, "pdata has no letter '%c'", **text),
				    "Choose from %s, which --help explains.", letters);
	++*text;
	uint32_t bit = 1U << (found - letters);
	itrace->wanted |= bit;
	switch (bit) {
	case WANT_INSTRUCTIONS:
		take_period(text, itrace);
		return NULL;
	case WANT_CALL_STACKS:
		return take_depth(text, &itrace->stack_depth);
	case WANT_LAST_BRANCHES:
		return take_depth(text, &itrace->branch_depth);
	case WANT_SKIP:
		return take_number(text, &itrace->skip)
			       ? NULL
			       : error_new(ERROR_USAGE, "s needs a number of samples to skip");
	default:
		return NULL;
	}
}

struct pdata_error *itrace_parse(const char *letters, struct itrace *ret)
{
	*ret = (struct itrace){
		.period = USUAL_PERIOD,
		.unit = PERIOD_NANOSECONDS,
		.stack_depth = ITRACE_DEEPEST,
		.branch_depth = USUAL_BRANCH_DEPTH,
	};
	for (const char *text = letters; *(text += strspn(text, ", "));)
		TRY(error_prefix(take_letter(&text, ret), "--itrace=%s", letters));
	if (*letters && !(ret->wanted & ~NO_SAMPLES))
		return error_remedy(
			error_new(ERROR_USAGE, "--itrace=%s asks for no samples", letters),
			"Add some, as in --itrace=i1000i%s.", letters);
	return NULL;
}
