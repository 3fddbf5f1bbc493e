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

// Nothing follows the last function to say where it ends. Like perf, allow it the next page.
static struct pdata_error *finish(struct kernel_symbols *symbols)
{
	TRY(symbol_table_finish(&symbols->functions));
	if (symbols->functions.entries.count) {
		struct symbol *last = &vector_last(&symbols->functions.entries)->symbol;
		last->size = MIN(last->size, PAGE + -last->address % PAGE);
	}
	return symbol_table_finish(&symbols->variables);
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
		if (!parse_line(text, &line))
			continue;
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
	return finish(&kallsyms->core);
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
	return finish(ret);
}
