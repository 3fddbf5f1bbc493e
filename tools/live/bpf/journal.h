// Hands what the watcher has learnt from its thread to the capture's, and keeps all that still
// describes loaded code, so that a new file can start with it.
#pragma once

#include "tools/live/bpf/sideband.h"
#include "tools/live/session/sink.h"

// Zeroed, it is empty. Any thread may use it.
struct journal {
	pthread_mutex_t lock;
	VECTOR(struct journal_entry) entries;
	struct table released; // Owners whose entries go once they have been written.
	bool has_news;
	size_t size, sections; // Of the features and sections that the current file gets.
	uint64_t newest_time;  // Of the kernel's records that have been written.
	uint64_t rewind_time;  // The same at the last rewind.
};

void journal_deinit(struct journal *journal);

// Each entry has an owner: a number that stands for one program, BTF or symbol, and is never
// reused. Owner 0 is never released. All bytes are copied.

// A record that was made up.
MUST_USE struct pdata_error *journal_add_record(struct journal *journal, uint64_t owner,
						const struct notice *notice);
// One of the kernel's, which the current file gets from the sideband.
MUST_USE struct pdata_error *journal_remember(struct journal *journal, uint64_t owner,
					      const struct notice *notice);
MUST_USE struct pdata_error *journal_add_feature(struct journal *journal, uint64_t owner,
						 unsigned bit, const struct buffer *bytes);
MUST_USE struct pdata_error *journal_add_section(struct journal *journal, uint64_t owner,
						 uint32_t kind, const struct buffer *bytes);
MUST_USE struct pdata_error *journal_release(struct journal *journal, uint64_t owner);

// Whether the current file should get no more features and sections.
bool journal_is_full(struct journal *journal);

// Write the entries that are new, and then `notices`, with the trailer of `event`.
MUST_USE struct pdata_error *journal_write(struct journal *journal, const struct notices *notices,
					   const struct capture_sink *sink,
					   const struct event *event);

// Start another file: make every entry new again.
void journal_rewind(struct journal *journal);
