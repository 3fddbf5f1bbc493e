// The list of keys.
#pragma once

#include "tools/browser/browser.h"

// Append those that work on the browser's screen.
void help_put(struct buffer *out, const struct browser *browser);
