// `mem report` is `report --mem-mode` under another name.
#pragma once

#include "tools/cli/command.h"

extern const struct command mem_report_command;
