#include "samples/query/reductions.h"

#include <inttypes.h>
#include <math.h>

#include "format/recording.h"
#include "format/text/text.h"

void reductions_add(struct reduction_section *sum, const struct recording *recording)
{
	struct reduction_section more = reduction_of(recording);
	if (more.lost & REDUCED_TIME) {
		bool has_none =
			!more.time_quantum || (sum->lost & REDUCED_TIME && !sum->time_quantum);
		sum->time_quantum = has_none ? 0 : MAX(sum->time_quantum, more.time_quantum);
	}
	sum->lost |= more.lost;
	sum->recorded_samples = add_saturating(sum->recorded_samples, more.recorded_samples);
	sum->stored_samples = add_saturating(sum->stored_samples, more.stored_samples);
	sum->functions += more.functions;
	sum->functions_with_code += more.functions_with_code;
	sum->self_error = MAX(sum->self_error, more.self_error);
	sum->children_error = MAX(sum->children_error, more.children_error);
}

static double points(uint32_t error)
{
	return error * 100.0 / REDUCTION_ERROR_UNIT;
}

static void describe_one(const struct reduction_section *sum, uint64_t bit, struct buffer *out)
{
	switch (bit) {
	case REDUCED_STACKS:
		buffer_put_string(out, "call chains replace the saved stacks");
		break;
	case REDUCED_TIME:
		buffer_put_string(out, "alike samples are merged, so their times are ");
		if (sum->time_quantum)
			buffer_printf(out, "right only to %g s",
				      (double)sum->time_quantum / NSEC_PER_SEC);
		else
			buffer_put_string(out, "lost");
		break;
	case REDUCED_CODE:
		buffer_printf(out,
			      "only the hottest %" PRIu32 " of %" PRIu32
			      " sampled functions have their code and lines",
			      sum->functions_with_code, sum->functions);
		break;
	case REDUCED_SAMPLES: // Rounded up, since they are bounds.
		buffer_printf(
			out,
			"samples are thinned, so a function's share is off by up to %.3f points, or %.3f with its callees",
			ceil(points(sum->self_error) * 1000) / 1000,
			ceil(points(sum->children_error) * 1000) / 1000);
		break;
	case REDUCED_TOPOLOGY:
		buffer_put_string(out, "the machine's topology is left out");
		break;
	default:
		buffer_put_string(out, "something was given up that only a newer pdata knows");
	}
}

void reductions_describe(const struct reduction_section *sum, const char *gap, struct buffer *out)
{
	const char *before = "";
	if (sum->stored_samples < sum->recorded_samples) {
		buffer_printf(out, "%" PRIu64 " sample%s stand%s for %" PRIu64, sum->stored_samples,
			      plural(sum->stored_samples), sum->stored_samples == 1 ? "s" : "",
			      sum->recorded_samples);
		before = gap;
	}
	for (uint64_t bit = 1; bit <= REDUCED_TOPOLOGY << 1; bit <<= 1) {
		if (bit > REDUCED_TOPOLOGY ? sum->lost < bit : !(sum->lost & bit))
			continue;
		buffer_put_string(out, before);
		describe_one(sum, bit, out);
		before = gap;
	}
}

void reductions_json(const struct reduction_section *sum, struct json *json)
{
	if (!sum->lost)
		return;
	json_open_object(json, "reduced");
	json_bool(json, "unwound", sum->lost & REDUCED_STACKS);
	json_bool(json, "merged", sum->lost & REDUCED_TIME);
	json_bool(json, "thinned", sum->lost & REDUCED_SAMPLES);
	if (sum->time_quantum)
		json_id(json, "time_quantum", sum->time_quantum);
	if (sum->recorded_samples) {
		json_unsigned(json, "recorded_samples", sum->recorded_samples);
		json_unsigned(json, "stored_samples", sum->stored_samples);
	}
	if (sum->lost & REDUCED_CODE) {
		json_unsigned(json, "functions", sum->functions);
		json_unsigned(json, "functions_with_code", sum->functions_with_code);
	}
	json_real(json, "self_error", points(sum->self_error));
	json_real(json, "children_error", points(sum->children_error));
	json_close_object(json);
}
