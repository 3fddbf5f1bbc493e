#include "samples/diff/matching.h"

#include "samples/export/names.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define HASH_LENGTH 16 // Of a Rust symbol's hash, in hex digits.

void matching_deinit(struct matching *matching)
{
	vector_deinit(&matching->matches);
	for (enum side side = BEFORE; side < SIDES; side++)
		vector_deinit(&matching->of_function[side]);
	interner_deinit(&matching->strings);
	interner_deinit(&matching->keys);
}

static bool skip_prefix(const char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

// Whether the name ends with what a compiler adds to its copies and pieces of a function.
static bool is_build_suffix(const char *rest)
{
	static const char *const numbered[] = {".isra.",     ".constprop.",  ".part.",
					       ".lto_priv.", ".cold.",	     ".llvm.",
					       ".__uniq.",   ".specialized."};
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++) {
		if (skip_prefix(&rest, numbered[i]))
			return strspn(rest, DIGITS) > 0;
	}
	if (skip_prefix(&rest, "::h"))
		return strspn(rest, HEX_DIGITS) == HASH_LENGTH && !rest[HASH_LENGTH];
	return strcmp(rest, ".cold") == 0 || skip_prefix(&rest, " [clone .") ||
	       skip_prefix(&rest, " (.llvm.");
}

static void put_stable_name(struct buffer *out, const char *name)
{
	const char *rest = bpf_bare_name(name);
	if (rest != name) {
		buffer_printf(out, "bpf_prog_%s", rest);
		return;
	}
	for (rest = name; *rest && (rest == name || !is_build_suffix(rest));)
		rest += 1 + strcspn(rest + 1, ".: ");
	buffer_put(out, name, rest - name);
}

struct matcher {
	struct matching *matching;
	struct interner dsos[SIDES], build_ids[SIDES]; // Those that each profile has.
	struct buffer text;
};

static void matcher_deinit(struct matcher *matcher)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		interner_deinit(&matcher->dsos[side]);
		interner_deinit(&matcher->build_ids[side]);
	}
	buffer_deinit(&matcher->text);
}

static bool is_in_both(const struct interner sets[SIDES], const char *text)
{
	uint32_t index;
	return interner_find(&sets[BEFORE], span_of_string(text), &index) &&
	       interner_find(&sets[AFTER], span_of_string(text), &index);
}

static struct pdata_error *keep_text(struct matcher *matcher, const char **ret)
{
	TRY(buffer_check(&matcher->text));
	*ret = interner_string(&matcher->matching->strings, buffer_span(&matcher->text));
	matcher->text.size = 0;
	return *ret ? NULL : error_no_memory();
}

// `key_dso` is the object by which it matches. It is "" for one that only one profile has, which
// may have been renamed, as libfoo.so.1.2 is to libfoo.so.1.3.
static struct pdata_error *describe(struct matcher *matcher, const struct named_function *function,
				    struct match *match, const char **key_dso)
{
	// Generated code is in objects named after its tag or its process.
	bool is_generated = function->kind == CODE_BPF || function->kind == CODE_JIT;
	struct named_function stable = *function;
	if (is_generated)
		stable.dso = function->kind == CODE_BPF ? "[bpf]" : "[JIT]";
	*match = (struct match){.dso = stable.dso, .kind = function->kind};
	*key_dso = is_generated || !stable.name || is_in_both(matcher->dsos, stable.dso)
			   ? stable.dso
			   : "";

	AUTO(buffer_deinit) struct buffer scratch = {0};
	const char *name = function_label(&stable, &scratch), *rest = name;
	TRY(buffer_check(&scratch));
	if (!stable.name)
		buffer_put_string(&matcher->text, name);
	else if (skip_prefix(&rest, "bpf_trampoline_") && !is_in_both(matcher->dsos, function->dso))
		buffer_put_string(&matcher->text, "bpf_trampoline"); // Its key differs by kernel.
	else
		put_stable_name(&matcher->text, name);
	TRY(keep_text(matcher, &match->label));
	match->symbol = stable.name ? match->label : NULL;
	return NULL;
}

static struct pdata_error *add_function(struct matcher *matcher, enum side side,
					const struct named_function *function)
{
	struct matching *matching = matcher->matching;
	struct match match;
	const char *dso;
	TRY(describe(matcher, function, &match, &dso));
	buffer_put_string(&matcher->text, dso);
	TRY(keep_text(matcher, &dso));

	uintptr_t key[] = {(uintptr_t)match.symbol, (uintptr_t)dso, match.kind};
	uint32_t index;
	TRY(interner_add(&matching->keys, span_of(key, sizeof(key)), &index));
	TRY(vector_resize(&matching->matches, matching->keys.keys.count));
	matching->matches.items[index] = match;
	return vector_append(&matching->of_function[side], index);
}

static struct pdata_error *add_functions(struct matcher *matcher, enum side side,
					 const struct result *profile)
{
	AUTO(vector_deinit) VECTOR(const char *) build_ids = {0}; // By function.
	TRY(vector_resize(&build_ids, profile->functions.count));
	vector_for_each(frame, &profile->frames)
		build_ids.items[frame->function] = profile->mappings.items[frame->mapping].build_id;

	for (size_t i = 0; i < profile->functions.count; i++) {
		// A stripped function is named after its address, which holds in one build only.
		struct named_function function = profile->functions.items[i];
		const char *rest = function.name;
		if (rest && skip_prefix(&rest, "unnamed@") &&
		    !is_in_both(matcher->build_ids, build_ids.items[i]))
			function.name = NULL;
		TRY(add_function(matcher, side, &function));
	}
	return NULL;
}

struct pdata_error *matching_build(struct matching *matching,
				   const struct result *const profiles[SIDES])
{
	AUTO(matcher_deinit) struct matcher matcher = {.matching = matching};
	uint32_t index;
	for (enum side side = BEFORE; side < SIDES; side++) {
		vector_for_each(function, &profiles[side]->functions)
			TRY(interner_add(&matcher.dsos[side], span_of_string(function->dso),
					 &index));
		vector_for_each(mapping, &profiles[side]->mappings)
			TRY(interner_add(&matcher.build_ids[side],
					 span_of_string(mapping->build_id), &index));
	}
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(add_functions(&matcher, side, profiles[side]));
	return NULL;
}
