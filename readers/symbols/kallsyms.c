#include "readers/symbols/kallsyms.h"

#include "readers/symbols/saved_text.h"

enum {
	PAGE = 4096,
	TYPICAL_LINE_SIZE = 40,
};

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	symbol_table_deinit(&symbols->functions);
	symbol_table_deinit(&symbols->variables);
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	buffer_deinit(&kallsyms->text);
	kernel_symbols_deinit(&kallsyms->core);
	vector_deinit(&kallsyms->module_lines);
}

static bool parse_line(char *at, struct kallsyms_line *ret)
{
	if (!saved_text_hex(&at, &ret->address) || !at[0] || !is_blank(at[1]))
		return false;
	ret->type = at[0];
	char *name = skip_blanks(at + 1), *end = name + strlen(name);
	ret->name = name;
	ret->module = NULL;
	char *bracket = end[-1] == ']' ? strrchr(name, '[') : NULL;
	if (bracket && bracket > name && is_blank(bracket[-1])) {
		ret->module = bracket + 1;
		end[-1] = '\0';
		while (is_blank(bracket[-1]))
			*--bracket = '\0';
	}
	// '$' starts Arm's mapping symbols, and ".L" an assembler's own labels.
	return name[0] && name[0] != '$' && !(name[0] == '.' && name[1] == 'L');
}

static struct pdata_error *add_line(struct kernel_symbols *symbols,
				    const struct kallsyms_line *line)
{
	struct symbol_entry entry = {
		.symbol = {line->address, UINT64_MAX - line->address, line->name},
		.binding = line->type >= 'a' ? BINDING_LOCAL : BINDING_GLOBAL,
		.open_ended = true,
	};
	switch (line->type) {
	case 'T':
	case 't':
	case 'W':
	case 'w':
		return symbol_table_add(&symbols->functions, entry);
	case 'A':
	case 'a':
		return NULL;
	default:
		// Nothing says how large a variable is, so only its first byte is named.
		entry.symbol.size = 1;
		return symbol_table_add(&symbols->variables, entry);
	}
}

// Nothing follows the last function to say where it ends. Like perf, allow it the next page, unless
// the functions that were cut off may lie there.
static struct pdata_error *finish(const struct kallsyms *kallsyms, struct kernel_symbols *symbols)
{
	TRY(symbol_table_finish(&symbols->functions));
	symbols->is_cut = kallsyms->is_cut;
	if (symbols->functions.entries.count) {
		struct symbol *last = &vector_last(&symbols->functions.entries)->symbol;
		last->size = MIN(last->size, PAGE + -last->address % PAGE);
		if (kallsyms->is_cut && last->address == kallsyms->last_address)
			last->size = kallsyms->cut_at > last->address
					     ? MIN(last->size, kallsyms->cut_at - last->address)
					     : 1;
	}
	return symbol_table_finish(&symbols->variables);
}

// Of a last line without a line end. Its name is whole if a module's bracket follows, or if it
// marks an end of the kernel. A line that belongs among earlier ones shows that the list was
// rearranged, which a copy that stopped early is not.
static bool may_be_cut(const struct kallsyms *kallsyms, char *text, uint64_t *address)
{
	static const char *const endings[] = {"]", " _etext", " _einittext", " _edata", " _end"};
	size_t length = strlen(text);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (length >= strlen(endings[i]) &&
		    strcmp(text + length - strlen(endings[i]), endings[i]) == 0)
			return false;
	if (!saved_text_hex(&text, address))
		return length && strspn(text, "0123456789abcdefABCDEFxX") == length;
	bool has_lower = false, has_higher = false;
	vector_for_each(entry, &kallsyms->core.functions.entries) {
		has_lower |= entry->symbol.address < *address;
		has_higher |= entry->symbol.address > *address;
	}
	return !has_lower || !has_higher;
}

struct pdata_error *kallsyms_parse(struct kallsyms *kallsyms)
{
	TRY(saved_text_decode(&kallsyms->text));
	TRY(vector_reserve(&kallsyms->core.functions.entries,
			   kallsyms->text.size / TYPICAL_LINE_SIZE));
	bool has_symbols = false, has_addresses = false;
	size_t at = 0;
	for (char *text; (text = saved_text_line(&kallsyms->text, &at));) {
		struct kallsyms_line line;
		kallsyms->is_cut =
			at > kallsyms->text.size && may_be_cut(kallsyms, text, &kallsyms->cut_at);
		if (kallsyms->is_cut)
			break;
		if (!parse_line(text, &line))
			continue;
		kallsyms->last_address = line.address;
		has_symbols = true;
		has_addresses |= line.address && line.type != 'A' && line.type != 'a';
		if (line.module)
			TRY(vector_append(&kallsyms->module_lines, line));
		else
			TRY(add_line(&kallsyms->core, &line));
	}
	if (!has_symbols)
		return error_remedy(
			error_new(ERROR_FORMAT, "no line has the form ADDRESS TYPE NAME"),
			"Give --kallsyms a copy of the recording host's /proc/kallsyms.");
	if (!has_addresses)
		return error_remedy(
			error_new(ERROR_FORMAT, "all its addresses are zero: the kernel hid them"),
			"Copy /proc/kallsyms again as root, with kernel.kptr_restrict below 2.");
	return finish(kallsyms, &kallsyms->core);
}

bool kallsyms_find(const struct kallsyms *kallsyms, const char *name, uint64_t *ret)
{
	const struct symbol *symbol = symbol_table_find_name(&kallsyms->core.functions, name);
	if (!symbol)
		symbol = symbol_table_find_name(&kallsyms->core.variables, name);
	if (symbol)
		*ret = symbol->address;
	return symbol != NULL;
}

static bool is_module(const char *listed, struct span name)
{
	for (size_t i = 0; i < name.size; i++)
		if (!listed[i] || (listed[i] == '-' ? '_' : (uint8_t)listed[i]) !=
					  (name.data[i] == '-' ? '_' : name.data[i]))
			return false;
	return !listed[name.size];
}

struct pdata_error *kallsyms_module(const struct kallsyms *kallsyms, struct span name,
				    struct kernel_symbols *ret)
{
	vector_for_each(line, &kallsyms->module_lines)
		if (is_module(line->module, name))
			TRY(add_line(ret, line));
	return finish(kallsyms, ret);
}
