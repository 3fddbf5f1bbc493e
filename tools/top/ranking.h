// The table that top shows: one event's heat by function, filtered and sorted.
#pragma once

#include "tools/top/sampler.h"

enum ranking_order {
	BY_OVERHEAD,
	BY_SYMBOL,
	BY_OBJECT,
	RANKING_ORDERS,
};

struct ranking_options {
	uint32_t event;
	enum ranking_order order;
	const char *filter; // Part of a function's or an object's name; NULL or empty for all.
	bool hide_kernel, hide_user;
};

// A function, or all that is unknown in an object.
struct ranked {
	struct object *object;	     // May be NULL.
	const struct symbol *symbol; // May be NULL.
	const char *name, *object_name;
	bool in_kernel;
	struct weight weight;
};

// Zeroed, it is empty. It borrows from a sampler until that restarts.
struct ranking {
	VECTOR(struct ranked) rows;
	struct weight total; // Of the event, whatever the filters hide.
	double kernel_period;
	unsigned object_width;
};

MUST_USE struct pdata_error *ranking_build(struct ranking *ranking, const struct heat *heat,
					   const struct ranking_options *options);
void ranking_deinit(struct ranking *ranking);

// Each appends a line without its end. `seconds` is how long the recent samples took.
void ranking_put_summary(struct buffer *out, const struct ranking *ranking,
			 const struct sampler *sampler, uint32_t event, double seconds);
void ranking_put_titles(struct buffer *out, const struct ranking *ranking);
void ranking_put_row(struct buffer *out, const struct ranking *ranking, size_t row, bool styled);
