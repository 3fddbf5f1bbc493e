// Parses a command line by a command's description.
#pragma once

#include "tools/cli/command.h"
#include "tools/output/console.h"

// What every command accepts.
struct common_settings {
	bool help;
	struct console_settings console;
};

// Steps through a command's groups and then the common one: pass NULL for the first.
const struct option_group *command_next_group(const struct command *command,
					      const struct option_group *group);

static inline bool option_is_end(const struct option_spec *option)
{
	return !option->name && !option->letter;
}

// `words` are what follows the command's name. The caller frees invocation->operands.
MUST_USE struct pdata_error *options_parse(const struct command *command, char **words,
					   void *settings, struct common_settings *common,
					   struct invocation *invocation);

// For custom options. False unless the whole text is a decimal or 0x number; a size may end in
// B, K, M or G.
bool parse_number(const char *text, uint64_t *ret);
bool parse_size(const char *text, uint64_t *ret);
