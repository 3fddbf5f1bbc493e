// Completion scripts for bash, zsh and fish.
#include "tools/cli/help.h"
#include "tools/cli/options.h"

typedef void option_writer(struct buffer *out, const struct command *command,
			   const struct option_spec *option);

static void put_each_option(struct buffer *out, const struct command *command, option_writer *put)
{
	for (const struct option_group *group = NULL; (group = command_next_group(command, group));)
		for (const struct option_spec *option = group->options; !option_is_end(option);
		     option++)
			if (!help_option_is_hidden(command, option))
				put(out, command, option);
}

// The text, with a space for each of the characters that the shell would read as syntax.
static void put_without(struct buffer *out, const char *text, const char *syntax)
{
	for (; *text; text++)
		buffer_put_byte(out, strchr(syntax, *text) ? ' ' : *text);
}

static bool takes_next_word(const struct option_spec *option)
{
	return option->value && (!option->implied || option->may_be_apart);
}

static void bash_name(struct buffer *out, const struct command *command,
		      const struct option_spec *option)
{
	if (option->name)
		buffer_printf(out, " --%s", option->name);
}

static void bash_choices(struct buffer *out, const struct command *command,
			 const struct option_spec *option)
{
	if (option->kind != OPTION_CHOICE || !takes_next_word(option) || !option->name)
		return;
	buffer_printf(out, "\t\t[[ $3 == --%s ]] && words='", option->name);
	put_without(out, option->value, "|'");
	buffer_put_string(out, "'\n");
}

static void bash_script(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(
		out, "# shellcheck shell=bash\n_pdata() {\n\tlocal words=\n"
		     "\tcase $COMP_CWORD:${COMP_WORDS[1]} in\n\t1:* | 2:help)\n\t\twords='help");
	for (const struct command *const *each = commands; *each; each++)
		buffer_printf(out, " %s", (*each)->name);
	buffer_put_string(out, "'\n\t\t;;\n");
	for (; *commands; commands++) {
		buffer_printf(out, "\t*:%s)\n\t\t[[ $2 == -* ]] && words='", (*commands)->name);
		put_each_option(out, *commands, bash_name);
		buffer_put_string(out, "'\n");
		put_each_option(out, *commands, bash_choices);
		buffer_put_string(out, "\t\t;;\n");
	}
	buffer_put_string(out,
			  "\tesac\n\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
			  "complete -o default -F _pdata pdata\n");
}

static void zsh_spelling(struct buffer *out, const struct option_spec *option, bool is_long)
{
	if (is_long)
		buffer_printf(out, " \\\n\t\t'*--%s%s", option->name, option->value ? "=" : "");
	else
		buffer_printf(out, " \\\n\t\t'*-%c%s", option->letter,
			      takes_next_word(option) ? "+" : "");
	buffer_put_string(out, option->implied ? "-[" : "[");
	put_without(out, option->help, "[]'\\\n");
	buffer_put_byte(out, ']');
	if (option->value)
		buffer_put_string(out, option->implied ? "::value:" : ":value:");
	if (option->kind == OPTION_PATH)
		buffer_put_string(out, "_files");
	if (option->kind == OPTION_CHOICE) {
		buffer_put_byte(out, '(');
		put_without(out, option->value, "|'");
		buffer_put_byte(out, ')');
	}
	buffer_put_byte(out, '\'');
}

static void zsh_option(struct buffer *out, const struct command *command,
		       const struct option_spec *option)
{
	if (help_option_letter(command, option))
		zsh_spelling(out, option, false);
	if (option->name)
		zsh_spelling(out, option, true);
}

static void zsh_script(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(out,
			  "#compdef pdata\nif ((CURRENT == 2)); then\n\tlocal -a commands=(\n");
	for (const struct command *const *each = commands; *each; each++) {
		buffer_printf(out, "\t\t'%s:", (*each)->name);
		put_without(out, (*each)->summary, "'");
		buffer_put_string(out, "'\n");
	}
	buffer_put_string(out, "\t)\n\t_describe command commands\n\treturn\nfi\n"
			       "shift words\n((CURRENT--))\ncase $words[1] in\n");
	for (; *commands; commands++) {
		buffer_printf(out, "%s)\n\t_arguments -s -S '*:file:_files'", (*commands)->name);
		put_each_option(out, *commands, zsh_option);
		buffer_put_string(out, "\n\t;;\n");
	}
	buffer_put_string(out, "esac\n");
}

static void fish_description(struct buffer *out, const char *text)
{
	buffer_put_string(out, " -d '");
	put_without(out, text, "'\\\n");
	buffer_put_string(out, "'\n");
}

static void fish_option(struct buffer *out, const struct command *command,
			const struct option_spec *option)
{
	buffer_printf(out, "complete -c pdata -n '__fish_seen_subcommand_from %s'", command->name);
	if (help_option_letter(command, option))
		buffer_printf(out, " -s %c", option->letter);
	if (option->name)
		buffer_printf(out, " -l %s", option->name);
	if (takes_next_word(option))
		buffer_put_string(out, option->kind == OPTION_PATH ? " -r" : " -x");
	if (option->kind == OPTION_CHOICE) {
		buffer_put_string(out, " -a '");
		put_without(out, option->value, "|'");
		buffer_put_byte(out, '\'');
	}
	fish_description(out, option->help);
}

static void fish_script(struct buffer *out, const struct command *const *commands)
{
	for (; *commands; commands++) {
		buffer_printf(out, "complete -c pdata -n __fish_use_subcommand -f -a %s",
			      (*commands)->name);
		fish_description(out, (*commands)->summary);
		put_each_option(out, *commands, fish_option);
	}
}

bool completion_script(struct buffer *out, const char *shell, const struct command *const *commands)
{
	if (strcmp(shell, "bash") == 0)
		bash_script(out, commands);
	else if (strcmp(shell, "zsh") == 0)
		zsh_script(out, commands);
	else if (strcmp(shell, "fish") == 0)
		fish_script(out, commands);
	else
		return false;
	return true;
}
