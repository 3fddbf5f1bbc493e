// A group's call graph as text, in perf's four forms.
#pragma once

#include "samples/query/call_tree.h"

// Grow the tree of a group whose stacks have been gathered, and print it on standard output.
// `width` is that of the terminal, or 0.
MUST_USE struct pdata_error *graph_print(struct call_trees *trees, uint32_t group, unsigned width);
