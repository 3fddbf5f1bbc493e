// A recording less its records: byte order, events, features and pdata's sections.
// Readers fill one in and writers write one out. Zeroed, it is empty and little-endian.
#pragma once

#include "format/arch.h"
#include "format/base/arena.h"
#include "format/base/table.h"
#include "format/base/vector.h"
#include "format/features/feature.h"
#include "format/records/record.h"
#include "format/sections/section.h"

struct event {
	struct attr attr;
	struct span attr_bytes; // As stored, with any fields that are newer than `attr`.
	struct list ids;
	const char *name; // Never NULL. Made up from the attr unless `named`.
	bool named;
	bool is_derived; // Not in the file: a replay's stage makes its samples.
	bool is_merged;	 // A sample's weight is the number of samples that it stands for.
	uint32_t index;
	uint32_t leader; // The index of its group's leader, or its own.
	struct scope scope;
	struct sample_plan plan;
};

// Whether its samples have call chains, or what it takes to make them.
static inline bool event_has_stacks(const struct event *event)
{
	return event->attr.sample_type & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER) ||
	       event->plan.is_off_cpu;
}

struct feature {
	bool present;
	bool damaged;	     // Its bytes do not fit its layout.
	struct buffer bytes; // In the recording's byte order. BPF_BTF is without pdata's tail.
	uint64_t offset;     // Where it was read.
};

struct section {
	uint32_t kind;
	struct span bytes; // Decompressed.
};

struct recording {
	const char *name; // For messages.
	enum byte_order order;
	VECTOR(struct event *) events; // An event never moves.
	size_t derived_events;	       // How many of the last are derived.
	struct table events_by_id;
	uint64_t event_id_count;
	struct feature features[FEATURE_BITS];
	VECTOR(struct section) sections;
	struct span event_types; // The table of tracepoint names that old files have.
	struct arena arena;
};

void recording_deinit(struct recording *recording);

// Make an empty recording a copy of another, less its CHECKSUMS.
MUST_USE struct pdata_error *recording_copy(struct recording *to, const struct recording *from);

// All that follow copy what they are given.

// Add an event from its stored attr, which is in the recording's byte order.
MUST_USE struct pdata_error *recording_add_stored_event(struct recording *recording,
							struct span attr_bytes, struct list ids);
// Add an event at the smallest attr size. `name` may be NULL.
MUST_USE struct pdata_error *recording_add_event(struct recording *recording,
						 const struct attr *attr, struct list ids,
						 const char *name);
MUST_USE struct pdata_error *recording_name_event(struct recording *recording, struct event *event,
						  struct span name);
// Afterwards, feature_describe_events() brings EVENT_DESC in line.
MUST_USE struct pdata_error *recording_change_attr(struct recording *recording, struct event *event,
						   const struct attr *attr);

// The size that all attrs take in a file: the least that loses nothing of any.
uint32_t recording_attr_size(const struct recording *recording);
// Append the stored attr at a size that is no less than that.
void event_put_attr(const struct event *event, uint32_t size, struct buffer *out);

// Take the events' names and groups from the features, after either has changed.
MUST_USE struct pdata_error *recording_apply_features(struct recording *recording);

static inline struct event *recording_event_by_id(const struct recording *recording, uint64_t id)
{
	const struct table_slot *slot = table_find(&recording->events_by_id, id);
	return slot ? slot->pointer : NULL;
}

// The event that a sample, or another kernel record's trailer, belongs to. Records that the
// recorder made up belong to the first. NULL for a sample whose id no event has.
static inline const struct event *record_event(const struct recording *recording,
					       const struct record *record)
{
	if (recording->events.count - recording->derived_events > 1)
		return record_event_by_id(recording, record);
	return recording->events.count ? recording->events.items[0] : NULL;
}

MUST_USE struct pdata_error *recording_set_feature(struct recording *recording, unsigned bit,
						   struct span bytes);
// Like setting, but BUILD_ID, BPF_PROG_INFO and BPF_BTF gain the new entries and keep the old.
MUST_USE struct pdata_error *recording_merge_feature(struct recording *recording, unsigned bit,
						     struct span bytes);
void recording_drop_feature(struct recording *recording, unsigned bit);

MUST_USE struct pdata_error *recording_add_section(struct recording *recording, uint32_t kind,
						   struct span bytes);
// Encode the struct of the kind's layout, and add that.
MUST_USE struct pdata_error *recording_encode_section(struct recording *recording, uint32_t kind,
						      const void *value);
void recording_drop_sections(struct recording *recording, uint32_t kind);

// Decode the next section of a kind, skipping any that does not fit its layout:
//	for (size_t at = 0; recording_next_section(recording, SECTION_NOTE, &at, &note);)
bool recording_next_section(const struct recording *recording, uint32_t kind, size_t *at,
			    void *value);

enum arch recording_arch(const struct recording *recording);

// The name that PMU_MAPPINGS gives an attr's type, or the empty span.
struct span recording_pmu_name(const struct recording *recording, uint32_t type);
