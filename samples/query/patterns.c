#include "samples/query/patterns.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "format/features/bpf.h"
#include "format/text/words.h"

static enum fit fit_of(const char *pattern, const char *name)
{
	size_t size = strlen(pattern);
	if (strncmp(name, pattern, size) == 0 && (!name[size] || name[size] == '@'))
		return strcmp(name + size, "@plt") == 0 ? FIT_LOOSE : FIT_EXACT;
	if (strpbrk(pattern, "*?[") && !strstr(pattern, "operator") &&
	    fnmatch(pattern, name, 0) == 0)
		return FIT_EXACT;
	for (const char *at = name; size && (at = strstr(at, pattern)); at++)
		if ((at == name || at[-1] == ':') && strchr(".<(", at[size]))
			return FIT_LOOSE;
	return FIT_NONE;
}

enum fit pattern_fit(const char *pattern, const char *name)
{
	const char *bare = bpf_bare_name(name);
	enum fit fit = fit_of(pattern, name), bare_fit = bare == name ? fit : fit_of(pattern, bare);
	return MAX(fit, bare_fit);
}

// Brackets are part of many names, such as "[kernel.kallsyms]", so alone they make no pattern.
static bool pattern_takes_object(const char *pattern, const char *dso, const char *path)
{
	if (strpbrk(pattern, "*?"))
		return fnmatch(pattern, dso, 0) == 0 || fnmatch(pattern, path, 0) == 0;
	return strcmp(basename(pattern), dso) == 0 || strcmp(pattern, dso) == 0 ||
	       strcmp(pattern, path) == 0;
}

// A name may itself hold a comma, so the whole of each list is a pattern too.
bool list_takes_object(const char *list, const char *dso, const char *path)
{
	if (!list || pattern_takes_object(list, dso, path))
		return true;
	for_each_word(word, list) {
		char pattern[PATH_MAX];
		snprintf(pattern, sizeof(pattern), "%.*s", SPAN_ARGS(word));
		if (pattern_takes_object(pattern, dso, path))
			return true;
	}
	return false;
}

struct pdata_error *name_lists_init(struct name_lists *lists, const char *functions,
				    const char *objects)
{
	lists->objects = objects;
	if (functions)
		TRY(vector_append(&lists->functions, (struct name_pattern){functions, FIT_LOOSE}));
	for_each_word(word, functions) {
		const char *text = arena_copy(&lists->arena, word);
		if (!text)
			return error_no_memory();
		if (strcmp(text, functions) != 0)
			TRY(vector_append(&lists->functions,
					  (struct name_pattern){text, FIT_LOOSE}));
	}
	return NULL;
}

void name_lists_deinit(struct name_lists *lists)
{
	vector_deinit(&lists->functions);
	arena_deinit(&lists->arena);
}

enum fit pattern_fit_function(const char *pattern, const struct frame_name *name)
{
	if (!name->function)
		return strcmp(pattern, "[unknown]") == 0 ? FIT_EXACT : FIT_NONE;
	enum fit shown = pattern_fit(pattern, name->function);
	if (shown == FIT_EXACT || strcmp(name->function, name->system_name) == 0)
		return shown;
	enum fit mangled = pattern_fit(pattern, name->system_name);
	return MAX(shown, mangled);
}

void name_lists_learn(struct name_lists *lists, const struct frame_name *name)
{
	vector_for_each(pattern, &lists->functions)
		if (pattern->best != FIT_EXACT &&
		    pattern_fit_function(pattern->text, name) == FIT_EXACT &&
		    list_takes_object(lists->objects, name->dso, name->path))
			pattern->best = FIT_EXACT;
}

bool name_lists_take(const struct name_lists *lists, const struct frame_name *name)
{
	if (!list_takes_object(lists->objects, name->dso, name->path))
		return false;
	vector_for_each(pattern, &lists->functions)
		if (pattern_fit_function(pattern->text, name) >= pattern->best)
			return true;
	return !lists->functions.count;
}
