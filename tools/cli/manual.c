// Man pages.
#include "samples/query/field.h"
#include "tools/cli/help.h"
#include "tools/cli/options.h"

// Text, then a newline. A blank line starts a paragraph, and any other newline breaks the line.
static void put_roff(struct buffer *out, const char *text)
{
	buffer_put_string(out, "\\&");
	for (; *text; text++) {
		if (*text == '\n') {
			bool is_blank = text[1] == '\n';
			buffer_put_string(out, is_blank ? "\n.PP\n\\&" : "\n.br\n\\&");
			text += is_blank;
		} else if (*text == '-') {
			buffer_put_string(out, "\\-");
		} else if (*text == '\\') {
			buffer_put_string(out, "\\e");
		} else if (*text == '\'') {
			buffer_put_string(out, "\\(aq");
		} else {
			buffer_put_byte(out, *text);
		}
	}
	buffer_put_byte(out, '\n');
}

static void put_title(struct buffer *out, const char *dash, const char *name, const char *summary)
{
	buffer_printf(out,
		      ".TH PDATA%s%s 1 \"\" \"pdata " PDATA_VERSION "\" \"pdata manual\"\n"
		      ".nh\n.ad l\n.SH NAME\npdata%s%s \\- %s\n.SH SYNOPSIS\n",
		      dash, name, dash, name, summary);
}

static void put_options(struct buffer *out, const struct command *command,
			const struct option_group *group)
{
	buffer_printf(out, ".SS %s\n", group->title);
	for (const struct option_spec *option = group->options; !option_is_end(option); option++) {
		if (help_option_is_hidden(command, option))
			continue;
		AUTO(buffer_deinit) struct buffer synopsis = {0};
		help_option_synopsis(&synopsis, command, option);
		buffer_put_string(out, ".TP\n.B ");
		put_roff(out, buffer_string(&synopsis));
		put_roff(out, option->help);
		out->failed |= synopsis.failed;
	}
}

static void put_synopsis(struct buffer *out, const struct command *command)
{
	buffer_printf(out, ".br\n.B pdata %s\n[OPTION]...\n", command->name);
	put_roff(out, command->operands ?: "");
}

static void put_examples(struct buffer *out, const struct example *examples)
{
	for (const struct example *example = examples; example->line; example++) {
		buffer_put_string(out, ".PP\n");
		put_roff(out, example->what);
		buffer_put_string(out, ".RS\n.EX\n");
		put_roff(out, example->line);
		buffer_put_string(out, ".EE\n.RE\n");
	}
}

static void put_fields(struct buffer *out)
{
	for (const struct field_table *table = field_tables; table->title; table++) {
		buffer_printf(out, ".SS %s\n", table->title);
		for (const struct query_field *field = table->fields; field->name; field++) {
			buffer_put_string(out, ".TP\n.B ");
			put_roff(out, field->name);
			put_roff(out, field->help);
		}
	}
	buffer_put_string(out, ".PP\n");
	put_roff(out, PAYLOAD_FIELDS_HELP);
}

// Each group of options, and then the examples under a heading of the given level.
static void put_reference(struct buffer *out, const struct command *command, const char *examples)
{
	for (const struct option_group *group = NULL; (group = command_next_group(command, group));)
		put_options(out, command, group);
	if (command->lists_fields)
		put_fields(out);
	buffer_put_string(out, examples);
	put_examples(out, command->examples);
}

void manual_command(struct buffer *out, const struct command *command)
{
	put_title(out, "\\-", command->name, command->summary);
	if (command->run)
		put_synopsis(out, command);
	for (const struct command *const *each = command->subcommands; each && *each; each++)
		put_synopsis(out, *each);
	buffer_put_string(out, ".SH DESCRIPTION\n");
	put_roff(out, command->description);
	if (command->run) {
		buffer_put_string(out, ".SH OPTIONS\n");
		put_reference(out, command, ".SH EXAMPLES\n");
	}
	for (const struct command *const *each = command->subcommands; each && *each; each++) {
		buffer_printf(out, ".SH \"pdata %s\"\n", (*each)->name);
		put_roff(out, (*each)->description);
		put_reference(out, *each, ".SS Examples\n");
	}
	buffer_put_string(out, ".SH SEE ALSO\n.BR pdata (1)\n");
}

void manual_overview(struct buffer *out, const struct command *const *commands)
{
	put_title(out, "", "", PDATA_SUMMARY);
	buffer_put_string(
		out,
		".B pdata\nCOMMAND [OPTION]...\n"
		".SH DESCRIPTION\n"
		"pdata writes one perf.data file that carries the names and code its samples need,\n"
		"and that stock perf still opens.\n"
		"Only capture, top and archive look at the running kernel.\n"
		"The other commands work on any host, on anyone's recording.\n"
		".SH COMMANDS\n");
	for (; *commands; commands++) {
		buffer_printf(out, ".TP\n.BR pdata\\-%s (1)\n", (*commands)->name);
		put_roff(out, (*commands)->summary);
	}
	buffer_put_string(
		out,
		".SH EXIT STATUS\n"
		".TP\n0\nDone.\n.TP\n1\nFailed.\n.TP\n2\nWrong usage.\n"
		".TP\n3\nThe input is damaged or unfinished; the output holds all that could be read.\n"
		".PP\ncapture passes on the status of its command.\n"
		".SH ENVIRONMENT\n"
		".TP\n.BR PDATA_PAGER \", \" PAGER\nThe pager; empty for none.\n"
		".TP\n.B NO_COLOR\nTurns colour off.\n"
		".TP\n.B TMPDIR\nWhere piped and compressed input is unpacked.\n"
		".TP\n.B DEBUGINFOD_URLS\nThe servers that \\-\\-debuginfod asks.\n"
		".SH SEE ALSO\n.BR perf (1),\n.BR perf_event_open (2)\n");
}
