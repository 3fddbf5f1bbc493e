#include "tools/cli/command.h"

#include <errno.h>

#include "tools/cli/descriptors.h"
#include "tools/cli/help.h"
#include "tools/cli/options.h"

struct pdata_error *command_run(const struct command *command, struct invocation *invocation)
{
	AUTO_FREE void *settings = calloc(1, command->settings_size);
	if (!settings)
		return error_no_memory();
	if (command->defaults)
		memcpy(settings, command->defaults, command->settings_size);

	struct common_settings common = {0};
	struct pdata_error *error =
		options_parse(command, invocation->arguments + 2, settings, &common, invocation);
	console_init(&common.console);
	// A command that starts the user's program must not pass the new limit on to it.
	if (!command->runs_command)
		descriptor_limit_raise();
	if (!error && common.help)
		help_command(console_output(), command);
	else if (!error)
		error = command->run(settings, invocation);

	if (command->release)
		command->release(settings);
	free(invocation->operands);
	if (error && error->code == ERROR_USAGE && !error->remedy)
		return error_remedy(error, "See `pdata %s --help`.", command->name);
	return error;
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
