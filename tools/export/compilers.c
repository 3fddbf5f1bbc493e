#include "tools/export/compilers.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"

static struct pdata_error *tell_of_doubts(const struct binary_profile *profile)
{
	const char *name = profile->object->name;
	AUTO(buffer_deinit) struct buffer ranges = {0};
	range_census_describe(&profile->census, &ranges);
	if (ranges.size)
		console_warn("%s", buffer_string(&ranges));
	if (profile->strays)
		console_warn("left out %" PRIu64 " address%s that the file of %s does not hold",
			     profile->strays, profile->strays == 1 ? "" : "es", name);
	if (profile->other_builds)
		console_warn("left out %" PRIu64 " branch%s in other builds of %s\n"
			     "  Choose a build with --binary FILE.",
			     profile->other_builds, profile->other_builds == 1 ? "" : "es", name);
	if (profile->is_unchecked)
		console_warn("%s was not found, so its ranges were not checked against its code\n"
			     "  Name it with --binary FILE.",
			     profile->object->path);
	return buffer_check(&ranges);
}

static struct pdata_error *add_caveats(struct caveats *caveats, struct replay *replay)
{
	return caveats_add_replay(caveats, replay, replay_sample_count(replay));
}

struct pdata_error *compiler_export_run(const struct compiler_export *export,
					const struct input_settings *settings,
					struct invocation *invocation, struct outlet *outlet)
{
	bool needs_binary = export->write != autofdo_write;
	if (needs_binary && settings->objects.file_only && !export->binary)
		return error_remedy(error_new(ERROR_USAGE, "this format needs the binary itself"),
				    "Leave out --file-only, or add --binary FILE.");
	struct input_settings each = *settings;
	each.selection.dsos = NULL; // A branch into the binary may be in a sample outside it.
	each.stages.itrace.needs_branches = true;
	each.stages.itrace.blocks = export->write == autofdo_write;
	each.objects.ignore_embedded = needs_binary || export->binary;
	AUTO(input_deinit) struct input kept = {0}; // The one that the profile borrows from.
	AUTO(binary_profile_deinit)
	struct binary_profile profile = {export->dsos, export->binary,
					 .wants_samples = !needs_binary};
	AUTO(caveats_deinit) struct caveats caveats = {0};
	for (size_t i = 0; i < export->path_count; i++) {
		AUTO(input_deinit) struct input input = {0};
		each.path = export->paths[i];
		TRY(input_open_replay(&input, &each));
		TRY(binary_profile_add(&profile, input.replay));
		TRY(input_finish(&input, invocation));
		if (profile.replay == input.replay) {
			kept = input;
			input = (struct input){0};
		} else {
			TRY(add_caveats(&caveats, input.replay));
		}
	}
	TRY(binary_profile_finish(&profile));
	TRY(export->write(&profile, outlet));
	TRY(objects_check(replay_objects(profile.replay)));
	TRY(outlet_commit(outlet));
	if (!export->dsos && !export->binary)
		console_note("this is the profile of %s, which has %" PRIu64 " of the %" PRIu64
			     " branches; --dsos chooses another binary",
			     profile.object->path, profile.own_branches, profile.all_branches);
	TRY(add_caveats(&caveats, profile.replay));
	TRY(caveats_warn(&caveats));
	return tell_of_doubts(&profile);
}
