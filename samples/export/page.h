// The HTML page. It keeps stacks by address and not just by function, so that in the browser the
// counts beside each instruction follow the chosen event, thread and range.
//
// Recordings are added one after another, and each may be closed once it is in.
// page/profile.js describes the data as the browser gets it.
#pragma once

#include "format/text/json.h"
#include "samples/annotate/annotation.h"
#include "samples/export/formats.h"
#include "samples/query/stack_tree.h"

enum {
	BODY_UNKNOWN = -1,
	BODY_THREAD = -2, // The place is the root of a thread's stacks; `function` is its name.
	BODY_RARE = -3,	  // The place stands for calls that were left out.
};

// What the nodes of the page's tree stand for. A body is one function's machine code.
struct page_place {
	uint32_t function;
	int32_t body;
	uint32_t offset;
};

struct page_row {
	uint64_t node; // Rows are sorted by this first word.
	uint32_t event, thread, slice;
	uint32_t side; // Of a comparison.
	struct tally tally;
};

enum page_listed {
	LISTED_NOTHING,
	LISTED_SHORTFALL, // A later recording may yet have the code.
	LISTED_CODE,
};

struct page_thread {
	uint32_t name;
	int32_t pid, tid; // -1 in a merged profile.
};

// Why a function has no name.
struct page_shortfall {
	uint32_t function;
	struct shortfall shortfall;
};

struct caveats;
struct comparison;

// Zero it and set the first two members.
struct page {
	struct result *named; // Names the functions.
	size_t recordings_due;

	size_t recordings;
	uint64_t duration;
	uint32_t slices; // Of the duration; 0 where there is no timeline.
	VECTOR(struct named_event) events;
	struct interner event_names, thread_names, threads;

	struct stack_tree tree;
	struct interner places, bodies;
	struct item_index row_index;
	VECTOR(struct page_row) rows;
	VECTOR(enum page_listed) listed; // By body.
	struct buffer listings;		 // A line for each listed body, hottest first.
	struct buffer facts;		 // JSON objects, separated by commas.
	VECTOR(struct page_shortfall) shortfalls;
	struct interner strings;
	bool is_pruned;

	// In a comparison, the functions of the later side are numbered after those of the earlier.
	bool is_comparison;
	uint32_t side, first_function;
	const struct comparison *comparison;
};

void page_deinit(struct page *page);

// Count a replay's samples as the query of `named` says, and take them in.
MUST_USE struct pdata_error *page_add(struct page *page, struct replay *replay,
				      struct caveats *caveats);
MUST_USE struct pdata_error *page_write(struct page *page, const struct export_source *source,
					struct outlet *outlet);

// For a comparison, call this before each side's recordings, in place of setting `named`. The
// side's result gets their samples too. Then give the page the comparison of the two results.
void page_turn_to_side(struct page *page, struct result *result);
MUST_USE struct pdata_error *page_compare(struct page *page, const struct comparison *comparison);

// The parts of those.
uint32_t page_match_of(const struct page *page, uint32_t function);
void page_put_comparison(struct json *json, const struct page *page);
MUST_USE struct pdata_error *page_add_facts(struct page *page, const struct recording *recording);
MUST_USE struct pdata_error *page_add_listing(struct page *page, uint32_t body,
					      const struct annotation *annotation);
// In a tree too large for a page, shorten the rarest stacks to their two ends.
MUST_USE struct pdata_error *page_prune(struct page *page);
