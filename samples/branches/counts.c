#include "samples/branches/counts.h"

#include "format/base/interner.h"
#include "format/base/team.h"

enum {
	POINTS = 3,
};

// What tells rows apart. It has no padding.
struct row_key {
	uint64_t offsets[POINTS];
	uint32_t objects[POINTS];
	uint32_t flags;
};

// One worker's counts.
struct sheet {
	struct interner keys;
	struct branch_counts counts; // By key.
	uint8_t apart[CACHE_LINES];
};

typedef VECTOR(struct sheet) sheet_vector;

static void sheets_deinit(sheet_vector *sheets)
{
	vector_for_each(sheet, sheets) {
		interner_deinit(&sheet->keys);
		branch_counts_deinit(&sheet->counts);
	}
	vector_deinit(sheets);
}

static inline struct code_point point_of(const struct frame *frame)
{
	uint64_t offset = frame->object ? frame->offset : 0;
	return (struct code_point){frame->object, offset, offset, frame->mode == MODE_KERNEL};
}

static inline uint32_t object_number(const struct object *object)
{
	return object ? object->index + 1 : 0;
}

static struct pdata_error *count_branch(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	struct sheet *sheet = &((sheet_vector *)context)->items[worker];
	const struct taken_branch *branch = sample->branch;
	if (!(branch->from.ip | branch->to.ip))
		return NULL;
	struct code_point from = point_of(&branch->from), to = point_of(&branch->to),
			  start = point_of(&branch->range_start);
	struct row_key key = {
		{from.offset, to.offset, start.offset},
		{object_number(from.object), object_number(to.object), object_number(start.object)},
		from.in_kernel | to.in_kernel << 1 | start.in_kernel << 2 | branch->has_range << 3 |
			!branch->to.ip << 4,
	};
	uint32_t id;
	TRY(interner_add(&sheet->keys, span_of(&key, sizeof(key)), &id));
	if (id == sheet->counts.rows.count)
		TRY(vector_append(
			&sheet->counts.rows,
			(struct branch_count){from, to, start, branch->has_range, !branch->to.ip}));
	const struct branch_flags *flags = &branch->flags;
	uint64_t times = sample->count ?: 1;
	if (!flags->wrong_path && branch->from.ip)
		branch_tally_add(&sheet->counts.rows.items[id].tally,
				 &(struct branch_tally){times, flags->mispredicted * times,
							(flags->cycles != 0) * times,
							flags->cycles * times});
	return NULL;
}

struct pdata_error *branch_counts_gather(struct branch_counts *counts, struct replay *replay)
{
	if (!recording_has_branches(replay_recording(replay)))
		return NULL;
	AUTO(sheets_deinit) sheet_vector sheets = {0};
	TRY(vector_resize(&sheets, replay_workers(replay)));
	TRY(branch_stage_add(replay));
	struct pdata_error *error = replay_run(replay, &(struct visitor){.merges_branches = true,
									 .context = &sheets,
									 .sample = count_branch});
	branch_stage_drop(replay);
	TRY(error);
	vector_for_each(sheet, &sheets)
		vector_for_each(row, &sheet->counts.rows)
			TRY(vector_append(&counts->rows, *row));
	branch_counts_tidy(counts);
	return NULL;
}

static int compare_points(const struct code_point *a, const struct code_point *b)
{
	return COMPARE(object_number(a->object), object_number(b->object))
		       ?: COMPARE(a->address, b->address)
		       ?: COMPARE(a->in_kernel, b->in_kernel);
}

static int compare_rows(const void *left, const void *right)
{
	const struct branch_count *a = left, *b = right;
	return compare_points(&a->from, &b->from)
		       ?: COMPARE(a->has_range, b->has_range)
		       ?: compare_points(&a->range_start, &b->range_start)
		       ?: compare_points(&a->to, &b->to)
 ?: COMPARE(a->only_range, b->only_range);
}

void branch_counts_tidy(struct branch_counts *counts)
{
	vector_sort(&counts->rows, compare_rows);
	struct branch_count *rows = counts->rows.items;
	size_t kept = 0;
	vector_for_each(row, &counts->rows) {
		if (kept && compare_rows(&rows[kept - 1], row) == 0)
			branch_tally_add(&rows[kept - 1].tally, &row->tally);
		else
			rows[kept++] = *row;
	}
	counts->rows.count = kept;
}

static void place_point(struct code_point *point)
{
	const struct segment *segments;
	if (point->object && object_segments(point->object, &segments) &&
	    !object_address(point->object, point->offset, &point->address))
		*point = (struct code_point){0};
}

void branch_counts_place(struct branch_counts *counts)
{
	vector_for_each(row, &counts->rows) {
		place_point(&row->from);
		place_point(&row->to);
		place_point(&row->range_start);
	}
	branch_counts_tidy(counts);
}

// How many rows leave from before an address.
static size_t rows_before(const struct branch_counts *counts, const struct object *object,
			  uint64_t address)
{
	struct code_point wanted = {(struct object *)object, .address = address};
	size_t low = 0;
	for (size_t high = counts->rows.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (compare_points(&counts->rows.items[middle].from, &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct branch_rows branch_counts_from(const struct branch_counts *counts,
				      const struct object *object, uint64_t address, uint64_t size)
{
	size_t first = rows_before(counts, object, address);
	size_t count = rows_before(counts, object, add_saturating(address, size)) - first;
	return (struct branch_rows){count ? counts->rows.items + first : NULL, count};
}
