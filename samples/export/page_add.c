// Takes a recording's profile into the page: its places, its stacks, and the code that it ran.

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "samples/export/page.h"
#include "samples/query/caveats.h"

// Of the listings of all recordings together, before compression.
#define LISTINGS_SIZE MIB(16)

void page_deinit(struct page *page)
{
	vector_deinit(&page->events);
	interner_deinit(&page->event_names);
	interner_deinit(&page->threads);
	stack_tree_deinit(&page->tree);
	interner_deinit(&page->places);
	interner_deinit(&page->bodies);
	interner_deinit(&page->thread_names);
	item_index_deinit(&page->row_index);
	vector_deinit(&page->rows);
	vector_deinit(&page->listed);
	buffer_deinit(&page->listings);
	buffer_deinit(&page->facts);
	vector_deinit(&page->shortfalls);
	interner_deinit(&page->strings);
}

// Each slice that a stack is seen in takes room, so only the longest recordings get coarse ones.
static uint32_t slices_for(const struct replay *replay)
{
	uint64_t first, last;
	replay_time_range(replay, &first, &last);
	const range_vector *times = &replay_selector(replay)->times;
	double part = !times->count;
	vector_for_each(range, times)
		if (range->first <= last && range->last >= first)
			part += (double)(MIN(range->last, last) - MAX(range->first, first)) /
				((double)(last - first) + 1);
	double samples = part * (double)replay_sample_count(replay);
	return samples <= 1e6 ? 1000000 : samples <= 3e6 ? 10000 : 1000;
}

// A body as this recording has it.
struct seen_body {
	struct function function;
	uint32_t body;
	uint64_t samples; // In it and in what it calls.
};

// A location's places, innermost first. There are several only where calls are inlined.
struct site {
	uint32_t first, count;
	uint32_t function; // That of its symbol.
	int32_t seen;	   // -1 without a symbol.
};

// Where a stack led from the root that it was last entered under.
struct entered_stack {
	uint32_t root, node;
	uint64_t samples;
};

struct intake {
	struct page *page;
	const struct profile *profile;
	VECTOR(struct site) sites; // By location.
	index_vector places, frames, events;
	VECTOR(struct entered_stack) stacks;
	struct table threads; // By the profile's: the page's, above its root.
	VECTOR(struct seen_body) seen;
	struct table seen_by_symbol;
	struct table explained; // Objects whose lack of names the page tells of.
};

static void intake_deinit(struct intake *intake)
{
	vector_deinit(&intake->sites);
	vector_deinit(&intake->places);
	vector_deinit(&intake->frames);
	vector_deinit(&intake->events);
	vector_deinit(&intake->stacks);
	table_deinit(&intake->threads);
	vector_deinit(&intake->seen);
	table_deinit(&intake->seen_by_symbol);
	table_deinit(&intake->explained);
}

// The same code is one body in every recording, wherever its kernel was loaded.
static struct pdata_error *add_body(struct page *page, const struct function *code,
				    uint32_t function, uint32_t *ret)
{
	const struct object_identity *identity = &code->object->identity;
	const struct symbol *symbol = code->symbol;
	bool moves = identity->kind == OBJECT_KERNEL || identity->kind == OBJECT_MODULE;
	struct span proof = identity->build_id;
	if (!proof.size)
		proof = object_code(code->object, symbol->address, symbol->size);
	uint64_t key[] = {function, symbol->address - (moves ? identity->start : 0), symbol->size,
			  XXH3_64bits(proof.data, proof.size)};
	TRY(interner_add(&page->bodies, span_of(key, sizeof(key)), ret));
	return vector_resize(&page->listed, page->bodies.keys.count);
}

static struct pdata_error *see_symbol(struct intake *intake, struct object *object,
				      const struct symbol *symbol, struct site *site)
{
	const struct table_slot *known = table_find(&intake->seen_by_symbol, (uintptr_t)symbol);
	site->seen = known ? known->value : intake->seen.count;
	if (known)
		return NULL;
	struct seen_body seen = {.function = {.object = object, .symbol = symbol}};
	TRY(add_body(intake->page, &seen.function, site->function, &seen.body));
	TRY(vector_append(&intake->seen, seen));
	return table_set(&intake->seen_by_symbol, (uintptr_t)symbol, site->seen);
}

static struct pdata_error *explain_site(struct intake *intake, struct object *object,
					const struct site *site)
{
	uint64_t key = (uint64_t)site->function << 32 | (object ? object->index + 1 : 0);
	if (table_find(&intake->explained, key))
		return NULL;
	TRY(table_set(&intake->explained, key, 0));
	struct page_shortfall added = {site->function, unnamed_shortfall(object)};
	const char **texts[] = {&added.shortfall.cause, &added.shortfall.remedy};
	for (size_t i = 0; i < ARRAY_SIZE(texts) && *texts[i]; i++) {
		*texts[i] = interner_string(&intake->page->strings, span_of_string(*texts[i]));
		if (!*texts[i])
			return error_no_memory();
	}
	return vector_append(&intake->page->shortfalls, added);
}

static struct pdata_error *add_site(struct intake *intake, const struct location *location)
{
	struct page *page = intake->page;
	TRY(result_name(page->named, location, &intake->frames));
	const struct named_frame *frames = page->named->frames.items;
	struct site site = {intake->places.count, intake->frames.count,
			    page->first_function + frames[*vector_last(&intake->frames)].function,
			    -1};

	struct page_place place = {.body = BODY_UNKNOWN};
	const struct symbol *symbol = location_symbol(location);
	uint64_t address;
	if (symbol && location_address(location, &address)) {
		TRY(see_symbol(intake, location->object, symbol, &site));
		place.body = intake->seen.items[site.seen].body;
		place.offset = address - symbol->address;
	}
	if (!symbol || symbol_is_unnamed(symbol))
		TRY(explain_site(intake, location->object, &site));
	vector_for_each(frame, &intake->frames) {
		uint32_t index;
		place.function = page->first_function + frames[*frame].function;
		TRY(interner_add(&page->places, span_of(&place, sizeof(place)), &index));
		TRY(vector_append(&intake->places, index));
	}
	return vector_append(&intake->sites, site);
}

static struct pdata_error *add_event(struct intake *intake, const struct event *from)
{
	struct page *page = intake->page;
	uint32_t index;
	TRY(interner_add(&page->event_names, span_of_string(from->name), &index));
	TRY(vector_resize(&page->events, page->event_names.keys.count));
	page->events.items[index].name = interner_key(&page->event_names, index);
	page->events.items[index].is_clock =
		from->attr.type == ATTR_TYPE_SOFTWARE && from->attr.config <= SOFTWARE_TASK_CLOCK;
	intake->events.items[from->index] = index;
	return NULL;
}

// *root is that of the thread's stacks.
static struct pdata_error *add_thread(struct page *page, const struct thread *from, uint32_t *index,
				      uint32_t *root)
{
	bool has_ids = page->named->query.by_thread;
	struct page_thread thread = {.pid = has_ids ? from->pid : -1,
				     .tid = has_ids ? from->tid : -1};
	TRY(interner_add(&page->thread_names, span_of_string(from->comm), &thread.name));
	TRY(interner_add(&page->threads, span_of(&thread, sizeof(thread)), index));

	*root = TREE_ROOT;
	if (page->is_comparison) // The names of threads change with that of a program.
		return NULL;
	uint32_t place;
	TRY(interner_add(
		&page->places,
		span_of(&(struct page_place){thread.name, BODY_THREAD}, sizeof(struct page_place)),
		&place));
	return stack_tree_descend(&page->tree, place, root);
}

static struct pdata_error *find_thread(struct intake *intake, const struct thread *from,
				       uint32_t *index, uint32_t *root)
{
	const struct table_slot *known = table_find(&intake->threads, (uintptr_t)from);
	if (known) {
		*index = known->value >> 32;
		*root = known->value;
		return NULL;
	}
	TRY(add_thread(intake->page, from, index, root));
	return table_set(&intake->threads, (uintptr_t)from, (uint64_t)*index << 32 | *root);
}

static struct pdata_error *enter_stack(struct intake *intake, const struct stack *stack,
				       uint32_t *node)
{
	for (uint32_t i = stack->depth; i-- > 0;) {
		const struct site *site = &intake->sites.items[stack->locations[i]];
		for (uint32_t level = site->count; level-- > 0;)
			TRY(stack_tree_descend(&intake->page->tree,
					       intake->places.items[site->first + level], node));
	}
	return NULL;
}

static struct pdata_error *add_row(struct intake *intake, const struct profile_row *from)
{
	struct page *page = intake->page;
	struct page_row row = {.event = intake->events.items[from->event],
			       .slice = from->slice,
			       .side = page->side};
	uint32_t root;
	TRY(find_thread(intake, from->thread, &row.thread, &root));
	struct entered_stack *entered = &intake->stacks.items[from->stack];
	if (!entered->node || entered->root != root) {
		entered->node = entered->root = root;
		TRY(enter_stack(intake, &intake->profile->stacks.items[from->stack],
				&entered->node));
	}
	entered->samples += from->samples;
	row.node = entered->node;

	// Only the rows of several recordings are often alike, and those have no slices.
	uint32_t index = page->rows.count;
	TRY(page->slices ? vector_append(&page->rows, row)
			 : item_index_add(&page->row_index, &page->rows, row,
					  offsetof(struct page_row, tally), &index));
	tally_add(&page->rows.items[index].tally, (struct tally){from->samples, from->period});
	struct named_event *event = &page->events.items[row.event];
	event->samples = add_saturating(event->samples, from->samples);
	event->period = add_saturating(event->period, from->period);
	return NULL;
}

static void weigh_bodies(struct intake *intake)
{
	for (size_t index = 0; index < intake->stacks.count; index++) {
		const struct stack *stack = &intake->profile->stacks.items[index];
		for (uint32_t i = 0; i < stack->depth; i++) {
			int32_t seen = intake->sites.items[stack->locations[i]].seen;
			if (seen >= 0)
				intake->seen.items[seen].samples +=
					intake->stacks.items[index].samples;
		}
	}
}

// BPF code comes first, since it is small and exists nowhere else.
static int compare_seen(const void *left, const void *right)
{
	const struct seen_body *a = left, *b = right;
	return COMPARE(b->function.object->identity.kind == OBJECT_BPF,
		       a->function.object->identity.kind == OBJECT_BPF)
		       ?: COMPARE(b->samples, a->samples) ?: COMPARE(a->body, b->body);
}

static struct pdata_error *add_listings(struct intake *intake)
{
	struct page *page = intake->page;
	// Each recording may use half of what is left, and the last all of it.
	size_t room = LISTINGS_SIZE - MIN(page->listings.size, LISTINGS_SIZE);
	bool is_last = page->recordings + 1 == page->recordings_due;
	size_t limit = page->listings.size + (is_last ? room : room / 2);

	weigh_bodies(intake);
	vector_sort(&intake->seen, compare_seen);
	vector_for_each(seen, &intake->seen) {
		enum page_listed *listed = &page->listed.items[seen->body];
		if (*listed == LISTED_CODE || page->listings.size >= limit)
			continue;
		AUTO(annotation_deinit) struct annotation annotation = {0};
		TRY(annotation_build(&annotation, intake->profile->replay, &seen->function,
				     &(struct annotation_options){0}));
		enum page_listed found =
			annotation.instructions.count ? LISTED_CODE : LISTED_SHORTFALL;
		if (found != *listed)
			TRY(page_add_listing(page, seen->body, &annotation));
		*listed = found;
	}
	return NULL;
}

static struct pdata_error *add_profile(struct page *page, const struct profile *profile)
{
	AUTO(intake_deinit) struct intake intake = {.page = page, .profile = profile};
	const struct recording *recording = replay_recording(profile->replay);
	TRY(page_add_facts(page, recording));
	TRY(vector_resize(&intake.events, recording->events.count));
	vector_for_each(event, &recording->events)
		TRY(add_event(&intake, *event));
	vector_for_each(location, &profile->locations)
		TRY(add_site(&intake, location));
	TRY(vector_resize(&intake.stacks, profile->stacks.count));
	vector_for_each(row, &profile->rows)
		TRY(add_row(&intake, row));
	TRY(add_listings(&intake));

	uint64_t first, last;
	replay_time_range(profile->replay, &first, &last);
	page->duration = add_saturating(page->duration, last - first);
	page->recordings++;
	return objects_check(replay_objects(profile->replay));
}

struct pdata_error *page_add(struct page *page, struct replay *replay, struct caveats *caveats)
{
	AUTO(query_plan_deinit) struct query_plan plan = {0};
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(result_plan(page->named, replay, &plan));
	if (page->recordings_due == 1)
		plan.options.slices = page->slices = slices_for(replay);
	plan.options.merge_functions = false; // The page annotates code.
	TRY(profile_build(&profile, replay, &plan.options));
	if (page->is_comparison)
		TRY(result_add_profile(page->named, &profile));
	TRY(add_profile(page, &profile));
	return caveats_add_profile(caveats, &profile);
}
