// Asks the objects what the commands will ask them.
#include "samples/annotate/annotation.h"
#include "samples/annotate/reference.h"
#include "samples/embed/embed.h"
#include "samples/embed/embedded.h"
#include "samples/embed/mentions.h"
#include "samples/memory/variables.h"
#include "samples/traces/traced_code.h"
#include "samples/unwind/unwind.h"

struct gatherer {
	struct embedding *embedding;
	const struct embed_options *options;
	bool unwinds, links; // Stacks are unwound from saved bytes; completed from link registers.
	struct table named, walked; // Of symbols, by pointer.
};

static void gatherer_deinit(struct gatherer *gatherer)
{
	table_deinit(&gatherer->named);
	table_deinit(&gatherer->walked);
}

static void excerpt_destroy(struct excerpt *excerpt)
{
	if (excerpt)
		excerpt_deinit(excerpt);
	free(excerpt);
}

void embedding_deinit(struct embedding *embedding)
{
	vector_for_each(excerpt, &embedding->excerpts)
		excerpt_destroy(*excerpt);
	vector_deinit(&embedding->excerpts);
	vector_deinit(&embedding->others);
}

static struct pdata_error *excerpt_of(struct gatherer *gatherer, struct object *object,
				      struct excerpt **ret)
{
	struct embedding *embedding = gatherer->embedding;
	if (object->index >= embedding->excerpts.count)
		TRY(vector_resize(&embedding->excerpts, object->index + 1));
	struct excerpt **slot = &embedding->excerpts.items[object->index];
	if (!*slot)
		*slot = calloc(1, sizeof(**slot));
	*ret = *slot;
	return *ret ? NULL : error_no_memory();
}

static bool is_wanted(const struct gatherer *gatherer, const struct object *object)
{
	return gatherer->options->with_bpf || !object_is_kernel_generated(object);
}

static bool is_worth(const struct gatherer *gatherer, const struct symbol *symbol,
		     enum object_need need)
{
	const struct embed_options *options = gatherer->options;
	return !options->is_worth || options->is_worth(options->context, symbol, need);
}

static struct pdata_error *keep(struct gatherer *gatherer, struct object *object,
				enum place_list list, struct place place)
{
	if (!is_wanted(gatherer, object))
		return NULL;
	struct excerpt *excerpt;
	TRY(excerpt_of(gatherer, object, &excerpt));
	return vector_append(&excerpt->places[list], place);
}

static struct pdata_error *keep_shortfall(struct gatherer *gatherer, struct object *object,
					  enum object_need need)
{
	if (object_is_kernel_generated(object) || object->identity.kind == OBJECT_ANONYMOUS)
		return NULL;
	struct excerpt *excerpt;
	TRY(excerpt_of(gatherer, object, &excerpt));
	if (!excerpt->shortfalls[need].cause)
		excerpt->shortfalls[need] = object_shortfall(object, need);
	return NULL;
}

static struct pdata_error *note_once(struct table *seen, const struct symbol *symbol, bool *is_new)
{
	*is_new = !table_find(seen, (uintptr_t)symbol);
	return *is_new ? table_set(seen, (uintptr_t)symbol, 1) : NULL;
}

static struct pdata_error *keep_symbol(struct gatherer *gatherer, struct object *object,
				       const struct symbol *symbol)
{
	bool is_new = false;
	if (symbol)
		TRY(note_once(&gatherer->named, symbol, &is_new));
	if (!is_new)
		return NULL;
	return keep(gatherer, object, PLACES_SYMBOLS,
		    (struct place){symbol->address, symbol->size, .name = symbol->name,
				   .thumb = symbol->thumb});
}

static struct pdata_error *keep_lines(struct gatherer *gatherer, struct object *object,
				      uint64_t address, uint64_t size)
{
	if (!is_wanted(gatherer, object))
		return NULL;
	struct place place = {address, size};
	place.depth = object_frames(object, address, &place.frames);
	if (!place.depth)
		return NULL;
	TRY(keep(gatherer, object, PLACES_LINES, place));
	if (!gatherer->options->with_source || !place.frames->file)
		return NULL;

	struct source_line line = {.file = place.frames->file, .line = place.frames->line};
	line.text = object_source_text(object, line.file, line.line);
	struct excerpt *excerpt;
	TRY(excerpt_of(gatherer, object, &excerpt));
	return line.text ? vector_append(&excerpt->source_lines, line) : NULL;
}

static struct pdata_error *keep_target(struct gatherer *gatherer, struct object *object,
				       const struct flow *flow)
{
	struct reference target = reference_resolve(gatherer->embedding->replay, object, flow);
	if (!target.data_name)
		return keep_symbol(gatherer, target.object, target.symbol);
	return keep(gatherer, target.object, PLACES_DATA_NAMES,
		    (struct place){target.address, 1, .name = target.data_name});
}

static struct pdata_error *keep_excuse(struct gatherer *gatherer, struct object *object)
{
	struct excerpt *excerpt;
	if (object_is_kernel_generated(object))
		return NULL;
	TRY(excerpt_of(gatherer, object, &excerpt));
	excerpt->shortfalls[NEED_CODE] = (struct shortfall){
		"the code of its colder functions was left out to fit a size",
		"Read the recording where the file is, or archive the original with a larger --max-size."};
	return NULL;
}

// All that an annotation of the function shows.
static struct pdata_error *keep_function(struct gatherer *gatherer, struct object *object,
					 const struct symbol *symbol)
{
	bool is_new;
	TRY(note_once(&gatherer->walked, symbol, &is_new));
	if (!is_new || symbol->size > LIMIT_FUNCTION_SIZE)
		return NULL;
	if (!is_worth(gatherer, symbol, NEED_CODE))
		return keep_excuse(gatherer, object);
	struct flow_walk walk = {
		.code = function_code(gatherer->embedding->replay, object, symbol)};
	struct span bytes = walk.code.bytes;
	if (!bytes.size)
		return keep_shortfall(gatherer, object, NEED_CODE);

	TRY(keep(gatherer, object, PLACES_CODE,
		 (struct place){walk.code.address, bytes.size, .bytes = bytes}));
	for (struct flow flow; flow_next(&walk, &flow);) {
		TRY(keep_lines(gatherer, object, flow.address, flow.bytes.size));
		struct place mask = {flow.address, flow.bytes.size};
		if (object_masked(object, mask.address, mask.size, &mask.name)) {
			mask.name = mask.name ?: "";
			TRY(keep(gatherer, object, PLACES_MASKS, mask));
		} else if (flow.refers != REFERS_NOWHERE) {
			TRY(keep_target(gatherer, object, &flow));
		}
	}
	return NULL;
}

static struct pdata_error *keep_location(struct gatherer *gatherer, const struct location *location)
{
	struct object *object = location->object;
	uint64_t address;
	if (!object || !is_wanted(gatherer, object))
		return NULL;
	if (!location_address(location, &address))
		return keep_shortfall(gatherer, object, NEED_NAMES);

	const struct symbol *symbol = object_symbol(object, address);
	if (!symbol || symbol_is_unnamed(symbol))
		TRY(keep_shortfall(gatherer, object, NEED_NAMES));
	TRY(keep_symbol(gatherer, object, symbol));
	// perf names the return address itself, which after a last call is in the next function.
	if (location->is_return)
		TRY(keep_symbol(gatherer, object, object_symbol(object, address + 1)));
	if (is_worth(gatherer, symbol, NEED_LINES))
		TRY(keep_lines(gatherer, object, address, 1));

	bool needs_row = gatherer->unwinds || (gatherer->links && !location->is_return);
	if (!needs_row || location->mode != MODE_USER)
		return NULL;
	struct place row = {address, 1, .bytes = object_unwind_row(object, address)};
	return row.bytes.size ? keep(gatherer, object, PLACES_UNWIND_ROWS, row) : NULL;
}

static struct pdata_error *keep_sampled_functions(struct gatherer *gatherer,
						  const struct profile *profile)
{
	AUTO_FREE bool *seen = calloc(profile->locations.count + 1, sizeof(*seen));
	if (!seen)
		return error_no_memory();
	vector_for_each(row, &profile->rows) {
		if (seen[row->leaf])
			continue;
		seen[row->leaf] = true;
		const struct location *leaf = &profile->locations.items[row->leaf];
		const struct symbol *symbol = location_symbol(leaf);
		if (symbol)
			TRY(keep_function(gatherer, leaf->object, symbol));
	}
	return NULL;
}

// Sampled or not, as the recording holds them all.
static struct pdata_error *keep_generated_functions(struct gatherer *gatherer)
{
	struct objects *objects = replay_objects(gatherer->embedding->replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		struct object *object = objects_get(objects, i);
		if (!object_is_kernel_generated(object))
			continue;
		const struct symbol *symbol = object_symbol(object, object->identity.start);
		TRY(keep_symbol(gatherer, object, symbol));
		if (symbol)
			TRY(keep_function(gatherer, object, symbol));
	}
	return NULL;
}

static bool some_event_links(const struct recording *recording)
{
	vector_for_each(event, &recording->events) {
		if (attr_saves_link_register(&(*event)->attr, recording_arch(recording)))
			return true;
	}
	return false;
}

static struct pdata_error *keep_mentions(struct gatherer *gatherer)
{
	AUTO(vector_deinit) location_vector mentions = {0};
	TRY(mentions_find(gatherer->embedding->replay, &mentions));
	vector_for_each(location, &mentions)
		TRY(keep_location(gatherer, location));
	return NULL;
}

static struct pdata_error *keep_branch_end(struct gatherer *gatherer, const struct code_point *end)
{
	struct location location = {end->object, end->offset,
				    end->in_kernel ? MODE_KERNEL : MODE_USER};
	TRY(keep_location(gatherer, &location));
	if (gatherer->options->no_code || !end->object || !is_wanted(gatherer, end->object))
		return NULL;
	const struct symbol *symbol = location_symbol(&location);
	return symbol ? keep_function(gatherer, end->object, symbol) : NULL;
}

// A range starts where a branch leads and ends where one leaves, so this keeps the code of each.
static struct pdata_error *keep_branches(struct gatherer *gatherer)
{
	AUTO(branch_counts_deinit) struct branch_counts counts = {0};
	TRY(branch_counts_gather(&counts, gatherer->embedding->replay));
	vector_for_each(row, &counts.rows) {
		TRY(keep_branch_end(gatherer, &row->from));
		TRY(keep_branch_end(gatherer, &row->to));
	}
	return NULL;
}

static struct pdata_error *keep_variables(struct gatherer *gatherer)
{
	AUTO(vector_deinit) variable_vector variables = {0};
	TRY(variables_find(gatherer->embedding->replay, &variables));
	vector_for_each(variable, &variables)
		TRY(keep(gatherer, variable->object, PLACES_DATA_NAMES,
			 (struct place){variable->address, 1, .name = variable->name}));
	return NULL;
}

// A trace can be decoded only with every byte that ran, whether a function holds it or not.
static struct pdata_error *keep_traced(struct gatherer *gatherer, const struct traced_code *code)
{
	struct object *object = code->object;
	uint64_t start;
	if (!is_wanted(gatherer, object) || !object_address(object, code->offset, &start))
		return NULL;
	for (uint64_t done = 0, size; done < code->size; done += size) {
		struct code_point point = {object, code->offset + done,
					   .in_kernel = code->in_kernel};
		TRY(keep_branch_end(gatherer, &point));
		struct stretch alike = {point.offset, point.offset, code->offset + code->size - 1};
		const struct symbol *symbol = object_symbol_around(object, &alike);
		size = alike.last - point.offset + 1;
		if (gatherer->options->no_code ||
		    (symbol && symbol->size <= LIMIT_FUNCTION_SIZE &&
		     object_code(object, symbol->address, symbol->size).size))
			continue;
		struct span bytes = object_code(object, start + done, size);
		if (bytes.size)
			TRY(keep(gatherer, object, PLACES_CODE,
				 (struct place){start + done, size, .bytes = bytes}));
	}
	return NULL;
}

static struct pdata_error *keep_traces(struct gatherer *gatherer)
{
	AUTO(vector_deinit) traced_code_vector all = {0};
	TRY(trace_find_code(gatherer->embedding->replay, &all));
	vector_for_each(code, &all)
		TRY(keep_traced(gatherer, code));
	return NULL;
}

static struct pdata_error *describe(struct excerpt *excerpt, struct object *object)
{
	excerpt->heading = heading_of_identity(&object->identity);
	if (object_unverified_file(object))
		excerpt->heading.flags |= OBJECT_UNVERIFIED;
	excerpt->shortfalls[NEED_LINES] = object_missing_inlines(object);
	const struct segment *segments;
	size_t count = object_segments(object, &segments);
	for (size_t i = 0; i < MIN(count, LIMIT_SEGMENTS); i++)
		TRY(vector_append(&excerpt->segments, segments[i]));

	// A file that was not found may yet turn out to be of another word size.
	if (count || !object_is_mapped_file(object))
		excerpt->heading.elf_machine = arch_elf_machine(object_arch(object));
	if (count)
		excerpt->heading.file_build_id = object_build_id(object);
	return NULL;
}

// Add what an earlier embedding holds and this one has not asked for.
static struct pdata_error *inherit(struct excerpt *excerpt, struct span section, bool only_heading)
{
	// The places that are taken over point into the arena.
	AUTO(excerpt_deinit) struct excerpt earlier = {.arena = excerpt->arena};
	struct pdata_error *error = excerpt_decode(&earlier, section);
	excerpt->arena = earlier.arena;
	earlier.arena = (struct arena){0};
	if (error)
		return error_forgive(error);

	// The recording may have gained a BUILD_ID entry from it since.
	excerpt->heading.build_id = earlier.heading.build_id;
	excerpt->heading.flags |= earlier.heading.flags;
	if (only_heading)
		return NULL;
	for (int list = 0; list < PLACE_LISTS; list++) {
		place_vector *places = &earlier.places[list];
		size_t missing = 0;
		vector_for_each(place, places) {
			// A function that had no name may have gained one.
			if (list != PLACES_SYMBOLS || !excerpt_find(excerpt, list, place->address))
				places->items[missing++] = *place;
		}
		for (size_t i = 0; i < missing; i++)
			TRY(vector_append(&excerpt->places[list], places->items[i]));
	}
	for (int need = 0; need < NEEDS_EXPLAINED; need++) {
		if (!excerpt->shortfalls[need].cause)
			excerpt->shortfalls[need] = earlier.shortfalls[need];
	}
	vector_for_each(line, &earlier.source_lines)
		TRY(vector_append(&excerpt->source_lines, *line));
	excerpt_tidy(excerpt);
	return NULL;
}

static struct pdata_error *complete_excerpts(struct embedding *embedding, bool afresh)
{
	const struct recording *recording = replay_recording(embedding->replay);
	AUTO(embedded_guard) struct embedded *embedded = NULL;
	TRY(embedded_create(recording, &embedded));
	AUTO(table_deinit) struct table inherited = {0};

	for (size_t i = 0; i < embedding->excerpts.count; i++) {
		struct excerpt *excerpt = embedding->excerpts.items[i];
		if (!excerpt)
			continue;
		struct object *object = objects_get(replay_objects(embedding->replay), i);
		TRY(describe(excerpt, object));
		excerpt_tidy(excerpt);

		struct span section;
		TRY(error_forgive(embedded_claim(embedded, &object->identity, &section)));
		if (section.size) {
			TRY(inherit(excerpt, section, afresh));
			TRY(table_set(&inherited, (uintptr_t)section.data, 1));
		}
	}
	vector_for_each(section, &recording->sections) {
		if (!afresh && section->kind == SECTION_OBJECT &&
		    !table_find(&inherited, (uintptr_t)section->bytes.data))
			TRY(vector_append(&embedding->others, section->bytes));
	}
	return NULL;
}

struct pdata_error *embedding_gather(struct embedding *embedding, const struct profile *profile,
				     const struct embed_options *options)
{
	embedding->replay = profile->replay;
	const struct recording *recording = replay_recording(profile->replay);
	AUTO(gatherer_deinit)
	struct gatherer gatherer = {
		.embedding = embedding,
		.options = options,
		.unwinds =
			!options->no_unwind_rows && recording_samples(recording, SAMPLE_STACK_USER),
		.links = some_event_links(recording),
	};

	vector_for_each(location, &profile->locations)
		TRY(keep_location(&gatherer, location));
	if (!options->no_code)
		TRY(keep_sampled_functions(&gatherer, profile));
	if (!options->no_code)
		TRY(keep_generated_functions(&gatherer));
	TRY(keep_mentions(&gatherer));
	TRY(keep_branches(&gatherer));
	TRY(keep_variables(&gatherer));
	TRY(keep_traces(&gatherer));
	TRY(complete_excerpts(embedding, options->is_worth));
	return objects_check(replay_objects(profile->replay));
}
