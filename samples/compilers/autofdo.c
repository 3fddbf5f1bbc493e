// AutoFDO's text: ranges, sampled addresses and branches, each list after its length. All are
// offsets in the binary's file, so this format alone can be written without the binary.
#include <inttypes.h>

#include "samples/compilers/binary_profile.h"

#define LONGEST_UNCHECKED_RANGE MIB(1) // As in AutoFDO's own reader of perf.data.

struct entry {
	uint64_t first, second, count;
};

typedef VECTOR(struct entry) entry_vector;

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(a->first, b->first) ?: COMPARE(a->second, b->second);
}

// `link` joins the two offsets of an entry, and is NULL if it has one.
static struct pdata_error *put_list(struct outlet *outlet, entry_vector *entries, const char *link)
{
	vector_sort(entries, compare_entries);
	size_t kept = 0;
	vector_for_each(entry, entries) {
		if (kept && compare_entries(&entries->items[kept - 1], entry) == 0)
			entries->items[kept - 1].count += entry->count;
		else
			entries->items[kept++] = *entry;
	}
	entries->count = kept;
	buffer_printf(&outlet->out, "%zu\n", kept);
	vector_for_each(entry, entries) {
		buffer_printf(&outlet->out, "%" PRIx64, entry->first);
		if (link)
			buffer_printf(&outlet->out, "%s%" PRIx64, link, entry->second);
		buffer_printf(&outlet->out, ":%" PRIu64 "\n", entry->count);
		TRY(outlet_spill(outlet));
	}
	entries->count = 0;
	return NULL;
}

static struct pdata_error *list_ranges(void *entries, const struct symbol *function,
				       const struct function_runs *runs)
{
	vector_for_each(range, &runs->ranges) {
		const struct code_point *known = &runs->rows.items->from;
		uint64_t start = function->address - known->address + known->offset;
		struct entry entry = {start + range->first, start + range->last,
				      range->tally.taken};
		TRY(vector_append((entry_vector *)entries, entry));
	}
	return NULL;
}

static struct pdata_error *list_unchecked_ranges(struct binary_profile *profile,
						 entry_vector *entries)
{
	profile->is_unchecked = true;
	vector_for_each(row, &profile->counts.rows) {
		if (!row->has_range || (!row->from.object && !row->range_start.object))
			continue;
		uint64_t first = row->range_start.offset, last = row->from.offset;
		struct symbol bounds = {last - MIN(last, LONGEST_UNCHECKED_RANGE)};
		enum range_fault fault;
		if (range_is_faulty(row, &bounds, &fault)) {
			profile->census.faults[fault] += row->tally.taken;
			continue;
		}
		profile->census.used += row->tally.taken;
		TRY(vector_append(entries, (struct entry){first, last, row->tally.taken}));
	}
	return NULL;
}

struct pdata_error *autofdo_write(struct binary_profile *profile, struct outlet *outlet)
{
	if (!object_is_mapped_file(profile->object))
		return error_remedy(
			error_new(ERROR_UNSUPPORTED,
				  "AutoFDO's text holds offsets in a mapped file, and %s "
				  "is in the kernel",
				  profile->object->name),
			"Use --format llvm-sample.");
	AUTO(vector_deinit) entry_vector entries = {0};
	const struct segment *segments;
	TRY(object_segments(profile->object, &segments)
		    ? binary_profile_visit(profile, list_ranges, &entries)
		    : list_unchecked_ranges(profile, &entries));
	TRY(put_list(outlet, &entries, "-"));

	table_for_each(slot, &profile->samples)
		TRY(vector_append(&entries, (struct entry){slot->key, 0, slot->value}));
	TRY(put_list(outlet, &entries, NULL));

	vector_for_each(row, &profile->counts.rows) {
		struct entry entry = {row->from.offset, row->to.offset, row->tally.taken};
		if (row->from.object && row->to.object)
			TRY(vector_append(&entries, entry));
	}
	return put_list(outlet, &entries, "->");
}
