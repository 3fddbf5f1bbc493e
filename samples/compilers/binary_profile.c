#include "samples/compilers/binary_profile.h"

#include "samples/query/patterns.h"

#include "format/base/path.h"
#include "format/base/team.h"
#include "readers/elf/build_id.h"
#include "readers/file.h"
#include "samples/annotate/reference.h"

// An object of the recording in hand.
struct candidate {
	uint64_t branches;
	bool is_binary, is_other_build;
};

typedef VECTOR(struct candidate) candidate_vector;

void binary_profile_deinit(struct binary_profile *profile)
{
	branch_counts_deinit(&profile->counts);
	table_deinit(&profile->samples);
}

static bool is_compiled(const struct object *object)
{
	enum object_kind kind = object->identity.kind;
	return kind == OBJECT_FILE || kind == OBJECT_KERNEL || kind == OBJECT_MODULE;
}

static bool is_program(const struct object *object)
{
	return object->identity.kind == OBJECT_FILE && !strstr(object->name, ".so");
}

static bool is_wanted(const struct binary_profile *profile, const struct object *object,
		      struct span file_id)
{
	if (profile->names || !profile->file)
		return list_takes_object(profile->names, object->name, object->path);
	if (object->identity.build_id.size)
		return build_id_matches(object->identity.build_id, file_id);
	return span_is(path_base(span_of_string(profile->file)), object->name);
}

static struct pdata_error *choose_binary(struct binary_profile *profile, struct replay *replay,
					 const candidate_vector *candidates)
{
	AUTO_CLOSE int fd = -1;
	struct build_id file_id = {0};
	if (profile->file) {
		uint64_t size;
		TRY(file_open_regular(profile->file, &fd, &size));
		file_id = build_id_of_file(fd);
	}
	struct object *best = NULL;
	for (size_t i = 0; i < candidates->count; i++) {
		struct object *object = objects_get(replay_objects(replay), i);
		uint64_t branches = candidates->items[i].branches;
		if (!branches || !is_compiled(object) ||
		    !is_wanted(profile, object, build_id_span(&file_id)))
			continue;
		if (!best ||
		    (COMPARE(is_program(object), is_program(best))
			     ?: COMPARE(branches, candidates->items[best->index].branches)) > 0)
			best = object;
	}
	if (!best)
		return NULL;
	profile->replay = replay;
	profile->object = best;
	if (!profile->file)
		return NULL;
	int given = fd;
	fd = -1;
	return object_add_elf(best, given, profile->file);
}

// Where a recording has no build id, the path is all that there is to go by.
static void compare_with_binary(struct object *binary, const struct object *object,
				struct candidate *candidate)
{
	if (object->identity.kind != binary->identity.kind)
		return;
	struct span id = object->identity.build_id;
	struct span own = binary->identity.build_id;
	if (!own.size)
		own = object_build_id(binary);
	bool same_path = strcmp(object->path, binary->path) == 0;
	if (id.size && own.size)
		candidate->is_binary = build_id_matches(id, own) || build_id_matches(own, id);
	else
		candidate->is_binary = same_path;
	candidate->is_other_build =
		!candidate->is_binary && strcmp(object->name, binary->name) == 0;
}

// The kernel's offsets are addresses, and it loads elsewhere at each boot.
static uint64_t offset_in_binary(const struct object *binary, const struct object *object,
				 uint64_t offset)
{
	if (object_is_mapped_file(binary))
		return offset;
	return offset - object->identity.start + binary->identity.start;
}

// Put a point in the profile's own object, or in none.
static bool adopt(const struct binary_profile *profile, const candidate_vector *candidates,
		  struct code_point *point)
{
	if (!point->object || !candidates->items[point->object->index].is_binary) {
		*point = (struct code_point){.in_kernel = point->in_kernel};
		return false;
	}
	point->offset = point->address =
		offset_in_binary(profile->object, point->object, point->offset);
	point->object = profile->object;
	return true;
}

static struct pdata_error *adopt_rows(struct binary_profile *profile,
				      const candidate_vector *candidates,
				      struct branch_counts *counts)
{
	vector_for_each(row, &counts->rows) {
		if (row->from.object && candidates->items[row->from.object->index].is_other_build)
			profile->other_builds += row->tally.taken;
		bool leaves = adopt(profile, candidates, &row->from);
		bool enters = adopt(profile, candidates, &row->to);
		bool starts = adopt(profile, candidates, &row->range_start);
		if (leaves || enters)
			profile->own_branches += row->tally.taken;
		if ((leaves || enters || starts) && row->tally.taken)
			TRY(vector_append(&profile->counts.rows, *row));
	}
	branch_counts_tidy(&profile->counts);
	return NULL;
}

struct sample_sheet {
	struct table by_offset;
	uint8_t apart[CACHE_LINES];
};

struct sample_counter {
	const struct object *binary;
	const candidate_vector *candidates;
	VECTOR(struct sample_sheet) sheets; // By worker.
};

static void sample_counter_deinit(struct sample_counter *counter)
{
	vector_for_each(sheet, &counter->sheets)
		table_deinit(&sheet->by_offset);
	vector_deinit(&counter->sheets);
}

static struct pdata_error *add_to_table(struct table *table, uint64_t key, uint64_t more)
{
	struct table_slot *slot = table_insert(table, key);
	if (!slot)
		return error_no_memory();
	slot->value += more;
	return NULL;
}

static struct pdata_error *count_sample(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct sample_counter *counter = context;
	const struct object *object = sample->leaf.object;
	if (!object || object->index >= counter->candidates->count ||
	    !counter->candidates->items[object->index].is_binary ||
	    !event_has_ranges(sample->event))
		return NULL;
	return add_to_table(&counter->sheets.items[worker].by_offset,
			    offset_in_binary(counter->binary, object, sample->leaf.offset), 1);
}

static struct pdata_error *count_samples(struct binary_profile *profile, struct replay *replay,
					 const candidate_vector *candidates)
{
	AUTO(sample_counter_deinit) struct sample_counter counter = {profile->object, candidates};
	TRY(vector_resize(&counter.sheets, replay_workers(replay)));
	TRY(replay_run(replay, &(struct visitor){.context = &counter, .sample = count_sample}));
	vector_for_each(sheet, &counter.sheets)
		table_for_each(slot, &sheet->by_offset)
			TRY(add_to_table(&profile->samples, slot->key, slot->value));
	return NULL;
}

struct pdata_error *binary_profile_add(struct binary_profile *profile, struct replay *replay)
{
	TRY(recording_check_branches(replay_recording(replay), true));
	AUTO(branch_counts_deinit) struct branch_counts counts = {0};
	TRY(branch_counts_gather(&counts, replay));

	struct objects *objects = replay_objects(replay);
	AUTO(vector_deinit) candidate_vector candidates = {0};
	TRY(vector_resize(&candidates, objects_count(objects)));
	vector_for_each(row, &counts.rows) {
		profile->all_branches += row->tally.taken;
		if (row->from.object)
			candidates.items[row->from.object->index].branches += row->tally.taken;
	}
	if (!profile->object)
		TRY(choose_binary(profile, replay, &candidates));
	if (!profile->object)
		return NULL;
	for (size_t i = 0; i < candidates.count; i++)
		compare_with_binary(profile->object, objects_get(objects, i), &candidates.items[i]);
	TRY(adopt_rows(profile, &candidates, &counts));
	return profile->wants_samples ? count_samples(profile, replay, &candidates) : NULL;
}

static struct pdata_error *explain_absence(const struct binary_profile *profile)
{
	const char *wanted = profile->names ?: profile->file;
	if (!wanted)
		return error_new(ERROR_NOT_FOUND, "no selected sample has a branch in a binary");
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "no branch was recorded in %s%s", wanted,
			  profile->names ? "" : ", going by its build id or else by its name"),
		"`pdata report -b --sort dso_from` lists the objects. Name one with --dsos.");
}

static uint64_t count_ends(const struct branch_counts *counts)
{
	uint64_t total = 0;
	vector_for_each(row, &counts->rows)
		total += (!!row->from.object + !!row->to.object) * row->tally.taken;
	return total;
}

struct pdata_error *binary_profile_finish(struct binary_profile *profile)
{
	if (!profile->object)
		return explain_absence(profile);
	uint64_t ends = count_ends(&profile->counts);
	branch_counts_place(&profile->counts);
	profile->strays = ends - count_ends(&profile->counts);
	return NULL;
}

struct pdata_error *binary_profile_lacks(const struct binary_profile *profile,
					 enum object_need need)
{
	static const char *const needs[] = {
		[NEED_NAMES] = "symbols", [NEED_CODE] = "code", [NEED_LINES] = "source lines"};
	struct shortfall why = object_shortfall(profile->object, need);
	bool is_missing = !object_symbol_file(profile->object);
	return error_remedy(error_new(ERROR_NOT_FOUND, "this format needs the %s of %s, but %s",
				      needs[need], profile->object->path, why.cause),
			    "%s",
			    is_missing || !why.remedy ? "Name the binary with --binary FILE."
						      : why.remedy);
}

struct pdata_error *binary_profile_visit(struct binary_profile *profile, function_visit *visit,
					 void *context)
{
	const struct branch_count *rows = profile->counts.rows.items;
	for (size_t i = 0; i < profile->counts.rows.count;) {
		const struct branch_count *row = &rows[i];
		const struct symbol *symbol =
			row->from.object ? object_symbol(profile->object, row->from.address) : NULL;
		if (!symbol) {
			if (row->has_range && (row->from.object || row->range_start.object))
				profile->census.faults[RANGE_OUTSIDE] += row->tally.taken;
			i++;
			continue;
		}
		struct code code = function_code(profile->replay, profile->object, symbol);
		AUTO(function_runs_deinit) struct function_runs runs = {0};
		// Earlier rows within it were those of a symbol that is nested in it.
		struct branch_counts rest = profile->counts;
		rest.rows.items += i;
		rest.rows.count -= i;
		TRY(function_runs_build(&runs, &rest, profile->object, symbol, &code));
		range_census_add(&profile->census, &runs.census);
		TRY(visit(context, symbol, &runs));
		i = runs.rows.count ? MAX(i + 1, (size_t)(runs.rows.items - rows) + runs.rows.count)
				    : i + 1;
	}
	return objects_check(replay_objects(profile->replay));
}
