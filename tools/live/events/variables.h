// Turns a user probe's variables, such as `count` or `file->name:string`, into the registers and
// offsets that the kernel takes, by the DWARF of the probed file.
#pragma once

#include "tools/live/events/event.h"

struct variables;

// Those of the function that the probe is in.
MUST_USE struct pdata_error *variables_open(const struct probe *probe, struct variables **ret);
void variables_close(struct variables *variables);
DEFINE_GUARD(variables_guard, struct variables, variables_close)

// Append [NAME=]VARIABLE[->MEMBER|.MEMBER]...[:TYPE], or $params, as tracefs takes it.
MUST_USE struct pdata_error *variables_translate(struct variables *variables, struct span argument,
						 struct buffer *out);

// A variable in the function's frame is not yet there at its entry. If one has been asked for, this
// moves the probe past the prologue and gives true, and all must then be translated again.
bool variables_skip_prologue(struct variables *variables, struct probe *probe);
