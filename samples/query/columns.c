#include "samples/query/columns.h"

#include "format/text/words.h"
#include "samples/query/field.h"

enum {
	LIMIT_COLUMNS = 256,
};

static const struct {
	const char *word;
	enum column_kind kind;
	unsigned least_arguments, most_arguments;
} measures[] = {
	{"samples", COLUMN_SAMPLES, 0, 1},
	{"sample", COLUMN_SAMPLES, 0, 1},
	{"period", COLUMN_PERIOD, 0, 1},
	{"overhead", COLUMN_OVERHEAD, 0, 1},
	{"overhead_children", COLUMN_CHILDREN, 0, 1},
	{"ratio", COLUMN_RATIO, 2, 2},
	{"count", COLUMN_COUNT, 1, 1},
	{"sum", COLUMN_SUM, 1, 1},
	{"min", COLUMN_MIN, 1, 1},
	{"max", COLUMN_MAX, 1, 1},
	{"max_at", COLUMN_MAX_AT, 1, 1},
	{"mean", COLUMN_MEAN, 1, 1},
};

void column_specs_deinit(struct column_specs *specs)
{
	vector_deinit(&specs->list);
	vector_deinit(&specs->order);
	arena_deinit(&specs->arena);
}

static struct pdata_error *no_such_measure(const char *text)
{
	return error_remedy(
		error_new(ERROR_USAGE, "'%s' is no measure", text),
		"Write samples, period, overhead, ratio(EVENT,EVENT), or sum(FIELD) with "
		"any of count, sum, min, max, max_at, mean and a percentile such as p99.");
}

static bool parse_percentile(const char *text, size_t size, double *ret)
{
	char *end;
	*ret = strtod(text + 1, &end);
	return *text == 'p' && size > 1 && end == text + size && *ret >= 0 && *ret <= 100;
}

static struct pdata_error *parse_expression(struct arena *arena, const char *text,
					    struct column_spec *spec)
{
	if (strcmp(text, "ipc") == 0)
		text = "ratio(instructions,cycles)";
	size_t size = strcspn(text, "("), length = strlen(text), count = 0;
	if (text[size] && text[length - 1] != ')')
		return no_such_measure(text);
	const char *arguments[3] = {0};
	struct span rest = span_slice(span_of(text, length - 1), size + 1, length), word;
	while (count < ARRAY_SIZE(arguments) && words_next(&rest, &word))
		if (!(arguments[count++] = arena_copy(arena, word)))
			return error_no_memory();

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		if (span_is(span_of(text, size), measures[i].word) &&
		    count >= measures[i].least_arguments && count <= measures[i].most_arguments)
			spec->kind = measures[i].kind;
	if (!spec->kind && count == 1 && parse_percentile(text, size, &spec->percentile))
		spec->kind = COLUMN_PERCENTILE;
	if (!spec->kind && text[size])
		return no_such_measure(text);
	if (!spec->kind || spec->kind >= COLUMN_COUNT)
		spec->field = spec->kind ? arguments[0] : text;
	else
		memcpy(spec->events, arguments, sizeof(spec->events));
	return NULL;
}

static bool are_alike(const struct column_spec *a, const struct column_spec *b)
{
	if (strcmp(a->name, b->name) == 0)
		return true;
	if (a->kind != b->kind || a->is_renamed || b->is_renamed)
		return false;
	if (a->kind != COLUMN_KEY)
		return a->kind < COLUMN_RATIO && !a->events[0] && !b->events[0];
	const struct query_field *field = field_find(span_of_string(a->field), NULL);
	return field && field == field_find(span_of_string(b->field), NULL);
}

// A bare name may refer to a renamed column, but two columns cannot be given one name.
static struct pdata_error *check_same(const struct column_spec *known,
				      const struct column_spec *spec)
{
	if (!spec->is_renamed ||
	    (known->kind == spec->kind && known->percentile == spec->percentile &&
	     strcmp(known->field ?: "", spec->field ?: "") == 0))
		return NULL;
	return error_new(ERROR_USAGE, "two columns are named '%s'", spec->name);
}

static struct pdata_error *add_column(struct column_specs *specs, struct span word, uint32_t *ret)
{
	char *text = arena_copy(&specs->arena, word);
	if (!text)
		return error_no_memory();
	struct column_spec spec = {.name = text};
	size_t size = strcspn(text, "=(");
	if (text[size] == '=') {
		spec.is_renamed = true;
		text[size] = '\0';
		text += size + 1;
	}
	if (!*text || !*spec.name)
		return error_new(ERROR_USAGE, "a list of fields has an empty item");
	TRY(parse_expression(&specs->arena, text, &spec));
	for (*ret = 0; *ret < specs->list.count; ++*ret)
		if (are_alike(&specs->list.items[*ret], &spec))
			return check_same(&specs->list.items[*ret], &spec);
	if (specs->list.count == LIMIT_COLUMNS)
		return error_new(ERROR_USAGE, "a table may have %d columns", LIMIT_COLUMNS);
	return vector_append(&specs->list, spec);
}

struct pdata_error *column_specs_parse(struct column_specs *specs, const char *keys,
				       const char *shown)
{
	uint32_t index = 0;
	for_each_word(word, shown)
		TRY(add_column(specs, word, &index));
	size_t sorted = 0;
	for_each_word(word, keys) {
		TRY(add_column(specs, word, &index));
		TRY(vector_append(&specs->order, index));
		if (specs->list.items[index].kind != COLUMN_KEY ||
		    (specs->order.count == 1 && span_is(word, "time")))
			sorted = specs->order.count;
	}
	specs->order.count = sorted;
	return NULL;
}
