// Browsing recordings, for report and annotate.
#pragma once

#include "tools/browser/view.h"

// Take over the terminal until the user quits. With `code`, start at the function of that name,
// or at the hottest if it is "".
MUST_USE struct pdata_error *browse_recordings(const struct view *view, const char *code,
					       struct invocation *invocation);
