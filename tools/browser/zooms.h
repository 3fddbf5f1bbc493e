// Zooming to a process, a thread, an object or a range of time.
#pragma once

#include "tools/browser/browser.h"

// Each zooms out if the view is zoomed to such a thing already. Where the line at the cursor has
// several processes or threads, a menu asks which.
MUST_USE struct pdata_error *zoom_to_task(struct browser *browser, enum zoom_kind kind);
MUST_USE struct pdata_error *zoom_to_object(struct browser *browser);

// A menu of the parts of the range that is shown, with the share of each.
MUST_USE struct pdata_error *zoom_to_time(struct browser *browser);
