#include "tools/archive/outcome.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/coverage.h"
#include "tools/output/warnings.h"

enum {
	LARGE_SIZE = 5000000, // What many bug trackers take.
};

static bool lacks_kernel(const struct coverage *coverage)
{
	vector_for_each(part, &coverage->objects) {
		if (!part->object || !kind_is_in_kernel(part->object->identity.kind))
			continue;
		if (part->counts.annotated < part->counts.samples)
			return true;
	}
	return false;
}

static void put_file(const struct archive_settings *settings,
		     const struct reduction_section *reduction, struct buffer *out)
{
	struct stat status = {0};
	if (strcmp(settings->output, "-") != 0 && !stat(settings->output, &status)) {
		buffer_printf(out, "wrote %s, ", settings->output);
		if (settings->max_size)
			buffer_printf(out, "%jd bytes", (intmax_t)status.st_size);
		else
			text_size(out, status.st_size);
		buffer_put_string(out, settings->redact ? ", redacted\n" : "\n");
	}
	if (reduction->lost) {
		buffer_put_string(out, "To be smaller:\n  ");
		reductions_describe(reduction, "\n  ", out);
		buffer_put_byte(out, '\n');
	} else if (settings->max_size) {
		buffer_put_string(out, "It fits with nothing given up.\n");
	} else if (status.st_size > LARGE_SIZE && !settings->merge) {
		buffer_put_string(
			out,
			"If that is too large, --merge keeps the profile and gives up the times, and --max-size 5M fits a limit.\n");
	}
}

struct pdata_error *outcome_tell(const struct archive_settings *settings,
				 const struct profile *profile, const char *kernel_doubt)
{
	AUTO(coverage_deinit) struct coverage coverage = {0};
	TRY(coverage_measure(&coverage, profile, !settings->no_code));

	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(caveats_add_profile(&caveats, profile));
	struct reduction_section reduction = caveats.reduction;
	caveats.reduction.lost = 0; // It is told below, in full.
	TRY(caveats_warn(&caveats));
	if (kernel_doubt && lacks_kernel(&coverage))
		console_warn("the running kernel was not read for %s: %s",
			     input_path(&settings->input), kernel_doubt);

	AUTO(buffer_deinit) struct buffer text = {0};
	put_file(settings, &reduction, &text);
	coverage_print(&coverage, &text);
	coverage_print_gaps(&coverage, &text);
	TRY(buffer_check(&text));
	console_note("%.*s", (int)text.size - 1, text.data);
	return NULL;
}

struct pdata_error *outcome_too_large(const struct archive_settings *settings, uint64_t least_size)
{
	// Another limit takes a slightly different way down, so leave a little room.
	uint64_t kilobytes = (least_size + least_size / 50) / 1000 + 1;
	return error_remedy(error_new(ERROR_LIMIT,
				      "%s does not fit in %" PRIu64
				      " bytes, so nothing was written; the least is %" PRIu64,
				      input_path(&settings->input), settings->max_size, least_size),
			    "Use --max-size %" PRIu64
			    "K, or keep only a part with --time, --pid or --event.",
			    kilobytes);
}
