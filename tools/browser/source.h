// Where the browser's samples come from: recordings, or a capture that is going on.
#pragma once

#include "samples/query/caveats.h"
#include "tools/browser/view.h"

// Samples by address, to stand beside code. It lasts until the source has other samples.
struct located {
	const struct profile *profile;
	const struct branch_counts *branches; // NULL if there are none.
};

struct source {
	// Add the samples of the view's stages and time to a result, whose query is set.
	struct pdata_error *(*count)(struct source *source, const struct view *view,
				     struct result *result, struct caveats *caveats);
	struct pdata_error *(*locate)(struct source *source, const struct view *view,
				      struct located *ret);

	// Only a live source has the rest. It has one time, and the stages that it started with.
	// These append what follows the event's name on the first line, and the command line.
	void (*put_summary)(struct source *source, const struct groups *groups, struct buffer *out);
	void (*put_command)(struct source *source, const struct view *view, struct buffer *out);
	// Whether it took a key that the browser has no use for.
	bool (*press)(struct source *source, int key);
};

static inline bool source_is_live(const struct source *source)
{
	return source->press;
}
