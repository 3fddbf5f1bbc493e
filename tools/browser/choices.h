// The keys and menus that change the view: zooms, the filter, the keys of the table and the event.
#pragma once

#include "tools/browser/browser.h"

// A key that is none of them does nothing.
MUST_USE struct pdata_error *choices_press(struct browser *browser, int key);
