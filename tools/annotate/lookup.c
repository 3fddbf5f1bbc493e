#include "tools/annotate/lookup.h"

#include <fnmatch.h>

#include "format/base/buffer.h"
#include "tools/cli/suggest.h"

enum {
	BPF_TAG_DIGITS = 16,
	SUGGESTIONS = 6,
};

struct near_name {
	const char *name;
	size_t distance;
};

struct search {
	const struct lookup *lookup;
	const char *name;
	struct matches *matches;
	struct pdata_error *(*visit)(struct search *search, const struct function *function);
	bool loosely;
	struct near_name suggestions[SUGGESTIONS]; // Nearest first.
};

// A BPF function's own name, without the kernel's "bpf_prog_<tag>_".
static const char *bare_name(const char *name)
{
	static const char prefix[] = "bpf_prog_";
	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return name;
	const char *tag = name + strlen(prefix);
	bool has_tag = strspn(tag, "0123456789abcdef") == BPF_TAG_DIGITS;
	return has_tag && tag[BPF_TAG_DIGITS] == '_' ? tag + BPF_TAG_DIGITS + 1 : name;
}

// Loosely, "f" also means the compiler's "f.isra.0", "space::f" and "f<int>".
static bool name_matches(const struct search *search, const char *name)
{
	const char *wanted = search->name;
	size_t size = strlen(wanted);
	if (strncmp(name, wanted, size) == 0 && (!name[size] || name[size] == '@'))
		return strcmp(name + size, "@plt") != 0 || search->loosely;
	if (strpbrk(wanted, "*?[") && !strstr(wanted, "operator"))
		return fnmatch(wanted, name, 0) == 0;
	for (const char *part = name; search->loosely && part; part = strstr(part + 1, "::")) {
		const char *start = part + strspn(part, ":");
		if (strncmp(start, wanted, size) == 0 && strchr(".<(", start[size]))
			return true;
		if (!*part)
			break;
	}
	return false;
}

static struct pdata_error *take_if_named(struct search *search, const struct function *function)
{
	const char *name = function->symbol->name;
	bool matches =
		name_matches(search, name) || name_matches(search, bare_name(name)) ||
		name_matches(search, symbol_display_name(function->object, function->symbol));
	return matches ? vector_append(&search->matches->all, *function) : NULL;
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

// Sampled functions count as nearer than others.
static struct pdata_error *note_if_near(struct search *search, const struct function *function)
{
	const char *name = bare_name(symbol_display_name(function->object, function->symbol));
	struct near_name new = {name, nearness(search->name, name)};
	if (new.distance == SIZE_MAX)
		return NULL;
	if (function->hits.count)
		new.distance /= 4;
	for (size_t i = 0; i < SUGGESTIONS; i++)
		if (search->suggestions[i].name && strcmp(search->suggestions[i].name, name) == 0)
			return NULL;
	for (size_t i = 0; i < SUGGESTIONS && new.name; i++) {
		struct near_name old = search->suggestions[i];
		if (!old.name || new.distance < old.distance) {
			search->suggestions[i] = new;
			new = old;
		}
	}
	return NULL;
}

static bool is_generated(const struct object *object)
{
	return object->identity.kind == OBJECT_BPF || object->identity.kind == OBJECT_STUB;
}

static struct pdata_error *visit_unsampled(struct search *search, bool generated)
{
	const struct lookup *lookup = search->lookup;
	struct objects *objects = replay_objects(lookup->replay);
	for (size_t i = 0; i < objects_count(objects); i++) {
		struct object *object = objects_get(objects, i);
		if (is_generated(object) != generated ||
		    !lookup->filter->accepts(lookup->filter->context, object))
			continue;
		const struct symbol *const *symbols;
		size_t count = object_symbols(object, &symbols);
		for (size_t j = 0; j < count; j++)
			if (!functions_find(lookup->sampled, symbols[j]))
				TRY(search->visit(search, &(struct function){object, symbols[j]}));
	}
	return objects_check(objects);
}

// Loading the objects that have no samples is slow, so that is the last resort.
static struct pdata_error *visit_functions(struct search *search)
{
	vector_for_each(function, &search->lookup->sampled->all)
		TRY(search->visit(search, function));
	TRY(visit_unsampled(search, true));
	return search->matches->all.count ? NULL : visit_unsampled(search, false);
}

static struct pdata_error *not_found(struct search *search)
{
	search->visit = note_if_near;
	TRY(visit_functions(search));
	AUTO(buffer_deinit) struct buffer names = {0};
	for (size_t i = 0; i < SUGGESTIONS && search->suggestions[i].name; i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", search->suggestions[i].name);

	struct pdata_error *error =
		error_new(ERROR_NOT_FOUND, "%s: no known function is named '%s'",
			  replay_recording(search->lookup->replay)->name, search->name);
	if (names.size)
		return error_remedy(error, "Did you mean %s?", buffer_string(&names));
	return error_remedy(error, "`pdata report` lists the functions that have samples.");
}

static int compare_matches(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	if (is_generated(a->object) != is_generated(b->object))
		return is_generated(a->object) ? -1 : 1;
	int order = is_generated(a->object)
			    ? COMPARE(a->object->identity.from, b->object->identity.from)
			    : 0;
	return order ?: function_compare(a, b);
}

struct pdata_error *lookup_functions(const struct lookup *lookup, const char *name,
				     struct matches *matches)
{
	struct search search = {lookup, name, matches, take_if_named};
	TRY(visit_functions(&search));
	if (!matches->all.count) {
		search.loosely = true;
		TRY(visit_functions(&search));
	}
	vector_sort(&matches->all, compare_matches);
	return matches->all.count ? NULL : not_found(&search);
}
