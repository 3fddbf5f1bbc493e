// All that is generated from the commands' descriptions. `commands` ends with NULL.
#pragma once

#include "format/base/buffer.h"
#include "tools/cli/command.h"

#define PAYLOAD_FIELDS_HELP \
	"Tracepoints and typed bpf-output events add their own fields: prev_comm, args[1] or " \
	"sched_wakeup.pid."

#define PDATA_SUMMARY "record, read and share Linux perf.data files that explain themselves"

void help_overview(struct buffer *out, const struct command *const *commands);
void help_command(struct buffer *out, const struct command *command);

// Such as "-i, --input FILE". A letter that an earlier option of the command took is left out.
void help_option_synopsis(struct buffer *out, const struct command *command,
			  const struct option_spec *option);
char help_option_letter(const struct command *command, const struct option_spec *option);
// Whether an earlier option of the command has taken this one's name.
bool help_option_is_hidden(const struct command *command, const struct option_spec *option);

void manual_overview(struct buffer *out, const struct command *const *commands);
// One page, which holds the subcommands too.
void manual_command(struct buffer *out, const struct command *command);

// False for an unknown shell.
bool completion_script(struct buffer *out, const char *shell,
		       const struct command *const *commands);
