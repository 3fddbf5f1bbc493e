// `mem record` and `c2c record`: a capture of the events that sample memory accesses.
#pragma once

#include "tools/cli/command.h"

extern const struct command mem_record_command, c2c_record_command;
