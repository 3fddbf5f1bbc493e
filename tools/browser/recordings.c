// One recording stays open, since its objects have the code. Several are read and closed in turn,
// as report does it. A new range of time or other stages take a new reading.
#include "tools/browser/recordings.h"

#include <sys/stat.h>

#include "tools/browser/browser.h"
#include "tools/browser/progress.h"

struct recordings {
	struct source source;
	struct invocation *invocation;
	bool was_read;

	struct input input;
	struct input_settings opened; // What the input was opened with.
	struct profile by_address;    // Empty until code is shown.
	struct branch_counts branches;
};

static void recordings_close(struct recordings *recordings)
{
	profile_deinit(&recordings->by_address);
	branch_counts_deinit(&recordings->branches);
	input_deinit(&recordings->input);
}

static struct pdata_error *check_it_can_be_read_again(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return NULL;
	return error_remedy(error_new(ERROR_UNSUPPORTED, "%s cannot be read a second time", path),
			    "Save the recording in a file, and browse that.");
}

static struct pdata_error *open_as(struct recordings *recordings,
				   const struct input_settings *settings)
{
	if (recordings->input.replay && is_same_reading(settings, &recordings->opened))
		return NULL;
	if (recordings->was_read)
		TRY(check_it_can_be_read_again(input_path(settings)));
	AUTO(input_deinit) struct input input = {0};
	TRY(input_open_replay(&input, settings));
	recordings_close(recordings);
	recordings->input = input;
	recordings->opened = *settings;
	input = (struct input){0};
	return NULL;
}

static struct pdata_error *count(struct source *source, const struct view *view,
				 struct result *result, struct caveats *caveats)
{
	struct recordings *recordings = (struct recordings *)source;
	struct input_settings settings = view_reading(view);
	for (char *const *more = view->more_paths;; settings.path = *more++) {
		TRY(open_as(recordings, &settings));
		TRY(result_add(result, recordings->input.replay, caveats));
		if (!recordings->was_read)
			TRY(input_finish(&recordings->input, recordings->invocation));
		if (!more || !*more)
			break;
	}
	recordings->was_read = true;
	return NULL;
}

// Code has the samples that annotate gives it, whatever the table is counting.
static struct pdata_error *locate(struct source *source, const struct view *view,
				  struct located *ret)
{
	struct recordings *recordings = (struct recordings *)source;
	if (view->more_paths && *view->more_paths)
		return error_remedy(
			error_new(ERROR_USAGE, "code is shown for one recording at a time"),
			"Use `pdata annotate -i FILE`.");
	struct input_settings settings = view_reading(view);
	struct stage_options *stages = &settings.stages;
	stages->off_cpu = stages->wall = stages->wakers = stages->branches = false;
	if (recording_has_branches(recordings->input.recording)) // Their counts know no threads.
		settings.selection = view_selection(view);
	TRY(open_as(recordings, &settings));
	if (!recordings->by_address.replay) {
		AUTO(profile_deinit) struct profile profile = {0};
		branch_counts_deinit(&recordings->branches);
		TRY(branch_counts_gather(&recordings->branches, recordings->input.replay));
		branch_counts_place(&recordings->branches);
		TRY(profile_build(&profile, recordings->input.replay,
				  &(struct profile_options){0}));
		recordings->by_address = profile;
		profile = (struct profile){0};
	}
	*ret = (struct located){&recordings->by_address, &recordings->branches};
	return NULL;
}

static struct pdata_error *start(struct browser *browser, const struct view *view, const char *code)
{
	progress_begin();
	struct pdata_error *error = browser_change(browser, view);
	if (!error && code)
		error = code_start(browser, code);
	progress_end();
	return error;
}

struct pdata_error *browse_recordings(const struct view *view, const char *code,
				      struct invocation *invocation)
{
	AUTO(recordings_close) struct recordings recordings = {{count, locate}, invocation};
	AUTO(browser_close) struct browser browser = {0};
	TRY(browser_open(&browser, &recordings.source));
	TRY(start(&browser, view, code));
	TRY(browser_draw(&browser));
	while (!browser.is_done)
		TRY(browser_take_keys(&browser, true));
	return browser_warn(&browser);
}
