// The subcommands of pdata sched that have files of their own.
#pragma once

#include "tools/cli/command.h"

extern const struct command sched_latency_command, sched_timehist_command;
