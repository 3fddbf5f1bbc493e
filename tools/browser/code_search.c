// Finds the code that a line of the table, a name or a call means.
#include "tools/browser/browser.h"

struct pdata_error *code_gather(struct browser *browser)
{
	struct code_view *code = &browser->code;
	TRY(browser->source->locate(browser->source, &browser->view, &code->located));
	code->versions.all.count = 0;
	functions_deinit(&code->sampled);
	struct thread only = view_thread(&browser->view);
	return functions_gather(&code->sampled, code->located.profile, &only);
}

// There may be none. What is gathered must be fresh.
static struct pdata_error *find(struct code_view *code, const char *name, const char *dsos,
				bool insists, struct matches *ret)
{
	struct wanted wanted = {name, dsos};
	TRY(wanted_find(&wanted, code->located.profile->replay, &code->sampled, ret));
	return ret->all.count || !insists
		       ? NULL
		       : wanted_not_found(&wanted, code->located.profile->replay, &code->sampled);
}

static void matches_deinit(struct matches *matches)
{
	vector_deinit(&matches->all);
}

struct pdata_error *code_find_versions(struct browser *browser, const char *name, const char *dsos)
{
	struct code_view *code = &browser->code;
	code->versions.all.count = 0;
	return find(code, name, dsos, false, &code->versions);
}

static const struct function *hottest_of(const struct matches *matches)
{
	const struct function *hottest = matches->all.items;
	vector_for_each(function, &matches->all)
		if (function->share > hottest->share)
			hottest = function;
	return hottest;
}

static struct pdata_error *go_to_function(struct browser *browser, const struct function *function)
{
	return code_go_to(browser,
			  (struct code_stop){function->object, function->symbol, AT_HOTTEST});
}

static struct pdata_error *open_named(struct browser *browser, const char *name, const char *dsos)
{
	AUTO(matches_deinit) struct matches matches = {0};
	TRY(code_gather(browser));
	TRY(find(&browser->code, name, dsos, true, &matches));
	browser->code.wanted = name;
	browser->code.wanted_dsos = dsos;
	return go_to_function(browser, hottest_of(&matches));
}

struct pdata_error *code_open_name(struct browser *browser, const char *name)
{
	return open_named(browser, name, NULL);
}

struct pdata_error *code_start(struct browser *browser, const char *name)
{
	struct code_view *code = &browser->code;
	struct groups *groups = &browser->grouped->groups;
	if (*name)
		TRY(open_named(browser, name, browser->view.grouping.dsos));
	for (size_t rank = 0; !code->stops.count && rank < browser->grouped->shown; rank++) {
		uint32_t frame = groups_ranked(groups, rank)->frame;
		if (named_frame_function(groups->result, frame)->name)
			TRY(code_open_frame(browser, frame));
	}
	code->opened_from = *name ? NULL : code->opened_from;
	return NULL;
}

// An object that lacks the name is among the caveats, with the cause.
static struct pdata_error *why_unnamed(const struct browser *browser, uint32_t frame)
{
	const struct result *result = &browser->counted->result;
	const char *path = result->mappings.items[result->frames.items[frame].mapping].path;
	vector_for_each(each, &browser->counted->caveats.unresolved) {
		if (strcmp(each->path, path) != 0)
			continue;
		struct pdata_error *error = error_new(ERROR_NOT_FOUND, "%s: %s", path, each->cause);
		return each->remedy ? error_remedy(error, "%s", each->remedy) : error;
	}
	return error_new(ERROR_NOT_FOUND, "these samples are in no known function");
}

// A result may have outlived the objects that it was named from, so functions go by their names.
struct pdata_error *code_open_frame(struct browser *browser, uint32_t frame)
{
	const struct result *result = &browser->counted->result;
	const struct named_function *function = named_frame_function(result, frame);
	if (!function->name)
		return why_unnamed(browser, frame);
	if (!function->symbol)
		return error_remedy(
			error_new(ERROR_NOT_FOUND, "%s has no code of its own here",
				  function->name),
			"It was inlined. Unfold its callers, and annotate one of those.");
	const char *name = browser_keep(browser, "%s", function->system_name ?: function->name);
	const char *dso =
		function->kind == CODE_BPF ? NULL : browser_keep(browser, "%s", function->dso);
	if (!name)
		return error_no_memory();
	AUTO(matches_deinit) struct matches matches = {0};
	TRY(code_gather(browser));
	TRY(find(&browser->code, name, dso, true, &matches));
	const struct function *chosen = hottest_of(&matches);
	vector_for_each(match, &matches.all)
		if (function->kind != CODE_BPF && match->symbol == function->symbol)
			chosen = match;
	browser->code.wanted = NULL;
	return go_to_function(browser, chosen);
}

// Whether the kernel's or a program's code could be calling it.
static bool is_within_reach(const struct object *caller, const struct object *callee)
{
	bool overlaps =
		(!object_has_until(callee) || callee->identity.until >= caller->identity.from) &&
		(!object_has_until(caller) || caller->identity.until >= callee->identity.from);
	return kind_is_in_kernel(caller->identity.kind) ==
		       kind_is_in_kernel(callee->identity.kind) &&
	       overlaps;
}

// Whether all of an object's samples are of processes in which the caller has none.
static struct pdata_error *runs_elsewhere(const struct profile *profile,
					  const struct object *caller, const struct object *callee,
					  bool *ret)
{
	AUTO(table_deinit) struct table processes = {0};
	vector_for_each(row, &profile->rows)
		if (profile->locations.items[row->leaf].object == caller)
			TRY(table_set(&processes, row->thread->pid, true));
	*ret = false;
	vector_for_each(row, &profile->rows) {
		if (profile->locations.items[row->leaf].object != callee)
			continue;
		*ret = processes.count && !table_find(&processes, row->thread->pid);
		if (!*ret)
			break;
	}
	return NULL;
}

// A direct call within an object says where it goes. Any other gives only a name, which must then
// be that of one function.
struct pdata_error *code_follow_call(struct browser *browser, const struct instruction *instruction)
{
	struct code_view *code = &browser->code;
	struct object *object = code->annotation.object;
	const char *target = instruction->target;
	size_t size = strlen(target);
	bool is_stub = size > strlen("@plt") && strcmp(target + size - strlen("@plt"), "@plt") == 0;
	const char *offset = strstr(target, "+0x");
	if (instruction->is_direct && !is_stub) {
		const char *text = instruction->text;
		uint64_t address =
			strtoull(strrchr(text, 'x') ? strrchr(text, 'x') + 1 : text, NULL, 16);
		const struct symbol *symbol = object_symbol(object, address);
		if (symbol)
			return code_go_to(browser,
					  (struct code_stop){object, symbol,
							     offset ? address - symbol->address
								    : AT_HOTTEST});
	}

	AUTO(matches_deinit) struct matches matches = {0};
	size = offset ? (size_t)(offset - target) : is_stub ? size - strlen("@plt") : size;
	const char *name = browser_keep(browser, "%.*s", (int)size, target);
	TRY(name ? find(code, name, NULL, false, &matches) : error_no_memory());
	size_t count = 0;
	vector_for_each(match, &matches.all) {
		bool is_foreign = false;
		if (!kind_is_in_kernel(object->identity.kind))
			TRY(runs_elsewhere(code->located.profile, object, match->object,
					   &is_foreign));
		if (!is_foreign && is_within_reach(object, match->object))
			matches.all.items[count++] = *match;
	}
	if (count == 1)
		return go_to_function(browser, matches.all.items);
	if (!count)
		return error_new(ERROR_NOT_FOUND,
				 "no function %s is known that this code could call", name);
	return error_remedy(
		error_new(ERROR_NOT_FOUND,
			  "%zu functions are called %s, and nothing tells which is meant", count,
			  name),
		"Find it in the table, with /.");
}
