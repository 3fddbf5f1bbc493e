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

static void bash_words(struct buffer *out, const struct command *const *commands)
{
	for (; *commands; commands++)
		buffer_printf(out, " %s", command_word(*commands));
	buffer_put_string(out, "'\n");
}

// Cases that match "POSITION:FIRST_WORD SECOND_WORD".
static void bash_cases(struct buffer *out, const struct command *const *commands, bool nested)
{
	for (; commands && *commands; commands++) {
		const struct command *command = *commands;
		bash_cases(out, command->subcommands, true);
		buffer_printf(out, nested ? "\t*:'%s')\n" : "\t*:'%s '*)\n", command->name);
		if (command->subcommands) {
			buffer_put_string(out, "\t\t((COMP_CWORD == 2)) && words='");
			bash_words(out, command->subcommands);
		}
		buffer_put_string(out, "\t\t[[ $2 == -* ]] && words='");
		put_each_option(out, command, bash_name);
		buffer_put_string(out, "'\n");
		put_each_option(out, command, bash_choices);
		buffer_put_string(out, "\t\t;;\n");
	}
}

static void bash_script(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(out, "# shellcheck shell=bash\n_pdata() {\n\tlocal words=\n"
			       "\tcase \"$COMP_CWORD:${COMP_WORDS[1]} ${COMP_WORDS[2]}\" in\n"
			       "\t1:* | '2:help '*)\n\t\twords='help");
	bash_words(out, commands);
	buffer_put_string(out, "\t\t;;\n");
	bash_cases(out, commands, false);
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

// Offers the commands as the second word, and after that completes the one that it names.
static void zsh_commands(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(out, "if ((CURRENT == 2)) && [[ $words[2] != -* ]]; then\n"
			       "\tlocal -a commands=(\n");
	for (const struct command *const *each = commands; *each; each++) {
		buffer_printf(out, "\t\t'%s:", command_word(*each));
		put_without(out, (*each)->summary, "'");
		buffer_put_string(out, "'\n");
	}
	buffer_put_string(out,
			  "\t)\n\t_describe command commands\n\treturn\nfi\ncase $words[2] in\n");
	for (; *commands; commands++) {
		buffer_printf(out, "%s)\n\tshift words\n\t((CURRENT--))\n",
			      command_word(*commands));
		if ((*commands)->subcommands)
			zsh_commands(out, (*commands)->subcommands);
		buffer_put_string(out, "\t_arguments -s -S '*:file:_files'");
		put_each_option(out, *commands, zsh_option);
		buffer_put_string(out, "\n\treturn\n\t;;\n");
	}
	buffer_put_string(out, "esac\n");
}

static void zsh_script(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(out, "#compdef pdata\n");
	zsh_commands(out, commands);
}

// The start of a completion that holds in the command, and not in its subcommands.
static void fish_condition(struct buffer *out, const struct command *command)
{
	buffer_printf(out, "complete -c pdata -n '__pdata_is %s", command->name);
	for (const struct command *const *each = command->subcommands; each && *each; each++)
		buffer_printf(out, "; and not __pdata_is %s", (*each)->name);
	buffer_put_byte(out, '\'');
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
	fish_condition(out, command);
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

static void fish_commands(struct buffer *out, const struct command *parent,
			  const struct command *const *commands)
{
	for (; commands && *commands; commands++) {
		if (parent)
			fish_condition(out, parent);
		else
			buffer_put_string(out, "complete -c pdata -n __fish_use_subcommand");
		buffer_printf(out, " -f -a %s", command_word(*commands));
		fish_description(out, (*commands)->summary);
		put_each_option(out, *commands, fish_option);
		fish_commands(out, *commands, (*commands)->subcommands);
	}
}

static void fish_script(struct buffer *out, const struct command *const *commands)
{
	buffer_put_string(out, "function __pdata_is\n\tset -l words (commandline -opc)\n"
			       "\tstring match -q -- \"$argv *\" \"$words[2..] \"\nend\n");
	fish_commands(out, NULL, commands);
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
