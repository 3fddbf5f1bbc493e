#include "tools/cli/help.h"

#include "samples/query/field.h"
#include "tools/cli/options.h"

enum {
	PAGE_WIDTH = 80,
	HELP_COLUMN = 28,
};

// The first option of the command with this one's letter, or with its name.
static const struct option_spec *first_like(const struct command *command,
					    const struct option_spec *wanted, bool by_letter)
{
	for (const struct option_group *group = NULL; (group = command_next_group(command, group));)
		for (const struct option_spec *option = group->options; !option_is_end(option);
		     option++)
			if (by_letter ? option->letter == wanted->letter
				      : option->name && !strcmp(option->name, wanted->name))
				return option;
	return wanted;
}

char help_option_letter(const struct command *command, const struct option_spec *option)
{
	return first_like(command, option, true) == option ? option->letter : '\0';
}

bool help_option_is_hidden(const struct command *command, const struct option_spec *option)
{
	return option->name && first_like(command, option, false) != option;
}

void help_option_synopsis(struct buffer *out, const struct command *command,
			  const struct option_spec *option)
{
	char letter = help_option_letter(command, option);
	if (letter)
		buffer_printf(out, "-%c%s", letter, option->name ? ", " : "");
	if (option->name)
		buffer_printf(out, "--%s", option->name);
	if (option->value && option->implied && !option->may_be_apart)
		buffer_printf(out, "[%s%s]", option->name ? "=" : "", option->value);
	else if (option->value)
		buffer_printf(out, " %s", option->value);
}

// Fill lines that start at `indent`, where the first already is. Newlines in the text are kept.
static void put_wrapped(struct buffer *out, const char *text, size_t indent)
{
	for (size_t column = indent; *text;) {
		size_t gap = strspn(text, " "), length = gap + strcspn(text + gap, " \n");
		if (*text == '\n' || (column > indent && column + length >= PAGE_WIDTH)) {
			buffer_put_byte(out, '\n');
			buffer_fill(out, ' ', indent);
			column = indent;
			text += *text == '\n' ? 1 : gap;
			continue;
		}
		buffer_put(out, text, length);
		column += length;
		text += length;
	}
	buffer_put_byte(out, '\n');
}

static void put_heading(struct buffer *out, const char *title)
{
	buffer_put_byte(out, '\n');
	console_style(out, STYLE_BOLD);
	buffer_printf(out, "%s:", title);
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
}

static void put_option(struct buffer *out, const struct command *command,
		       const struct option_spec *option)
{
	size_t start = out->size;
	buffer_fill(out, ' ', help_option_letter(command, option) ? 2 : 6);
	help_option_synopsis(out, command, option);
	size_t column = out->size - start;
	if (column + 2 > HELP_COLUMN) {
		buffer_put_byte(out, '\n');
		column = 0;
	}
	buffer_fill(out, ' ', HELP_COLUMN - column);
	put_wrapped(out, option->help, HELP_COLUMN);
}

static void put_commands(struct buffer *out, const struct command *const *commands)
{
	int width = 9;
	for (const struct command *const *each = commands; *each; each++)
		width = MAX(width, (int)strlen(command_word(*each)));
	put_heading(out, "Commands");
	for (; *commands; commands++)
		buffer_printf(out, "  %-*s  %s\n", width, command_word(*commands),
			      (*commands)->summary);
}

static void put_fields(struct buffer *out)
{
	for (const struct field_table *table = field_tables; table->title; table++) {
		put_heading(out, table->title);
		for (const struct query_field *field = table->fields; field->name; field++) {
			buffer_printf(out, "  %-*s", HELP_COLUMN - 2, field->name);
			put_wrapped(out, field->help, HELP_COLUMN);
		}
	}
	buffer_put_byte(out, '\n');
	put_wrapped(out, PAYLOAD_FIELDS_HELP, 0);
}

static void put_example(struct buffer *out, const struct example *example)
{
	buffer_printf(out, "  # %s\n  %s\n", example->what, example->line);
}

static void put_usage(struct buffer *out, const struct command *command)
{
	buffer_put_string(out, "Usage: ");
	if (command->run)
		buffer_printf(out, "pdata %s [OPTION]... %s\n%s", command->name,
			      command->operands ?: "", command->subcommands ? "       " : "");
	if (command->subcommands)
		buffer_printf(out, "pdata %s COMMAND [OPTION]...\n", command->name);
	buffer_put_byte(out, '\n');
}

void help_command(struct buffer *out, const struct command *command)
{
	put_usage(out, command);
	put_wrapped(out, command->description, 0);
	if (command->subcommands)
		put_commands(out, command->subcommands);
	for (const struct option_group *group = NULL;
	     command->run && (group = command_next_group(command, group));) {
		put_heading(out, group->title);
		for (const struct option_spec *option = group->options; !option_is_end(option);
		     option++)
			if (!help_option_is_hidden(command, option))
				put_option(out, command, option);
	}
	if (command->lists_fields)
		put_fields(out);
	put_heading(out, "Examples");
	for (const struct command *const *each = command->subcommands; each && *each; each++)
		put_example(out, (*each)->examples);
	for (const struct example *example = command->examples; example && example->line; example++)
		put_example(out, example);
}

void help_overview(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(out, "pdata: " PDATA_SUMMARY "\n\n"
			       "Usage: pdata COMMAND [OPTION]...\n"
			       "       pdata help [COMMAND] | --version\n");
	put_commands(out, commands);
	put_heading(out, "Examples");
	buffer_put_string(out, "  pdata capture -g -- ./server   # on the host; writes perf.data\n"
			       "  pdata report                   # anywhere, with nothing else\n"
			       "  pdata annotate\n");
}
