#include "samples/annotate/lookup.h"

#include <ctype.h>
#include <pthread.h>

#include "format/features/bpf.h"
#include "format/text/suggest.h"
#include "readers/symbols/demangle.h"
#include "samples/embed/embed.h"
#include "samples/query/patterns.h"

enum {
	SUGGESTIONS = 6,
};

struct near_name {
	const char *name;
	size_t distance;
};

struct search {
	const struct wanted *query;
	const struct functions *sampled;
	struct object *object; // The one being visited.
	struct span word;      // What every name that fits holds.
	struct buffer demangled;

	enum fit fit;
	VECTOR(struct function) found;	    // With that fit. Aliases repeat a function.
	struct near_name near[SUGGESTIONS]; // Nearest first.
};

static bool is_listed(const struct wanted *query, const struct object *object)
{
	return list_takes_object(query->dsos, object->name, object->path);
}

static void search_deinit(struct search *search)
{
	buffer_deinit(&search->demangled);
	vector_deinit(&search->found);
}

// Demangling every name of a large library is slow. What is wanted starts with an identifier, which
// a mangled name spells out too, unless the mangling has a code for it.
static struct span spelled_word(const char *wanted)
{
	static const char *const coded[] = {"operator", "std", "(anonymous", "non-virtual",
					    "virtual"};
	for (size_t i = 0; i < ARRAY_SIZE(coded); i++)
		if (strncmp(wanted, coded[i], strlen(coded[i])) == 0)
			return span_of(wanted, 0);
	size_t size = 0;
	while (isalnum((uint8_t)wanted[size]) || wanted[size] == '_')
		size++;
	return span_of(wanted, size);
}

static struct pdata_error *take_if_named(void *context, const struct symbol *named)
{
	struct search *search = context;
	const char *wanted = search->query->name;
	if (!memmem(named->name, strlen(named->name), search->word.data, search->word.size))
		return NULL;
	enum fit fit = pattern_fit(wanted, named->name);
	search->demangled.size = 0;
	if (fit != FIT_EXACT && demangle(named->name, &search->demangled))
		fit = MAX(fit, pattern_fit(wanted, buffer_string(&search->demangled)));
	if (fit == FIT_NONE || fit < search->fit)
		return NULL;

	const struct symbol *symbol = object_symbol(search->object, named->address);
	if (!symbol || symbol->address != named->address)
		return NULL;
	if (fit > search->fit)
		search->found.count = 0;
	search->fit = fit;
	const struct function *sampled =
		search->sampled ? functions_find(search->sampled, symbol) : NULL;
	return vector_append(&search->found,
			     sampled ? *sampled : (struct function){search->object, symbol});
}

static struct pdata_error *visit(struct search *search, struct object *object, struct span word,
				 struct pdata_error *(*visitor)(void *, const struct symbol *))
{
	search->object = object;
	return is_listed(search->query, object) ? object_visit_names(object, word, visitor, search)
						: NULL;
}

static struct pdata_error *search_object(struct search *search, struct object *object)
{
	const char *wanted = search->query->name;
	search->word = spelled_word(wanted);
	// These can match the names that pdata makes up, such as "f@plt".
	bool needs_all = strpbrk(wanted, "@*?[");
	return visit(search, object, needs_all ? span_of(NULL, 0) : search->word, take_if_named);
}

// Workers ask about the same objects, and the answers are costly, so they share them.
struct sieve {
	const struct wanted *query;
	pthread_mutex_t *lock;
	struct table *answers;
};

static struct pdata_error *wants(const void *context, struct object *object, bool *ret)
{
	const struct sieve *sieve = context;
	pthread_mutex_lock(sieve->lock);
	const struct table_slot *answer = table_find(sieve->answers, object->index);
	*ret = answer ? answer->value : is_listed(sieve->query, object);
	pthread_mutex_unlock(sieve->lock);
	if (answer || !sieve->query->name)
		return NULL;

	AUTO(search_deinit) struct search search = {sieve->query};
	TRY(search_object(&search, object));
	*ret = search.fit != FIT_NONE;
	pthread_mutex_lock(sieve->lock);
	struct pdata_error *error = table_set(sieve->answers, object->index, *ret);
	pthread_mutex_unlock(sieve->lock);
	return error;
}

struct pdata_error *wanted_profile(const struct wanted *query, struct replay *replay,
				   struct profile *profile)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	AUTO(table_deinit) struct table answers = {0};
	struct profile_options options = {
		.merge_threads = true,
		.wants = query->name || query->dsos ? wants : NULL,
		.context = &(struct sieve){query, &lock, &answers},
	};
	return profile_build(profile, replay, &options);
}

static bool found_samples(const struct search *search)
{
	vector_for_each(function, &search->found)
		if (function->hits.count)
			return true;
	return false;
}

// Loading the objects that have no samples is slow, so that is the last resort.
static struct pdata_error *search_objects(struct search *search, struct objects *objects)
{
	AUTO(table_deinit) struct table likely = {0};
	vector_for_each(function, &search->sampled->all)
		TRY(table_set(&likely, function->object->index, true));
	for (size_t i = 0; i < objects_count(objects); i++)
		if (object_is_kernel_generated(objects_get(objects, i)))
			TRY(table_set(&likely, i, true));

	for (size_t i = 0; i < objects_count(objects); i++)
		if (table_find(&likely, i))
			TRY(search_object(search, objects_get(objects, i)));
	bool is_settled = search->fit == FIT_EXACT || found_samples(search);
	for (size_t i = 0; !is_settled && i < objects_count(objects); i++)
		if (!table_find(&likely, i))
			TRY(search_object(search, objects_get(objects, i)));
	return objects_check(objects);
}

static int compare_matches(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	if (!a->hits.count != !b->hits.count)
		return a->hits.count ? -1 : 1;
	if (object_is_kernel_generated(a->object) != object_is_kernel_generated(b->object))
		return object_is_kernel_generated(a->object) ? -1 : 1;
	int order = object_is_kernel_generated(a->object)
			    ? COMPARE(a->object->identity.from, b->object->identity.from)
			    : 0;
	return order ?: function_compare(a, b);
}

struct pdata_error *wanted_find(const struct wanted *query, struct replay *replay,
				const struct functions *sampled, struct matches *matches)
{
	AUTO(search_deinit) struct search search = {query, sampled};
	TRY(search_objects(&search, replay_objects(replay)));
	vector_sort(&search.found, compare_matches);

	// Every program has a main, and the ones that ran are those of interest.
	bool has_samples = found_samples(&search);
	vector_for_each(function, &search.found) {
		bool repeats =
			function > search.found.items && function[-1].symbol == function->symbol;
		if (!repeats && (function->hits.count || !has_samples ||
				 object_is_kernel_generated(function->object)))
			TRY(vector_append(&matches->all, *function));
	}
	return NULL;
}

struct pdata_error *wanted_find_inlined(const struct wanted *query, const struct profile *profile,
					const struct functions *sampled, struct matches *matches)
{
	AUTO(table_deinit) struct table found = {0}; // By symbol.
	enum fit best = FIT_LOOSE;
	vector_for_each(location, &profile->locations) {
		if (!location->object || !is_listed(query, location->object))
			continue;
		struct code_lookup lookup = code_look_up(location, NAMING_INLINES);
		for (size_t level = 0; level < lookup.inlined_count; level++) {
			struct frame_name name = code_name(&lookup, level);
			enum fit fit = pattern_fit_function(query->name, &name);
			if (fit > best) {
				best = fit;
				matches->all.count = 0;
				table_deinit(&found);
			}
			if (fit < best || table_find(&found, (uintptr_t)name.symbol))
				continue;
			const struct function *hot = functions_find(sampled, name.symbol);
			TRY(table_set(&found, (uintptr_t)name.symbol, true));
			TRY(vector_append(&matches->all,
					  hot ? *hot
					      : (struct function){name.object, name.symbol}));
		}
	}
	vector_sort(&matches->all, function_compare);
	return objects_check(replay_objects(profile->replay));
}

// A name is near if it is a slip of the fingers away, or holds what was typed.
static size_t nearness(const char *wanted, const char *name)
{
	size_t wanted_size = strlen(wanted), size = strlen(name), slips = 1 + wanted_size / 4;
	if (size <= wanted_size + slips && wanted_size <= size + slips) {
		size_t distance = edit_distance(wanted, name);
		if (distance <= slips)
			return distance;
	}
	return strcasestr(name, wanted) ? slips + size - wanted_size : SIZE_MAX;
}

static void offer(struct search *search, const char *name, bool has_samples)
{
	struct near_name new = {bpf_bare_name(name),
				nearness(search->query->name, bpf_bare_name(name))};
	if (new.distance == SIZE_MAX)
		return;
	if (has_samples)
		new.distance /= 4;
	for (size_t i = 0; i < SUGGESTIONS; i++)
		if (search->near[i].name && strcmp(search->near[i].name, new.name) == 0)
			return;
	for (size_t i = 0; i < SUGGESTIONS && new.name; i++) {
		struct near_name old = search->near[i];
		if (!old.name || new.distance < old.distance) {
			search->near[i] = new;
			new = old;
		}
	}
}

static struct pdata_error *offer_unsampled(void *context, const struct symbol *named)
{
	struct search *search = context;
	offer(search, symbol_display_name(search->object, named), false);
	return NULL;
}

struct pdata_error *wanted_not_found(const struct wanted *query, struct replay *replay,
				     const struct functions *sampled)
{
	AUTO(search_deinit) struct search search = {query, sampled};
	struct objects *objects = replay_objects(replay);
	vector_for_each(function, &sampled->all)
		if (is_listed(query, function->object))
			offer(&search, symbol_display_name(function->object, function->symbol),
			      true);
	for (size_t i = 0; i < objects_count(objects); i++)
		TRY(visit(&search, objects_get(objects, i), span_of(NULL, 0), offer_unsampled));

	AUTO(buffer_deinit) struct buffer names = {0};
	for (size_t i = 0; i < SUGGESTIONS && search.near[i].name; i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", search.near[i].name);
	struct pdata_error *error =
		error_new(ERROR_NOT_FOUND, "%s: no known function is named '%s'",
			  replay_recording(replay)->name, query->name);
	if (names.size)
		return error_remedy(error, "Did you mean %s?", buffer_string(&names));
	return error_remedy(error, "`pdata report` lists the functions that have samples.");
}
