// Draws a flame graph as SVG, one graph for each event, with zoom and search. Roots are at the top,
// so that a graph with a few very deep stacks does not open on empty space.
#pragma once

#include "samples/export/flame.h"
#include "samples/export/outlet.h"

#define GRAPH_WIDTH 1180 // In pixels.
// As a part of its graph. A narrower frame is not drawn.
#define NARROWEST_FRAME (0.25 / GRAPH_WIDTH)

struct flame_swatch {
	const char *label;
	uint32_t colour; // 0xRRGGBB
};

// How a frame looks. `event` is the node at the root of its graph.
struct flame_painter {
	const char *title;
	const struct flame_swatch *legend; // Ends with {0}.
	const void *context;

	// As a fraction of its graph. A frame must be as wide as its children together.
	double (*width)(const struct flame_node *node, const struct flame_node *event);
	// Append the figures for its tooltip, and return its colour.
	uint32_t (*paint)(const void *context, uint32_t node, uint32_t event, struct buffer *out);
};

// The colour that is the fraction of the way from one to another.
uint32_t colour_between(uint32_t from, uint32_t to, double fraction);

// The fraction of the event's period that a node and its callees have on one side.
double flame_share(const struct flame_node *node, const struct flame_node *event, unsigned side);

MUST_USE struct pdata_error *flame_svg_write(const struct flame *flame,
					     const struct flame_painter *painter,
					     struct outlet *outlet);
