#include "tools/cli/command.h"

#include <errno.h>

#include "format/text/suggest.h"
#include "tools/cli/descriptors.h"
#include "tools/cli/help.h"
#include "tools/cli/options.h"

const char *command_word(const struct command *command)
{
	const char *space = strchr(command->name, ' ');
	return space ? space + 1 : command->name;
}

const struct command *command_find_subcommand(const struct command *command, const char *word)
{
	for (const struct command *const *each = command->subcommands; each && *each; each++)
		if (strcmp(command_word(*each), word) == 0)
			return *each;
	return NULL;
}

// What a command that only has subcommands does when none is named.
static struct pdata_error *run_no_subcommand(const struct command *command,
					     struct invocation *invocation)
{
	if (!invocation->operand_count) {
		help_command(console_output(), command);
		invocation->status = STATUS_USAGE;
		return NULL;
	}
	struct suggestion suggestion = {.typed = invocation->operands[0]};
	for (const struct command *const *each = command->subcommands; *each; each++)
		suggestion_offer(&suggestion, command_word(*each));
	struct pdata_error *error = error_new(ERROR_USAGE, "there is no command '%s %s'",
					      command->name, suggestion.typed);
	return suggestion.best ? error_remedy(error, "Did you mean `pdata %s %s`?", command->name,
					      suggestion.best)
			       : error;
}

static struct pdata_error *run_with_words(const struct command *command, char **words,
					  struct invocation *invocation)
{
	AUTO_FREE void *settings = calloc(1, command->settings_size ?: 1);
	if (!settings)
		return error_no_memory();
	if (command->defaults)
		memcpy(settings, command->defaults, command->settings_size);

	struct common_settings common = {0};
	struct pdata_error *error = options_parse(command, words, settings, &common, invocation);
	console_init(&common.console);
	// A command that starts the user's program must not pass the new limit on to it.
	if (!command->runs_command)
		descriptor_limit_raise();
	if (!error && common.help)
		help_command(console_output(), command);
	else if (!error)
		error = command->run ? command->run(settings, invocation)
				     : run_no_subcommand(command, invocation);

	if (command->release)
		command->release(settings);
	free(invocation->operands);
	if (error && error->code == ERROR_USAGE && !error->remedy)
		return error_remedy(error, "See `pdata %s --help`.", command->name);
	return error;
}

struct pdata_error *command_run(const struct command *command, struct invocation *invocation)
{
	char **words = invocation->arguments + 2;
	size_t count = 0;
	while (words[count])
		count++;
	// As in perf, options may stand before the subcommand, unless they could be the command's.
	for (size_t i = 0; i < (command->run ? MIN(count, 1) : count); i++) {
		const struct command *subcommand = command_find_subcommand(command, words[i]);
		if (!subcommand)
			continue;
		AUTO_FREE char **others = calloc(count, sizeof(*others));
		if (!others)
			return error_no_memory();
		memcpy(others, words, i * sizeof(*others));
		memcpy(others + i, words + i + 1, (count - i - 1) * sizeof(*others));
		return run_with_words(subcommand, others, invocation);
	}
	return run_with_words(command, words, invocation);
}

int invocation_finish(const struct invocation *invocation, struct pdata_error *outcome)
{
	AUTO(error_guard) struct pdata_error *of_command = outcome;
	AUTO(error_guard) struct pdata_error *of_output = console_finish();
	const struct pdata_error *error = of_command ? of_command : of_output;
	if (!error || error->errnum == EPIPE)
		return invocation->status;
	console_error(error);
	if (error->code == ERROR_USAGE)
		return STATUS_USAGE;
	return invocation->status && invocation->status != STATUS_DAMAGED ? invocation->status
									  : STATUS_FAILED;
}
