// No output replaces a file that the command reads. The library tells of each file that it opens,
// through file_note_input(), and asks before it replaces one, through output_file_may_replace().
// The program defines both here, so that every command is covered whatever it looks up.
#pragma once

#include "readers/file.h"
#include "samples/replay/replay.h"
#include "writers/output_file.h"

// Count a file as an input, whether or not it comes to be read. `path` may be NULL.
void protect_path(const char *path);

// Say that the command is going to replace a file. Only then does protect_mapped_files() act.
void protection_expect_replacement(void);

// Protect the recorded programs and libraries, even where the recording embeds all that is needed.
void protect_mapped_files(const struct replay *replay);
